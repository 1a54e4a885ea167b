"""Corpora to try the estimators on."""

from sslda.datasets._api_docs import load_api_docs

__all__ = ["load_api_docs"]
