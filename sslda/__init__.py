"""Sort documents into a category tree from a few seed words and labels, and grade them."""

from sslda import datasets, metrics, model_selection, text
from sslda._labels import join_levels
from sslda.hierarchy import HierarchicalForestClassifier, PageClassifier
from sslda.quality import QUALITY_DIMENSIONS, QualityForestClassifier, QualityIndexes
from sslda.topics import SemiSupervisedLDA, TopicCoverage

__version__ = "0.1.0"

__all__ = [
    "QUALITY_DIMENSIONS",
    "HierarchicalForestClassifier",
    "PageClassifier",
    "QualityForestClassifier",
    "QualityIndexes",
    "SemiSupervisedLDA",
    "TopicCoverage",
    "datasets",
    "join_levels",
    "metrics",
    "model_selection",
    "text",
]
