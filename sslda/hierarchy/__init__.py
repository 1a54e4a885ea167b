"""Classifiers over a tree of categories."""

from sslda.hierarchy._classifier import HierarchicalForestClassifier
from sslda.hierarchy._pages.classifier import PageClassifier

__all__ = ["HierarchicalForestClassifier", "PageClassifier"]
