"""Read labels where they are, and line them up with the partitions of X."""

from bisect import bisect_right
from itertools import pairwise
from typing import Any, NamedTuple

import joblib
import numpy as np

from sslda._gibbs import starts_of
from sslda._labels import Label, check_one_label_a_row
from sslda.dask._client import ship
from sslda.dask._partitions import is_collection, naming_partition, partitions_of
from sslda.topics import read_any_labels


class _Coded(NamedTuple):
    """A partition's distinct sets of labels, and each row's index into them."""

    sets: list[list[Label]]
    codes: np.ndarray


class ClusterLabels:
    """The labels of a corpus, of which the client holds only each partition's distinct ones."""

    def __init__(self, client: Any, y: Any, n_rows: int) -> None:
        from dask import delayed

        self._client = client
        if y is None:
            self._parts = []
        elif is_collection(y):
            parts = enumerate(partitions_of(y, "y"))
            self._parts = client.compute([delayed(_encode_partition)(*part) for part in parts])
        else:
            self._parts = [ship(client, _encode(y))]
        outlines = client.gather(client.map(_outline, self._parts))
        self._set_bounds = starts_of(np.array([len(sets) for sets, _, _ in outlines], int))
        self._row_bounds = starts_of(np.array([size for _, size, _ in outlines], int))
        if y is not None:
            check_one_label_a_row(n_rows, int(self._row_bounds[-1]))
        self.fingerprints = [digest for _, _, digest in outlines]
        #: As if each distinct set of each partition were a row.
        self.distinct = read_any_labels([each for sets, _, _ in outlines for each in sets])

    def doc_rules(self, rules_of_distinct: np.ndarray, sizes: list[int]) -> list[list[Any]]:
        """Return, for partitions of so many rows, futures of the runs of their rows' rules."""
        pieces: list[list[Any]] = [[] for _ in sizes]
        bounds = starts_of(np.array(sizes))
        cuts = np.union1d(bounds, self._row_bounds).tolist() if self._parts else []
        for start, stop in pairwise(cuts):
            own, other = (bisect_right(each, start) - 1 for each in (self._row_bounds, bounds))
            rules = rules_of_distinct[self._set_bounds[own] : self._set_bounds[own + 1]]
            rows = slice(start - self._row_bounds[own], stop - self._row_bounds[own])
            pieces[other].append(self._client.submit(_look_up, self._parts[own], rows, rules))
        return pieces


def _encode(y: Any) -> _Coded:
    classes, of_rows = read_any_labels(y)
    code_of = {labels: code for code, labels in enumerate(dict.fromkeys(of_rows))}
    codes = np.array([code_of[labels] for labels in of_rows], np.min_scalar_type(len(code_of)))
    return _Coded([[classes[label] for label in sorted(labels)] for labels in code_of], codes)


def _encode_partition(number: int, y: Any) -> _Coded:
    with naming_partition(number, "y"):
        return _encode(y)


def _outline(part: _Coded) -> tuple[list[list[Label]], int, str]:
    return part.sets, len(part.codes), joblib.hash(part.codes)


def _look_up(part: _Coded, rows: slice, rules: np.ndarray) -> np.ndarray:
    return rules[part.codes[rows]]
