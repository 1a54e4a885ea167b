"""Readers of files and wikis, and corpora to try the estimators on."""

from sslda.datasets._builtin import load_api_docs, make_articles
from sslda.datasets._mediawiki import fetch_mediawiki, iter_mediawiki_export, read_mediawiki_export
from sslda.datasets._readers import iter_articles, iter_pages, read_articles, read_pages
from sslda.datasets._records import name_key
from sslda.datasets._seed_words import read_seed_words

__all__ = [
    "fetch_mediawiki",
    "iter_articles",
    "iter_mediawiki_export",
    "iter_pages",
    "load_api_docs",
    "make_articles",
    "read_articles",
    "read_mediawiki_export",
    "read_pages",
    "read_seed_words",
]
