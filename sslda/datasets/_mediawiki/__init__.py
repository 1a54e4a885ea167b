"""Readers of MediaWiki's exports and API."""
