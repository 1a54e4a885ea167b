"""Slow, obvious twins of the kernels."""

import itertools
import math
from collections import Counter

import numpy as np

LANES = 16


def tokens_of(counts):
    """List (document, word) for every token, in order."""
    dense = counts.toarray()
    return [(d, w) for d, w in np.ndindex(dense.shape) for _ in range(dense[d, w])]


def allowed_topics(restrictions, doc, word):
    mask = restrictions.word_masks[word]
    if mask == 0:
        mask = restrictions.doc_masks[doc]
    return np.flatnonzero(restrictions.allowed[mask]).tolist()


def count_matrices(tokens, topics, shape, n_topics):
    doc_topic = np.zeros((shape[0], n_topics), int)
    word_topic = np.zeros((shape[1], n_topics), int)
    for (doc, word), topic in zip(tokens, topics, strict=True):
        doc_topic[doc, topic] += 1
        word_topic[word, topic] += 1
    return doc_topic, word_topic


def log_joint(tokens, topics, shape, n_topics, alpha, beta, pseudo_counts=0, open_topics=None):
    """Multiply out p(words, topics) token by token, as a Polya urn."""
    doc_topic = np.zeros((shape[0], n_topics))
    word_topic = np.zeros((shape[1], n_topics)) + beta + pseudo_counts
    total = 0.0
    for (doc, word), topic in zip(tokens, topics, strict=True):
        n_open = n_topics if open_topics is None else open_topics[doc]
        total += math.log((doc_topic[doc, topic] + alpha) / (doc_topic[doc].sum() + n_open * alpha))
        total += math.log(word_topic[word, topic] / word_topic[:, topic].sum())
        doc_topic[doc, topic] += 1
        word_topic[word, topic] += 1
    return total


def posterior(counts, choices, n_topics, alpha, beta, pseudo_counts=0):
    """Enumerate every assignment, given each token's allowed topics."""
    tokens = tokens_of(counts)
    weights = {
        topics: math.exp(
            log_joint(tokens, topics, counts.shape, n_topics, alpha, beta, pseudo_counts)
        )
        for topics in itertools.product(*choices)
    }
    total = sum(weights.values())
    return {topics: weight / total for topics, weight in weights.items()}


def total_variation(exact, samples):
    seen = Counter(samples)
    return sum(abs(exact.get(s, 0) - seen[s] / len(samples)) for s in {*exact, *seen}) / 2


def random_bits(key, counter):
    bits = (int(key) + int(counter) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def uniform(key, counter):
    bits = (int(key) + int(counter)) % 2**32
    bits = (bits ^ bits >> 17) * 0xED5AD4BB % 2**32 ^ int(key) >> 32
    bits = (bits ^ bits >> 11) * 0xAC4C1B51 % 2**32
    bits = (bits ^ bits >> 15) * 0x31848BAB % 2**32
    return (bits >> 8) / 2**24


def pick(weights, fraction):
    return int(np.searchsorted(np.cumsum(weights), fraction * np.sum(weights), "right"))


def draw(weights, u_lane, u_row):
    """Pick a lane, which holds every sixteenth weight, and then a weight within it."""
    lane = pick([weights[lane::LANES].sum() for lane in range(LANES)], u_lane)
    return lane + LANES * pick(weights[lane::LANES], u_row)


class Sampler:
    """A chain's tokens and dense counts, which is sampled one section at a time."""

    def __init__(self, chain, tokens, topics, alpha, beta):
        self.tokens, self.topics, self.alpha, self.beta = tokens, topics, alpha, beta
        self.config, self.restrictions = chain.schedule.config, chain.restrictions
        self.doc_topic = chain.counts.doc_topic().toarray()
        self.word_topic = chain.counts.word_topic().toarray()
        self.totals = self.word_topic.sum(axis=0)

    def count(self, position, change):
        (doc, word), topic = self.tokens[position], self.topics[position]
        if topic is not None:
            self.doc_topic[doc, topic] += change
            self.word_topic[word, topic] += change
            self.totals[topic] += change

    def doc_weights(self, position, totals):
        doc, word = self.tokens[position]
        is_allowed = np.isin(range(len(totals)), allowed_topics(self.restrictions, doc, word))
        beta_sum = len(self.word_topic) * self.beta
        return is_allowed * (self.doc_topic[doc] + self.alpha) / (totals + beta_sum)

    def sample_dense(self, positions, key):
        """Take the streams in lockstep, with the totals of the last refresh."""
        for step, first in enumerate(positions[:: self.config.n_streams]):
            lockstep = range(first, min(first + self.config.n_streams, positions.stop))
            for position in lockstep:
                self.count(position, -1)
            if step % self.config.refresh_every == 0:
                totals = self.totals.copy()
            for position in lockstep:
                _, word = self.tokens[position]
                weights = self.doc_weights(position, totals) * (self.word_topic[word] + self.beta)
                self.topics[position] = draw(
                    weights, uniform(key, position), uniform(key, position + 2**31)
                )
            for position in lockstep:
                self.count(position, +1)

    def sample_sparse(self, positions, key, word_rows):
        """Draw from a word's listed topics, or else from the prior's part of the weights."""
        last_mask = None
        for step, position in enumerate(positions):
            doc, word = self.tokens[position]
            mask = self.restrictions.word_masks[word] or self.restrictions.doc_masks[doc]
            self.count(position, -1)
            if step % self.config.refresh_every == 0 or mask != last_mask:
                totals, last_mask = self.totals.copy(), mask
            listed, counts = word_rows[word], self.word_topic[word]
            prior_bucket = self.beta * self.doc_weights(position, totals)
            word_bucket = (counts * self.doc_weights(position, totals))[listed]
            point = uniform(key, position) * (word_bucket.sum() + prior_bucket.sum())
            u_row = uniform(key, position + 2**31)
            if point < word_bucket.sum():
                topic = listed[draw(word_bucket, point / word_bucket.sum(), u_row)]
            else:
                topic = draw(prior_bucket, (point - word_bucket.sum()) / prior_bucket.sum(), u_row)
            if topic not in listed:
                cell = [*counts[listed], 0].index(0)
                listed[cell : cell + 1] = [topic]
            self.topics[position] = topic
            self.count(position, +1)


def infer(phi, row, alpha, boosts=0):
    """Run CVB0 on one document. `phi` is topics x words, with zeros where a seed forbids.

    `boosts` are added to alpha while gamma is found, and not to the result.
    """
    words = np.flatnonzero(row)
    gamma = {w: phi[:, w] / phi[:, w].sum() for w in words}
    group = max(1, min(1 + len(words) // 8, 256 // (math.ceil(len(phi) / LANES) * LANES)))

    def expected():
        return sum((row[w] * gamma[w] for w in words), np.zeros(len(phi)))

    for _ in range(50):
        before = expected()
        for first in range(0, len(words), group):
            seen = expected()
            for w in words[first : first + group]:
                weights = (seen - gamma[w] + alpha + boosts) * phi[:, w]
                gamma[w] = weights / weights.sum()
        if np.maximum(expected() - before, 0).sum() <= 3e-3 * row.sum():
            break
    return (expected() + alpha) / (expected() + alpha).sum()


def e_step(phi, counts, params, first_entry):
    """Return a document's responsibilities, entries x topics, and the topic kept in each lane."""
    alpha, weights = float(params.alpha), np.ones(phi.shape[1])
    for _ in range(params.n_iterations):
        gamma = phi * weights / (phi @ weights)[:, np.newaxis]
        expected = counts @ gamma
        weights = expected**2 / (expected + params.discount) + alpha
    gamma = (np.maximum(expected - params.own_weight * gamma, 0) + alpha) * phi
    gamma /= gamma.sum(axis=1, keepdims=True)
    kept = np.zeros((len(phi), LANES), int)
    for entry, lane in np.ndindex(kept.shape):
        u = uniform(int(params.key), first_entry + entry // LANES * LANES + lane)
        ends = np.cumsum(gamma[entry, lane::LANES])
        kept[entry, lane] = lane + LANES * np.count_nonzero(ends[:-1] <= u * ends[-1])
    return gamma, kept


def m_step(word_topic, found, word_totals, pseudo_counts, rate):
    """Move each word's expected counts toward those `found` in a batch, scaled to the corpus."""
    word_topic = word_topic.copy()
    for word in np.flatnonzero(found.any(axis=1)):
        seen = found[word].sum() / word_totals[word]
        step = rate * seen / (rate * seen + 1 - seen)
        word_topic[word] += step * (found[word] / seen + pseudo_counts[word] - word_topic[word])
    return word_topic


def boosts(pseudo_labels, doc_topic):
    """Return documents x topics: twice what each document's own topic lacks to lead its rivals."""
    table = np.zeros_like(doc_topic)
    for doc, (label, counts) in enumerate(zip(pseudo_labels.labels, doc_topic, strict=True)):
        if label >= 0:
            own = max(
                np.flatnonzero(pseudo_labels.roles[label] == 1), key=lambda topic: counts[topic]
            )
            rival = max(counts[pseudo_labels.roles[label] == -1], default=0)
            table[doc, own] = 2 * max(0, pseudo_labels.odds[label] * rival - counts[own])
    return table


def random_half(row):
    """Flip one coin for each token of a document, and count each word's heads."""
    key = 0
    for word in np.flatnonzero(row):
        key = random_bits(key, int(row[word]) << 32 | int(word))
    heads = np.zeros_like(row)
    for word in np.flatnonzero(row):
        for token in range(row[word]):
            flips = random_bits(key, token // 64 * 64 << 32 | int(word))
            heads[word] += flips >> (63 - token % 64) & 1
    return heads


def gini_cost(y, weights):
    """Return a node's Gini impurity times its weight."""
    return weights.sum() * (1 - ((np.bincount(y, weights) / weights.sum()) ** 2).sum())


def lowest_split_cost(X, y, weights):
    """Try every threshold of every feature."""
    sides = [column <= value for column in X.T for value in np.unique(column)[:-1]]
    costs = [gini_cost(y[s], weights[s]) + gini_cost(y[~s], weights[~s]) for s in sides]
    return min(costs, default=None)


def shuffling_losses(tree, table, y, donors, groups):
    """Count the rows that a scikit-learn tree loses when each group takes the donors' values."""
    losses = []
    for group in range(max(groups) + 1):
        shuffled = np.where(groups == group, table[donors], table)
        losses.append((tree.predict(table) == y).sum() - (tree.predict(shuffled) == y).sum())
    return losses


def linear_svm(X, is_member, costs, orders):
    """Descend on the dual of each column's squared hinge loss, visiting the rows as ordered."""
    rows = np.hstack([X.toarray(), np.ones((X.shape[0], 1))])
    columns = []
    for signs in np.where(is_member, 1.0, -1.0).T:
        duals = np.zeros(len(rows))
        for row in itertools.chain(*orders):
            weights = (duals * signs) @ rows
            diagonal = 1 / (2 * costs[row])
            gradient = signs[row] * rows[row] @ weights - 1 + duals[row] * diagonal
            duals[row] = max(0, duals[row] - gradient / (rows[row] @ rows[row] + diagonal))
        columns.append((duals * signs) @ rows)
    return np.transpose(columns)


def ngram_log_probabilities(training, document, order, discount, concentration, unseen, rare=()):
    """Score each token by interpolated absolute discounting. The `rare` n-grams count as unseen."""
    counts = Counter({(): sum(map(len, training))})
    for tokens, n in itertools.product(training, range(1, order + 1)):
        counts.update(tuple(tokens[at : at + n]) for at in range(len(tokens) - n + 1))
    counts = Counter({ngram: count for ngram, count in counts.items() if ngram not in rare})

    def probability(ngram):
        if not ngram:
            return unseen
        context, whole = ngram[:-1], counts[ngram[:-1]] + concentration
        kept = sum(n - discount for other, n in counts.items() if other and other[:-1] == context)
        return (max(counts[ngram] - discount, 0) + (whole - kept) * probability(ngram[1:])) / whole

    ends = range(1, len(document) + 1)
    return [math.log(probability(tuple(document[max(0, end - order) : end]))) for end in ends]
