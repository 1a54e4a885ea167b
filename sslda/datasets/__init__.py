"""Corpora to try the estimators on, and readers of wikis."""

from sslda.datasets._api_docs import load_api_docs
from sslda.datasets._mediawiki_api import fetch_mediawiki
from sslda.datasets._mediawiki_export import iter_mediawiki_export, read_mediawiki_export

__all__ = ["fetch_mediawiki", "iter_mediawiki_export", "load_api_docs", "read_mediawiki_export"]
