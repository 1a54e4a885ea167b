"""Readers of MediaWiki's XML exports and of its Action API."""

from sslda.datasets._mediawiki.api import fetch_mediawiki
from sslda.datasets._mediawiki.export import iter_mediawiki_export, read_mediawiki_export
