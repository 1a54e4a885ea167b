"""SemiSupervisedLDA: the forms that X may take, and the errors for the rest."""

import numpy as np
import pandas as pd
import pytest
from samples import D, S
from scipy import sparse
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer

from sslda import SemiSupervisedLDA
from sslda._gibbs import chain
from sslda.topics._input import as_counts

COUNTS = CountVectorizer().fit_transform(D).toarray()
LABELS = ["a", "", "b", ""]


def results(make_X):
    lda = SemiSupervisedLDA(3, random_state=0)
    theta = lda.fit_transform(make_X(), LABELS)
    return theta, lda.components_, lda.transform(make_X()), lda.score(make_X())


def untidy_csr():
    """One entry a token, in reverse order, and a stored zero."""
    rows = [[*np.repeat(np.arange(6), row)[::-1], 0] for row in COUNTS]
    return sparse.csr_matrix(([1, 1, 1, 0] * 4, np.ravel(rows), range(0, 17, 4)), COUNTS.shape)


def read_only(X):
    for array in (X.data, X.indices, X.indptr) if sparse.issparse(X) else [X]:
        array.flags.writeable = False
    return X


def wide_indices():
    X = sparse.csr_array(COUNTS)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


FORMS = {
    "floats": lambda: COUNTS.astype(float),
    "half floats": lambda: COUNTS.astype(np.float16),
    "bytes wide": lambda: COUNTS.astype(np.uint8),
    "Fortran order": lambda: np.asfortranarray(COUNTS),
    "lists": COUNTS.tolist,
    "frame": lambda: pd.DataFrame(COUNTS),
    "nullable frame": lambda: pd.DataFrame(COUNTS, dtype="Int64"),
    "CSR": lambda: sparse.csr_matrix(COUNTS),
    "CSC": lambda: sparse.csc_array(COUNTS),
    "COO": lambda: sparse.coo_array(COUNTS),
    "LIL": lambda: sparse.lil_matrix(COUNTS),
    "wide indices": wide_indices,
    "unsorted and repeated": untidy_csr,
    "repeated COO": lambda: untidy_csr().tocoo(),
    "read-only dense": lambda: read_only(COUNTS.copy()),
    "read-only CSR": lambda: read_only(untidy_csr()),
    "text": lambda: D,
    "bytes": lambda: [text.encode() for text in D],
    "generator": lambda: iter(D),
    "text array": lambda: np.array(D),
    "text column": lambda: np.array(D)[:, np.newaxis],
    "series": lambda: pd.Series(D, index=[3, 1, 2, 0]),
    "text frame": lambda: pd.DataFrame({"body": D}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_one_result(form):
    for found, expected in zip(results(FORMS[form]), results(lambda: COUNTS), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_input_and_vectorizer_are_left_as_they_were():
    X, vectorizer = untidy_csr().astype(float, copy=False), CountVectorizer()
    X.indices[:3] = X.indices[2::-1].copy()
    before = X.copy()
    SemiSupervisedLDA().fit(X)
    np.testing.assert_array_equal(X.indices, before.indices)
    SemiSupervisedLDA(vectorizer=vectorizer).fit(D)
    assert not hasattr(vectorizer, "vocabulary_")


def test_repeated_entries_do_not_overflow_a_narrow_type():
    X = sparse.coo_array((np.array([200, 200], np.uint8), ([0, 0], [0, 0])), shape=(1, 2))
    assert SemiSupervisedLDA(1, topic_word_prior=1).fit(X).components_.tolist() == [[401, 1]]


def test_fractions_are_rounded_up_with_a_warning():
    with pytest.warns(DataConversionWarning, match="tf-idf"):
        lda = SemiSupervisedLDA(1, topic_word_prior=1).fit([[0.1, 0, 2.5]])
    assert lda.components_.tolist() == [[2, 1, 4]]


def with_count(value):
    X = COUNTS.astype(float)
    X[2, 4] = value
    return X


def index_out_of_range():
    X = sparse.csr_array(COUNTS)
    X.indices[0] = 10**6
    return X


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (with_count(-1), "Negative values in data: row 2, column 4 is -1. Pass"),
        (sparse.csc_array(with_count(np.nan)), "NaN or infinity: row 2, column 4.*Replace"),
        (with_count(1e12), "too large.*row 2, column 4.*Check"),
        (index_out_of_range(), "must be < 6"),
        ("disk raid", r"single string.*\[text\]"),
        (["disk", None, "pawn", "rook"], "Row 1 of X is None.*fillna"),
        (pd.Series(["disk", "raid", np.nan, "rook"]), "Row 2 of X is nan"),
        ([text.split() for text in D], "Row 0 of X is a list.*join tokens"),
        (pd.DataFrame({"title": D, "body": D}), "one column"),
        (pd.Series([np.nan, np.nan]), "Row 0 of X is nan.*fillna"),
        (set(D), "as a list"),
        ([], "0 samples"),
    ],
)
def test_bad_input_is_refused_in_fit_and_afterwards(X, message):
    with pytest.raises(ValueError, match=message):
        SemiSupervisedLDA().fit(X)
    lda = SemiSupervisedLDA().fit(D)
    for method in lda.transform, lda.score:
        with pytest.raises(ValueError, match=message):
            method(X)


@pytest.mark.parametrize("trained_on", [D, COUNTS])
def test_too_few_columns(trained_on):
    with pytest.raises(ValueError, match=r"X has 5 features.*expecting 6.*call its transform"):
        SemiSupervisedLDA().fit(trained_on).transform(COUNTS[:, :5])


def test_text_after_a_fit_on_counts():
    with pytest.raises(ValueError, match="fitted on counts"):
        SemiSupervisedLDA().fit(COUNTS).transform(D)


def test_reordered_columns_are_refused():
    frame = pd.DataFrame(COUNTS, columns=list("abcdef"))
    with pytest.raises(ValueError, match="same order"):
        SemiSupervisedLDA().fit(frame).transform(frame.iloc[:, ::-1])
    with pytest.raises(ValueError, match="same order"):
        SemiSupervisedLDA(vocabulary=list("fedcba")).fit(frame)
    lda = SemiSupervisedLDA().fit(D)
    with pytest.raises(ValueError, match="same order"):
        lda.transform(pd.DataFrame(COUNTS, columns=lda.vocabulary_).iloc[:, ::-1])


@pytest.mark.parametrize(
    ("params", "X", "y", "message"),
    [
        ({}, D, ["a", "b"], "inconsistent numbers of samples: 4 and 2"),
        ({}, D, np.array([["a", "b"]] * 4), "join_levels"),
        ({}, D, [[1, 0, 0], [0, 1, 1]] * 2, "indicators"),
        ({}, D, [0.5, 1, 2, 3], "continuous.*use_labels=False"),
        ({}, [b"disk", b"caf\xe9"], None, "Row 1 of X is not valid utf-8"),
        ({}, np.zeros((2, 2)), None, "no token"),
        ({}, np.full((2, 2), 2**30), None, "4,294,967,296 tokens"),
        ({"n_components": 10**9}, D, None, "limit is 65,535"),
        ({"n_components": 60_000}, sparse.eye(10**6), None, "needs about 1,200.0 GB"),
        ({"vocabulary": ["disk"]}, COUNTS, None, "1 words, but X has 6 columns"),
        ({"vocabulary": ["disk", "disk"]}, D, None, "'disk' 2 times"),
        ({"vectorizer": HashingVectorizer()}, D, None, "get_feature_names_out"),
        (
            {"seed_words": {"a": [0]}, "seed_mode": "soft", "seed_weight": 1e6},
            [[9999]],
            None,
            "Lower",
        ),
    ],
)
def test_impossible_jobs_are_refused(params, X, y, message):
    with pytest.raises(ValueError, match=message):
        SemiSupervisedLDA(**params).fit(X, y)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_components", 0),
        ("n_components", 2.5),
        ("topics_per_label", True),
        ("max_iter", 0),
        ("tol", -1),
        ("doc_topic_prior", np.nan),
        ("doc_topic_prior", [0.1, 0.2]),
        ("topic_word_prior", 0),
        ("optimize_priors", "yes"),
        ("seed_mode", "firm"),
        ("separator", ""),
        ("n_jobs", 0),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        SemiSupervisedLDA(**{name: value}).fit(D)


def test_a_failed_refit_leaves_no_half_model():
    lda = SemiSupervisedLDA(seed_words=S).fit(D)
    with pytest.raises(ValueError, match="words are unknown"):
        lda.fit(np.eye(50))
    with pytest.raises(NotFittedError):
        lda.transform(np.eye(50))


def test_a_containers_memory_limit_counts(tmp_path, monkeypatch):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "small").write_text("100000000\n")
    monkeypatch.setattr(chain, "_CONTAINER_LIMITS", [tmp_path / "none", tmp_path / "small"])
    with pytest.raises(
        ValueError, match=r"needs about 2\.\d GB of memory, and this machine has 0\.1"
    ):
        SemiSupervisedLDA().fit([[10**8]])


def test_plain_counts_are_used_without_a_copy_and_left_as_they_were():
    X = sparse.csr_array(np.array(COUNTS, np.int32))
    assert np.shares_memory(as_counts(X).data, X.data)
    backwards = X[:, ::-1]
    before = backwards.indices.copy()
    assert not backwards.has_sorted_indices
    assert as_counts(backwards).indices.tolist() == backwards.sorted_indices().indices.tolist()
    np.testing.assert_array_equal(backwards.indices, before)
