"""Look into a fitted model and its predictions. Every function returns a DataFrame."""

from sslda.diagnostics._documents import similar_documents, top_documents
from sslda.diagnostics._models import find_topic_pipeline, separator_of, steps_of, unwrap
from sslda.diagnostics._reports import layer_report, node_report
from sslda.diagnostics._topics import suggest_seeds, topic_table, topic_words

__all__ = [
    "layer_report",
    "node_report",
    "similar_documents",
    "suggest_seeds",
    "top_documents",
    "topic_table",
    "topic_words",
]
