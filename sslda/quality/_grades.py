"""The order of grades, which never comes from the alphabet."""

import re
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from sslda._validation import from_arrow

# Worst first. Names joined by "|" have the same rank: a list's grade has that of an article's.
_KNOWN_SCALES = (
    "stub|sl|小作品|小列表 < start|list|初|列表 < c|cl|丙|丙列表 < b|bl|乙|乙列表 < bplus|b+|乙上"
    " < ga|优良|優良 < a|al|甲|甲列表 < fa|fl|典范|典範|特色|特色列表",  # English and Chinese
    "ébauche|e < bd < b < a < ba < adq",  # French
    "taslak < başlangıç|liste < c < b < km < sm|sl",  # Turkish  # noqa: RUF001
    "születő < vázlatos < bővítendő < jól használható < teljes < színvonalas < kitüntetett",
    "بذرة < بداية|قائمة < ج < ب|ب.قائمة < ب+ < م.ج < أ < م.مخ|ق.مخ",  # Arabic
    "stub < outline < usable < guide < star",  # Wikivoyage
    "low < medium < high",
)
#: What those wikis record for an article that nobody has graded.
_UNASSESSED = {
    *["", "unassessed", "unknown", "unranked", "???", "未评", "未評", "inconnu", "inconnue"],
    *["besorolatlan", "değerlendirilmemiş", "غير مقيمة"],
}
_WORD_FOR_CLASS = re.compile("[- ](?:class|sınıf)$|[级級]")  # noqa: RUF001


def is_unassessed(name: str) -> bool:
    return _fold_grade(name) in _UNASSESSED


def _fold_grade(name: str) -> str:
    return _WORD_FOR_CLASS.sub("", name.strip().lower())


def rank_grades(classes: np.ndarray, grades: Any) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return the grades, worst first, and each class's rank among them; None if unknown."""
    if grades is not None:
        order = _read_order(grades, classes.tolist())
        ranks = np.array([order.index(name) for name in classes.tolist()])
        return np.array(order, object if classes.dtype == object else None), ranks
    if classes.dtype != object:
        return classes, np.arange(len(classes))
    names = list(map(_fold_grade, classes))
    for scale in _KNOWN_SCALES:
        steps = enumerate(scale.split(" < "))
        rank_of = {name: rank for rank, tied in steps for name in tied.split("|")}
        if rank_of.keys() >= set(names):
            ranks = np.unique([rank_of[name] for name in names], return_inverse=True)[1]
            return classes[np.argsort(ranks, kind="stable")], ranks
    return None, None


def order_of_categories(y: Any) -> list[Any] | None:
    """Return the order that an ordered Categorical, or Arrow's dictionary, carries."""
    dtype = getattr(from_arrow(y), "dtype", None)
    if dtype is None or not getattr(dtype, "ordered", False):
        return None
    return [name for name in dtype.categories.tolist() if name != ""]


def _read_order(grades: Any, classes: list[Any]) -> list[Any]:
    if isinstance(grades, str | Set | Mapping) or not isinstance(grades, Iterable):
        raise ValueError(f"grades must be a list, worst first, not {grades!r:.80}.")
    order = list(grades)
    if len(set(order)) < len(order):
        raise ValueError(f"grades names one grade twice: {order!r:.200}. List each once.")
    if absent := [name for name in classes if name not in order]:
        fix = 'Add each in its place, or mark those rows as unlabelled with "".'
        if not isinstance(absent[0], str) and any(isinstance(name, str) for name in order):
            fix = (
                "scikit-learn's ensembles and cross_val_predict recode y to integers: leave "
                "grades out there, or use sslda.model_selection.cross_val_predict."
            )
        raise ValueError(f"y holds {absent!r:.200}, which grades does not list. {fix}")
    return order
