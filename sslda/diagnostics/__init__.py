"""Look into a fitted model and its predictions. Every function returns a DataFrame."""

from sslda.diagnostics._documents import similar_documents, top_documents
from sslda.diagnostics._estimators import find_grader, grades_of, separator_of, steps_of, unwrap
from sslda.diagnostics._models import find_lda, find_words, infer_proportions, read_documents
from sslda.diagnostics._reports import layer_report, node_report
from sslda.diagnostics._suggestions import suggest_seeds
from sslda.diagnostics._table import topic_table
from sslda.diagnostics._words import topic_sizes, topic_words

__all__ = [
    "layer_report",
    "node_report",
    "similar_documents",
    "suggest_seeds",
    "top_documents",
    "topic_table",
    "topic_words",
]
