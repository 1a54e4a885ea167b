"""Time sslda beside the other LDA libraries that are installed."""

from sslda.benchmark._compare import compare_libraries
from sslda.benchmark._corpus import read_corpus

__all__ = ["compare_libraries"]
