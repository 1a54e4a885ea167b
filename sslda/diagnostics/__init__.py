"""Look into a fitted model and its predictions. Every function returns a DataFrame."""

from sslda.diagnostics._words import topic_words

__all__ = ["topic_words"]
