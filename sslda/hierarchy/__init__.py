"""Classifiers over a tree of categories."""

from sslda.hierarchy._classifier import HierarchicalForestClassifier

__all__ = ["HierarchicalForestClassifier"]
