"""From a page's bytes to its text and its words."""

from sslda.text._cleaning import TextCleaner
from sslda.text._page_text import html_to_text

__all__ = ["TextCleaner", "html_to_text"]
