"""Learn from seeds and labels what to tell the sampler of the other documents and words."""

from dataclasses import replace
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs import OWN, RIVAL, CommonWords, Guide, Restrictions
from sslda._labels import Label
from sslda._linear_svm import scores_of
from sslda.topics._common_words import ClassWords
from sslda.topics._label_model import Examples, TfIdf, fit_weights, unit_rows
from sslda.topics._pseudo_labels import LabelModel, batches
from sslda.topics._restrictions import TopicLayout
from sslda.topics._seeds import SeedMatch

# The label model learns from a sample of about so many tokens, and so many rows times classes.
_SAMPLE_TOKENS, _SAMPLE_CELLS = 2**24, 2**24
_FEWEST_SAMPLED_A_RULE = 20
_MOST_SEED_EXAMPLES = 50
_ANCESTOR_SEED_WEIGHT = 0.5
# Of a class's examples, these shares fall under its thresholds of similarity.
_TYPICAL_QUANTILE, _OUTLIER_QUANTILE = 0.25, 0.2
_FEWEST_FOR_THRESHOLDS = 5
# Twice as many outliers as a class has by chance mean that the corpus has subjects without a name.
# A free topic must then lead in each of them, by these odds.
_MANY_OUTLIERS, _OUTLIER_ODDS = 2 * _OUTLIER_QUANTILE, 8
# A document so many times the mean length can decide a topic's top words by itself.
_LONG_OVER_MEAN = 10
# Beside unlabelled documents, earlier topics weigh at most this share of a batch: their own
# pseudo-labels may date from before most labels came.
_MOST_HISTORY = 0.3


class Hints(NamedTuple):
    """Another classifier's scores for the training documents, with a column for each label."""

    labels: list[Label]
    scores: np.ndarray

    def of(self, labels: list[Label]) -> np.ndarray | None:
        """Return the scores of some labels, unless one of them has none."""
        column_of = {str(label): column for column, label in enumerate(self.labels)}
        columns = [column_of.get(str(label), -1) for label in labels]
        return None if -1 in columns else self.scores[:, columns]


class Sample(NamedTuple):
    """The documents that the label model learns from."""

    counts: csr_array
    doc_rules: np.ndarray
    hints: Hints | None = None

    def take(self, rows: np.ndarray) -> "Sample":
        hints = self.hints and self.hints._replace(scores=self.hints.scores[rows])
        return Sample(self.counts[rows], self.doc_rules[rows], hints)

    def thinned(self, rates: np.ndarray, first_row: int = 0) -> "Sample":
        """Keep each document with the probability that `rates` gives its rule."""
        rng = np.random.Generator(np.random.PCG64(0).advance(first_row))
        is_kept = rng.random(len(self.doc_rules)) < rates[self.doc_rules]
        return self if is_kept.all() else self.take(is_kept)


def sampling_rates(rule_sizes: np.ndarray, n_tokens: int, n_named: int) -> np.ndarray:
    """Return, by rule, the share of its documents to learn from. Rare labels are all kept."""
    rate = min(
        _SAMPLE_TOKENS / max(1, n_tokens), _SAMPLE_CELLS / max(1, n_named * rule_sizes.sum())
    )
    return np.maximum(rate, _FEWEST_SAMPLED_A_RULE / np.maximum(rule_sizes, 1))


class Classes(NamedTuple):
    """The names that have no other below them, which are what a document can be labelled as."""

    labels: list[Label]
    own: np.ndarray  # bool, classes x topics
    above: np.ndarray  # the same, for the topics of their ancestors
    seeds: csr_array  # classes x words

    @classmethod
    def of(cls, layout: TopicLayout, fates: list[SeedMatch], n_words: int) -> Self:
        under = {label: layout.topics_under(label) for label in layout.named}
        labels = [label for label in layout.named if under[label] == [*layout.topics_of(label)]]
        own = np.zeros((len(labels), layout.n_topics), bool)
        for row, label in zip(own, labels, strict=True):
            row[layout.topics_of(label)] = True
        above, first_topics = np.zeros_like(own), own.argmax(axis=1)
        for label in set(layout.named) - set(labels):
            above[np.ix_(np.isin(first_topics, under[label]), [*layout.topics_of(label)])] = True
        cells = [(layout.topics_of(fate.label)[0], word) for fate in fates for word in fate.columns]
        topics, words = np.array(cells, np.int32).reshape(-1, 2).T
        by_topic = csr_array((np.ones(len(words)), (topics, words)), (layout.n_topics, n_words))
        seeds = csr_array(own + _ANCESTOR_SEED_WEIGHT * above) @ by_topic.sign()
        return cls(labels, own, above, seeds.astype(np.float32))

    @property
    def first_topics(self) -> np.ndarray:
        return self.own.argmax(axis=1)

    def roles(self, is_known: np.ndarray) -> np.ndarray:
        """Return what the topics are to some classes. Those of the other classes are no rivals."""
        own, kin = self.own[is_known], (self.own | self.above)[is_known]
        return np.where(kin, OWN * own, RIVAL * kin.any(axis=0)).astype(np.int8)


class Prototypes(NamedTuple):
    """Each class's mean example less the mean document, and how similar its examples are."""

    centroids: csr_array  # words x classes
    mean: np.ndarray
    #: Seeds are left out, or documents would resemble a class only by having them.
    is_seed: np.ndarray
    typical: np.ndarray
    outlying: np.ndarray

    @classmethod
    def of(cls, X: csr_array, members: np.ndarray, is_seed: np.ndarray) -> Self:
        X, sizes = _without(X, is_seed), members.sum(axis=0)
        centroids = csr_array(X.T @ csr_array(members / np.maximum(sizes, 1), dtype=np.float32))
        mean, thresholds = X.mean(axis=0), np.full((2, len(sizes)), -np.inf)
        for code in np.flatnonzero(sizes >= _FEWEST_FOR_THRESHOLDS):
            docs = X[members[:, code]]
            to_others = (docs @ docs.sum(axis=0) - docs.power(2).sum(axis=1)) / (sizes[code] - 1)
            quantiles = _TYPICAL_QUANTILE, _OUTLIER_QUANTILE
            thresholds[:, code] = np.quantile(to_others - docs @ mean, quantiles)
        return cls(centroids, mean, is_seed, *thresholds)

    def compare(self, X: csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Return the classes that each document is typical of, and whether it is an outlier.

        An outlier resembles no class, and has no seed.
        """
        has_seed, X = X @ self.is_seed > 0, _without(X, self.is_seed)
        similarities = (X @ self.centroids).toarray() - (X @ self.mean)[:, np.newaxis]
        return similarities >= self.typical, (similarities < self.outlying).all(axis=1) & ~has_seed

    def is_unlike_corpus(self, X: csr_array) -> np.ndarray:
        """Say which documents are less like the mean document than the average one is."""
        return _without(X, self.is_seed) @ self.mean < (self.mean**2).sum()


class Guidance(NamedTuple):
    """All that is needed to guide any part of the training corpus."""

    model: LabelModel
    #: None if every document has a label.
    prototypes: Prototypes | None = None
    #: The share of the documents that seeds and labels seem to speak of.
    coverage: float = 1.0
    has_other_subjects: bool = False
    mean_length: float = np.inf
    common_words: tuple[CommonWords, ...] = ()

    def apply(self, counts: csr_array, restrictions: Restrictions) -> Restrictions:
        return replace(restrictions, guide=self.guide(counts, restrictions))

    def guide(self, counts: csr_array, restrictions: Restrictions) -> Guide:
        """Return the pseudo-labels of some documents, within what their restrictions allow."""
        model, n_named = self.model, restrictions.n_named
        is_free = np.arange(restrictions.n_topics) >= n_named
        other = len(model.roles)  # the pseudo-label of documents that resemble no class
        labels, first_labels = np.full((2, counts.shape[0]), -1, np.int32)
        candidates, doc_rules = restrictions.allowed[:, model.first_topics], restrictions.doc_rules
        is_open = (doc_rules == 0) | (candidates.sum(axis=1) > 1)[doc_rules]
        open_rows, lengths = np.flatnonzero(is_open), counts.sum(axis=1, dtype=np.int64)
        for batch in batches(len(open_rows), other):
            X = model.tf_idf.transform(counts[open_rows[batch]])
            has_words = np.diff(X.indptr) > 0
            X, rows = X[has_words], open_rows[batch][has_words]
            scores = np.where(candidates[doc_rules[rows]], scores_of(X, model.weights), -np.inf)
            labels[rows] = first_labels[rows] = best = scores.argmax(axis=1)
            if is_free.any() and self.prototypes:
                is_typical, is_outlier = self.prototypes.compare(X)
                is_long = lengths[rows] > _LONG_OVER_MEAN * self.mean_length
                is_junk = is_long & self.prototypes.is_unlike_corpus(X)
                is_typical = is_typical[np.arange(len(best)), best] & ~is_junk
                is_typical |= doc_rules[rows] > 0
                is_outlier = (is_outlier & self.has_other_subjects) | is_junk
                first_labels[rows] = np.where(is_typical, best, other)
                labels[rows] = np.select([is_typical, is_outlier], [best, other], -1)

        is_known = (model.roles == OWN).any(axis=0)
        roles = np.vstack([model.roles, OWN * is_free + RIVAL * is_known]).astype(np.int8)
        # A document also starts in its class's ancestors, which are neither its own nor rivals.
        has_role = model.roles.any(axis=0)
        first_choices = np.vstack([has_role & (model.roles != RIVAL), is_free])
        odds = np.append(np.ones(other, np.int64), _OUTLIER_ODDS)
        return Guide(roles, odds, first_choices, labels, first_labels, self.common_words)


class Earlier(NamedTuple):
    """A fitted model that a warm start or a batch goes on from."""

    word_topic: csr_array
    model: LabelModel
    #: Whether its documents still count, as those of earlier batches do.
    stays: bool


class SelfTraining(NamedTuple):
    """How to learn the guidance of one corpus, or of a part of it."""

    classes: Classes
    stated: Restrictions
    #: By rule, the share of the documents to learn from.
    rates: np.ndarray
    #: The rules of documents that are their class's only example.
    lone_rules: np.ndarray
    earlier: Earlier | None = None

    def fit(self, sample: Sample, is_rough: bool = False) -> Guidance | None:
        """Return None if no class has a label, a seed in some document, or a history."""
        classes, earlier, is_labelled = self.classes, self.earlier, sample.doc_rules > 0
        old = earlier.model if earlier and earlier.stays else None
        seed_words = np.unique(classes.seeds.indices)
        tf_idf = TfIdf.of(sample.counts, len(classes.labels), seed_words, old and old.tf_idf)
        X = tf_idf.transform(sample.counts)
        seeds = unit_rows(csr_array(classes.seeds[:, tf_idf.words] * tf_idf.idf, dtype=np.float32))
        candidates = self.stated.allowed[:, classes.first_topics][sample.doc_rules]
        seed_scores = (X @ seeds.T).toarray()
        members = _find_examples(seed_scores, candidates, is_labelled)
        history = self._history(tf_idf, sample, X)

        is_known = np.any(members if history is None else np.vstack([members, history]), axis=0)
        if not is_known.any():
            return None
        candidates, members = candidates[:, is_known], members[:, is_known]
        given = sample.hints if members.any() else self._earlier_hints(sample)
        hints = given.of([*compress(classes.labels, is_known)]) if given else None
        history = None if history is None else history[:, is_known]
        examples = Examples(candidates, members, seeds[is_known], hints, history)
        model = LabelModel(tf_idf, fit_weights(X, examples, is_rough), classes.roles(is_known))
        if old and np.array_equal(old.roles, model.roles):
            model = model.averaged_with(old)

        if is_labelled.all():
            return Guidance(model)
        prototypes = Prototypes.of(X, members, np.isin(tf_idf.words, seed_words))
        is_typical, is_outlier = prototypes.compare(X)
        is_named = is_labelled | seed_scores.any(axis=1)
        coverage = max(is_typical.any(axis=1).mean() / (1 - _TYPICAL_QUANTILE), is_named.mean())
        has_other_subjects = bool(np.mean(is_outlier & ~is_labelled) > _MANY_OUTLIERS)
        lengths = sample.counts.sum(axis=1, dtype=np.int64)
        mean_length = lengths.sum() / max(1, np.count_nonzero(lengths))
        return Guidance(model, prototypes, float(coverage), has_other_subjects, float(mean_length))

    def fit_fold(self, sample: Sample) -> Guidance | None:
        """Learn without the earlier model, which may have seen the fold that is held out."""
        return self._replace(earlier=None).fit(sample, is_rough=True)

    def fit_with_common_words(self, sample: Sample) -> Guidance | None:
        """Also find the words that belong in the free topics, or in those of an inner node."""
        guidance, stated = self.fit(sample), self.stated
        # A word's rule overrides its document's, so it may name only topics that all can take.
        is_open = stated.allowed[np.unique(stated.doc_rules)].all(axis=0)
        is_free = np.arange(stated.n_topics) >= stated.n_named
        has_free = is_free.any() and is_open[is_free].all()
        inner = self.classes.above & is_open
        if guidance is None or not (has_free or inner.any()):
            return guidance

        first_topics = guidance.model.first_topics
        guide = guidance.guide(sample.counts, replace(stated, doc_rules=sample.doc_rules))
        candidates = stated.allowed[:, first_topics][sample.doc_rules]
        is_single = (sample.doc_rules > 0) & (candidates.sum(axis=1) == 1)
        labels = np.where(is_single, candidates.argmax(axis=1), guide.first_labels)
        uses = ClassWords.of(sample.counts, labels, len(guide.roles))
        # Among a few of the classes, as in a sorted stream, their subject would seem common.
        if uses.is_used.sum() <= len(self.classes.labels) // 2:
            return guidance

        # Topics that have the same classes below them share their words. The last class is "other".
        below = np.zeros(guide.roles.shape, bool)
        below[:-1] = inner[np.isin(self.classes.first_topics, first_topics)]
        below[:, is_free] = has_free
        families, of_topics = np.unique(below.T, axis=0, return_inverse=True)
        taken, common = np.unique(self.classes.seeds.indices), []
        for number in np.argsort(-families.sum(axis=1), kind="stable"):
            if len(words := np.setdiff1d(uses.common_to(families[number]), taken)):
                common.append(CommonWords(words, of_topics.ravel() == number))
                taken = np.union1d(taken, words)
        return guidance._replace(common_words=tuple(common))

    def _earlier_hints(self, sample: Sample) -> Hints | None:
        """With no new example, the earlier model knows the names best."""
        if self.earlier is None:
            return None
        model = self.earlier.model
        labels = compress(
            self.classes.labels, np.isin(self.classes.first_topics, model.first_topics)
        )
        return Hints([*labels], scores_of(model.tf_idf.transform(sample.counts), model.weights))

    def _history(self, tf_idf: TfIdf, sample: Sample, X: csr_array) -> np.ndarray | None:
        """Return words x classes: the earlier topics' tokens, on the scale of tf-idf."""
        if self.earlier is None:
            return None
        word_topic, model, _ = self.earlier
        tokens = (word_topic[tf_idf.words] @ csr_array(self.classes.own.T)).toarray()
        # A topic that has had no example holds only noise.
        tokens *= np.isin(self.classes.first_topics, model.first_topics)
        counts = sample.counts[:, tf_idf.words]
        scale = X.sum() / max(1, (counts @ tf_idf.idf).sum())
        if not sample.doc_rules.all():
            scale *= min(1, _MOST_HISTORY * counts.sum() / max(1, tokens.sum()))
        return (tokens * (scale * tf_idf.idf)[:, np.newaxis]).astype(np.float32)


def _find_examples(
    seed_scores: np.ndarray, candidates: np.ndarray, is_labelled: np.ndarray
) -> np.ndarray:
    """Return documents x classes: each class's labelled documents, or else its richest in seeds."""
    is_single = is_labelled & (candidates.sum(axis=1) == 1)
    members = candidates & is_single[:, np.newaxis]
    seed_scores = seed_scores * candidates
    # An ancestor's seeds alone speak for all its leaves alike, and so make an example of none.
    is_best = (seed_scores > 0) & (seed_scores == seed_scores.max(axis=1, keepdims=True))
    rows = np.flatnonzero(~is_single & (is_best.sum(axis=1) == 1))
    best = seed_scores[rows].argmax(axis=1)
    # A class with more examples than the others would draw their documents too.
    sizes = members.sum(axis=0)
    n_wanted = min(_MOST_SEED_EXAMPLES, np.median(sizes[sizes > 0]) if sizes.any() else np.inf)
    for code in np.flatnonzero(sizes == 0):
        seeded = rows[best == code]
        n_taken = min(int(n_wanted), (len(seeded) + 1) // 2)
        richest_first = seeded[np.argsort(-seed_scores[seeded, code], kind="stable")]
        members[richest_first[:n_taken], code] = True
    # A class that only ever comes with others learns from those documents.
    shared = is_labelled & (candidates & ~members.any(axis=0)).any(axis=1)
    members[shared] = candidates[shared]
    return members


def _without(X: csr_array, is_dropped: np.ndarray) -> csr_array:
    return unit_rows(csr_array((X.data * ~is_dropped[X.indices], X.indices, X.indptr), X.shape))
