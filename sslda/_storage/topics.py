"""The records of `SemiSupervisedLDA` and `TopicCoverage`."""

from typing import Any

import numpy as np

from sslda._gibbs import MAX_PRIOR, MIN_PRIOR, OWN, RIVAL
from sslda._storage import checks as c
from sslda._storage.weights import weights_of, write_weights
from sslda.topics import LabelModel, References, SeedMatch, SemiSupervisedLDA, TfIdf, TopicCoverage


def write_lda(lda: SemiSupervisedLDA) -> dict[str, Any]:
    counts, components = lda._sparse_counts, vars(lda).get("components_")
    if counts is not None and components is not None:  # it was read, and may have been changed
        is_same = np.array_equal(components.T, counts.toarray() + lda.topic_word_prior_)
        counts, components = (counts, None) if is_same else (None, components)
    return {
        "n_components_": lda.n_components_,
        "topic_names_": lda.topic_names_,
        "topic_labels_": lda.topic_labels_,
        "doc_topic_prior_": lda.doc_topic_prior_,
        "topic_word_prior_": lda.topic_word_prior_,
        "log_likelihood_": lda.log_likelihood_,
        "log_likelihood_iter_": lda.log_likelihood_iter_,
        "n_iter_": lda.n_iter_,
        "converged_": lda.converged_,
        "vocabulary_": lda.vocabulary_,
        "vectorizer_": lda.vectorizer_,
        "components_": components,
        "sparse_counts": counts,
        "topic_totals": lda._topic_totals,
        "word_totals": lda._word_totals,
        "topic_masks": lda._topic_masks,
        "word_masks": lda._word_masks,
        "seed_matches": [_write_seed_match(match) for match in lda._seed_matches],
        "label_model": lda._label_model and _write_label_model(lda._label_model),
    }


def read_lda(lda: SemiSupervisedLDA, stored: c.Record) -> None:
    read = stored.read
    lda.n_components_ = read("n_components_", c.count("topics"))
    lda.topic_names_ = read("topic_names_", c.array("labels", "topics"))
    lda.topic_labels_ = read("topic_labels_", c.array("labels", "topics"))
    lda.doc_topic_prior_ = read("doc_topic_prior_", c.number(MIN_PRIOR, MAX_PRIOR))
    lda.topic_word_prior_ = read("topic_word_prior_", c.number(MIN_PRIOR, MAX_PRIOR))
    lda.log_likelihood_ = read("log_likelihood_", c.array("reals", "evaluations"))
    lda.log_likelihood_iter_ = read("log_likelihood_iter_", c.array("integers", "evaluations"))
    lda.n_iter_ = read("n_iter_", c.number(0))
    lda.converged_ = read("converged_", c.anything)
    lda.sampling_time_ = lda.tokens_per_second_ = np.nan
    totals = c.array(np.float64, "topics", lowest=MIN_PRIOR, largest=2**32 * MAX_PRIOR)
    lda._topic_totals = read("topic_totals", totals)
    lda._word_totals = read("word_totals", c.array(np.int64, "words", lowest=0))
    lda._topic_masks = read("topic_masks", _topic_masks)
    lda._word_masks = read("word_masks", c.array(np.uint32, "words", below="masks"))
    lda._seed_matches = read("seed_matches", c.list_of(c.record(_read_seed_match)))
    lda._label_model = read("label_model", c.optional(c.record(_read_label_model)))
    lda.vocabulary_ = read("vocabulary_", c.optional(c.array("labels", "words")))
    lda.vectorizer_ = read("vectorizer_", c.optional(_vectorizer))
    counts = read("sparse_counts", c.optional(c.sparse("words", "topics")))
    if counts is None:
        table = read("components_", c.array(np.float64, "topics", "words", lowest=MIN_PRIOR)).T
    else:
        c.array(np.float64, len(counts.data), lowest=0)(counts.data, {})
        table = read("components_", c.instance(type(None))) or counts
    lda._set_word_topic(table)


def write_coverage(coverage: TopicCoverage) -> dict[str, Any]:
    return {
        "lda_": coverage.lda_,
        "idf_": coverage.idf_,
        "word_vectors_": coverage.word_vectors_,
        "n_keywords": coverage._n_keywords,
        "topic_keywords": coverage._topic_columns,
        "references": coverage._references and _write_references(coverage),
    }


def read_coverage(coverage: TopicCoverage, stored: c.Record) -> None:
    read = stored.read
    coverage.lda_ = read("lda_", fitted_lda)
    coverage.idf_ = read("idf_", c.array("reals", "topic words", lowest=0))
    coverage.word_vectors_ = read("word_vectors_", c.array("reals", "topic words", "dimensions"))
    coverage._n_keywords = read("n_keywords", c.number(1, stored.sizes["topic words"]))
    coverage._topic_columns = read("topic_keywords", c.list_of(c.indices("topic words"), "topics"))
    graded = read("references", c.optional(c.record(_read_references)))
    coverage.classes_, coverage._n_neighbors, coverage._references = graded or (
        np.empty(0, object),
        0,
        None,
    )


def fitted_lda(lda: Any, sizes: c.Sizes) -> Any:
    """An LDA inside another estimator, whose sizes must agree with it."""
    c.fitted(SemiSupervisedLDA, "n_components_")(lda, sizes)
    c.check_length(lda.n_components_, "topics", sizes)
    c.check_length(len(lda._word_totals), "topic words", sizes)
    return lda


def _write_references(coverage: Any) -> dict[str, Any]:
    return {
        "classes_": coverage.classes_,
        "n_neighbors": coverage._n_neighbors,
        "keywords": coverage._references.keywords,
        "grades": coverage._references.grades,
    }


def _read_references(stored: c.Record) -> tuple[np.ndarray, int, References]:
    read = stored.read
    classes = read("classes_", c.array("labels", "classes"))
    keywords = read("keywords", c.sparse("topic words", "references"))
    c.array(np.float32, len(keywords.data), lowest=0, largest=2)(keywords.data, {})
    references = References(keywords, read("grades", c.indices("classes", "references")))
    return classes, int(read("n_neighbors", c.number(1))), references


def _write_seed_match(match: SeedMatch) -> dict[str, Any]:
    return {
        "label": match.label,
        "seed": match.seed,
        "columns": match.columns,
        "n_tokens": match.n_tokens,
        "reason": match.reason,
    }


def _read_seed_match(stored: c.Record) -> SeedMatch:
    return SeedMatch(
        label=stored.read("label", c.instance(str, int)),
        seed=stored.read("seed", c.instance(str, int)),
        columns=stored.read("columns", c.list_of(_column)),
        n_tokens=stored.read("n_tokens", c.number(0)),
        reason=stored.read("reason", c.instance(str)),
    )


def _write_label_model(model: LabelModel) -> dict[str, Any]:
    return {
        "n_documents": model.tf_idf.n_docs,
        "document_frequencies": model.tf_idf.doc_frequencies,
        "columns": model.tf_idf.words,
        "coefficients": write_weights(model.weights),
        "topic_roles": model.roles,
    }


def _read_label_model(stored: c.Record) -> LabelModel:
    read = stored.read
    tf_idf = TfIdf(
        n_docs=read("n_documents", c.number(1)),
        doc_frequencies=read("document_frequencies", c.array(np.int64, "words", lowest=0)),
        words=read("columns", c.indices("words", "columns")),
    )
    c.require(np.all(np.diff(tf_idf.words) > 0), "its columns are out of order")
    roles = read("topic_roles", c.array(np.int8, "labels", "topics", lowest=RIVAL, below=OWN + 1))
    c.require(len(roles) and (roles == OWN).any(axis=1).all(), "a label has no topic")
    weights = read("coefficients", weights_of("columns", "labels", np.float32))
    return LabelModel(tf_idf, weights, roles)


def _topic_masks(masks: Any, sizes: c.Sizes) -> Any:
    c.array(np.bool_, "masks", "topics")(masks, sizes)
    c.require(masks.size and masks.any(axis=1).all(), "a word is allowed no topic")
    return masks


def _column(column: Any, sizes: c.Sizes) -> Any:
    return c.number(0, sizes["words"] - 1)(c.instance(int, np.integer)(column, sizes), sizes)


def _vectorizer(vectorizer: Any, sizes: c.Sizes) -> Any:
    c.check_length(len(vectorizer.get_feature_names_out()), "words", sizes)
    return vectorizer
