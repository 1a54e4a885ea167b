"""Coverage against the training documents of each grade that are nearest in subject."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import check_random_state, gen_batches

from sslda._labels import NONE
from sslda.topics._similarity import sublinear_tf_idf

_N_KEYWORDS = 300
# A document is compared with every reference, so a cap keeps the time linear in the corpus.
_MAX_REFERENCES = 6000
# Words that over a tenth of the documents have weigh less. Rarer ones are often mere names.
_MAX_RARITY = np.log(10)
_CELLS_PER_BATCH = 2**20


class References(NamedTuple):
    """Graded training documents, each as its keywords."""

    keywords: csr_array  # words x references; tf-idf weights that add up to 1 in a column
    grades: np.ndarray

    @classmethod
    def of(cls, counts: csr_array, idf: np.ndarray, grades: np.ndarray) -> Self:
        weights = sublinear_tf_idf(counts, idf)
        weights.data *= ranks_in_rows(weights, weights.data) < _N_KEYWORDS
        weights.eliminate_zeros()
        weights.data /= weights.sum(axis=1).repeat(np.diff(weights.indptr))
        return cls(csr_array(weights.T), grades)

    def select(self, is_kept: np.ndarray) -> Self:
        return type(self)(self.keywords[:, np.flatnonzero(is_kept)], self.grades[is_kept])

    def coverage(self, counts: csr_array, n_grades: int, n_neighbors: int) -> np.ndarray:
        """Return documents x grades: the mean coverage of each grade's best-covered references.

        A long text covers more of every grade's, so a row is divided by its mean. It is 0 if the
        document has no keyword of any reference.
        """
        by_grade = np.zeros((counts.shape[0], n_grades))
        members = [np.flatnonzero(self.grades == grade) for grade in range(n_grades)]
        for rows in gen_batches(len(by_grade), 1 + _CELLS_PER_BATCH // (1 + len(self.grades))):
            covered = (counts[rows].sign().astype(np.float32) @ self.keywords).toarray()
            for grade, columns in enumerate(members):
                best = np.sort(covered[:, columns], axis=1)[:, -n_neighbors:]
                by_grade[rows, grade] = best.sum(axis=1, dtype=float) / max(1, best.shape[1])
        means = by_grade.mean(axis=1, keepdims=True)
        return by_grade / np.where(means > 0, means, 1)

    def subject_keywords(
        self, counts: csr_array, idf: np.ndarray, grades: list[int], n_neighbors: int
    ) -> np.ndarray:
        """Weigh each word by how typical it is of one document's nearest references in some grades.

        The weight is its term in the Hellinger distance from all references, times its rarity, so a
        stop word of any language has little. Square roots are averaged, so a word that the
        neighbours agree on outranks the names that only one has.
        """
        norms = np.sqrt(self.keywords.power(2).sum(axis=0))
        products = (sublinear_tf_idf(counts, idf) @ self.keywords).toarray()[0]
        cosines = products * np.isin(self.grades, grades) / np.where(norms, norms, 1)
        nearest = np.argsort(-cosines, kind="stable")[:n_neighbors]
        if not cosines.any():
            return np.zeros(counts.shape[1])
        roots = self.keywords.sqrt()
        of_subject = roots[:, nearest] @ cosines[nearest] / cosines[nearest].sum()
        rarity = np.minimum(idf - 1, _MAX_RARITY)
        return np.maximum(of_subject - roots.mean(axis=1), 0) ** 2 * rarity


def choose_references(codes: np.ndarray, random_state: object) -> np.ndarray:
    """Return the labelled rows, or of a grade that has more than its share, a random sample."""
    order = check_random_state(random_state).permutation(len(codes))
    grades = np.unique(codes[codes != NONE])
    share = max(1, _MAX_REFERENCES // len(grades))
    return np.sort(np.concatenate([order[codes[order] == grade][:share] for grade in grades]))


def ranks_in_rows(table: csr_array, scores: np.ndarray) -> np.ndarray:
    """Return each entry's rank in its row, 0 for the highest. A tie goes to the earlier entry."""
    ranks = np.empty(len(scores), np.int64)
    for start, end in zip(table.indptr[:-1].tolist(), table.indptr[1:].tolist(), strict=True):
        ranks[start + np.argsort(-scores[start:end], kind="stable")] = np.arange(end - start)
    return ranks
