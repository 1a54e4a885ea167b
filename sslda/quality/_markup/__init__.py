"""Parsers of wikitext and HTML, which both give an `Article`."""
