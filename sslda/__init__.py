"""Sort documents into a category tree, from a few seed words and labels."""

from sslda import datasets, metrics, model_selection
from sslda._labels import join_levels
from sslda.hierarchy import HierarchicalForestClassifier
from sslda.topics import SemiSupervisedLDA, TopicCoverage

__version__ = "0.1.0"

__all__ = [
    "HierarchicalForestClassifier",
    "SemiSupervisedLDA",
    "TopicCoverage",
    "datasets",
    "join_levels",
    "metrics",
    "model_selection",
]
