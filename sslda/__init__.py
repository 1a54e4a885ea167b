"""Sort documents into a category tree from a few seed words and labels, and grade them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sslda import benchmark, datasets, diagnostics, metrics, model_selection, plot, text
    from sslda import dask as dask
    from sslda._labels import join_levels
    from sslda._storage import load, save
    from sslda.hierarchy import HierarchicalForestClassifier
    from sslda.pages import PageClassifier
    from sslda.quality import (
        QUALITY_DIMENSIONS,
        ContentIndexes,
        QualityForestClassifier,
        QualityIndexes,
    )
    from sslda.topics import SemiSupervisedLDA, TopicCoverage

__version__ = "0.1.0"

# Not "dask", which a star import would put in the place of the library.
__all__ = [
    "QUALITY_DIMENSIONS",
    "ContentIndexes",
    "HierarchicalForestClassifier",
    "PageClassifier",
    "QualityForestClassifier",
    "QualityIndexes",
    "SemiSupervisedLDA",
    "TopicCoverage",
    "benchmark",
    "datasets",
    "diagnostics",
    "join_levels",
    "load",
    "metrics",
    "model_selection",
    "plot",
    "save",
    "text",
]

# Each is imported when it is first used: a topic model need not wait for forests and readers.
_SUBMODULES = [
    *["benchmark", "dask", "datasets", "diagnostics", "hierarchy", "metrics", "model_selection"],
    *["pages", "plot", "quality", "text", "topics"],
]
_HOMES = {
    "ContentIndexes": "quality",
    "HierarchicalForestClassifier": "hierarchy",
    "PageClassifier": "pages",
    "QUALITY_DIMENSIONS": "quality",
    "QualityForestClassifier": "quality",
    "QualityIndexes": "quality",
    "SemiSupervisedLDA": "topics",
    "TopicCoverage": "topics",
    "join_levels": "_labels",
    "load": "_storage",
    "save": "_storage",
}


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"sslda.{name}")
    if name in _HOMES:
        return getattr(import_module(f"sslda.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'sslda' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
