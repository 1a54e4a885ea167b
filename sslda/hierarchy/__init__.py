"""Classifiers over a tree of categories."""

from importlib import import_module
from typing import Any

from sslda.hierarchy._blend import SMALLEST_SCALE, Blend, Readings, Scaling
from sslda.hierarchy._classifier import HierarchicalForestClassifier
from sslda.hierarchy._decisions import Steps
from sslda.hierarchy._predictions import PathClassifier, frame_like
from sslda.hierarchy._stacking import deal_folds, fit_weights, sample_rows, weighted_sum

__all__ = ["HierarchicalForestClassifier", "PageClassifier"]


def __getattr__(name: str) -> Any:
    # A released import path. It is lazy, because `pages` is built on this folder.
    if name == "PageClassifier":
        return import_module("sslda.pages").PageClassifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
