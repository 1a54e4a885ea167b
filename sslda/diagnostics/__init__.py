"""Look into a fitted model and its predictions. Every function returns a DataFrame."""

from sslda.diagnostics._reports import layer_report, node_report
from sslda.diagnostics._table import topic_table
from sslda.diagnostics._words import topic_words

__all__ = ["layer_report", "node_report", "topic_table", "topic_words"]
