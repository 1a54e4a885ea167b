"""From a page's bytes to its text and its words."""

from sslda.text._cleaner import TextCleaner, as_documents, check_pages, materialize, stop_words
from sslda.text._counter import WordCounter, counter_of, prune, quickened, select_words
from sslda.text._html import MAX_LENGTH, check_elements, html_to_text, is_binary, read_page
from sslda.text._html_parser import Node, avoid_dask_profiler, parse, remove, select
from sslda.text._languages import count_stop_words, is_chinese, stop_words_of
from sslda.text._sentences import ending_of, split_sentences
from sslda.text._terms import Reading, normalize_wildcard
from sslda.text._tokenize import CleanPage, keyword_candidates, running_words, segment, split_words
from sslda.text._unicode import RULES, add_spaces, check_rules, normalize, widen_bigrams

__all__ = ["TextCleaner", "WordCounter", "html_to_text", "stop_words"]
