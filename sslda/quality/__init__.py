"""Grading the quality of articles."""

from sslda.quality._classifier import QualityForestClassifier
from sslda.quality._dimensions import QUALITY_DIMENSIONS
from sslda.quality._indexes import QualityIndexes

__all__ = ["QUALITY_DIMENSIONS", "QualityForestClassifier", "QualityIndexes"]
