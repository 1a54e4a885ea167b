"""Slow, obvious twins of the kernels."""

import itertools
import math
from collections import Counter

import numpy as np

LANES = 8


def tokens_of(counts):
    """List (document, word) for every token, in order."""
    dense = counts.toarray()
    return [(d, w) for d, w in np.ndindex(dense.shape) for _ in range(dense[d, w])]


def allowed_topics(restrictions, doc, word):
    rule = restrictions.word_rules[word]
    if rule == 0:
        rule = restrictions.doc_rules[doc]
    return np.flatnonzero(restrictions.allowed[rule]).tolist()


def tables(tokens, topics, shape, n_topics):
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


def sample_block(tokens, topics, places, doc_topic, word_topic, totals, chain, alpha, beta, key):
    """Sample one block in place, with the streams in lockstep.

    As in the kernel, a stream sees the totals of the last refresh, topics are searched lane by
    lane, and a stream reads its document's counts afresh only when its context changes.
    """
    plan, rules = chain.schedule.plan, chain.restrictions
    n_words, n_topics = word_topic.shape
    order = sorted(range(n_topics), key=lambda topic: (topic % LANES, topic))

    def count(place, stream, change):
        (doc, word), topic = tokens[place], topics[place]
        doc_topic[doc, topic] += change
        word_topic[word, topic] += change
        totals[topic] += change
        if stream in cached:
            cached[stream][1][topic] = doc_topic[doc, topic]

    cached = {}
    for step, first in enumerate(places[:: plan.n_streams]):
        lockstep = list(enumerate(range(first, min(first + plan.n_streams, places.stop))))
        for stream, place in lockstep:
            if topics[place] is not None:
                count(place, stream, -1)
        if step % plan.refresh == 0:
            seen_totals, cached = totals.copy(), {}
        for stream, place in lockstep:
            doc, word = tokens[place]
            context = doc, rules.word_rules[word]
            if stream not in cached or cached[stream][0] != context:
                cached[stream] = context, doc_topic[doc].copy()
            weights = (cached[stream][1] + alpha) * (word_topic[word] + beta)
            weights /= seen_totals + n_words * beta
            weights *= np.isin(range(n_topics), allowed_topics(rules, doc, word))
            threshold = (random_bits(key, place) >> 40) / 2**24 * weights.sum()
            topics[place] = order[np.searchsorted(np.cumsum(weights[order]), threshold, "right")]
        for stream, place in lockstep:
            count(place, stream, +1)


def infer(phi, row, alpha, passes=2000):
    """Run CVB0 on one document. `phi` is topics x words, with zeros where a seed forbids."""
    words = np.flatnonzero(row)
    shares = {w: phi[:, w] / phi[:, w].sum() for w in words}
    for _ in range(passes):
        for w in words:
            expected = sum(row[v] * shares[v] for v in words)
            weights = (expected - shares[w] + alpha) * phi[:, w]
            shares[w] = weights / weights.sum()
    theta = np.full(len(phi), alpha) + sum(row[w] * shares[w] for w in words)
    return theta / theta.sum()


def toss_tokens(row):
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


def margins(X, is_member, orders):
    """Descend on the dual of each column's squared hinge loss, visiting the rows as ordered."""
    rows = np.hstack([X.toarray(), np.ones((X.shape[0], 1))])
    columns = []
    for signs in np.where(is_member, 1.0, -1.0).T:
        duals = np.zeros(len(rows))
        for row in itertools.chain(*orders):
            weights = (duals * signs) @ rows
            slope = signs[row] * rows[row] @ weights - 1 + duals[row] / 2
            duals[row] = max(0, duals[row] - slope / (rows[row] @ rows[row] + 1 / 2))
        columns.append((duals * signs) @ rows)
    return np.transpose(columns)
