"""Topic models."""

from sslda.topics._coverage import TopicCoverage
from sslda.topics._lda import SemiSupervisedLDA

__all__ = ["SemiSupervisedLDA", "TopicCoverage"]
