"""From a page's bytes to its text and its words."""

from sslda.text._cleaning import CleanPage, TextCleaner, read_pages
from sslda.text._documents import as_documents, materialize
from sslda.text._html_parser import Node, holds_nodes, parse, select
from sslda.text._languages import stop_words_of
from sslda.text._page_kind import is_binary
from sslda.text._page_text import MAX_LENGTH, html_to_text, read_page
from sslda.text._words import is_chinese, segment

__all__ = ["TextCleaner", "html_to_text"]
