"""A vectorizer for long articles in English or Chinese."""

import re

from sklearn.feature_extraction.text import CountVectorizer

from sslda.text import segment, stop_words_of

# Starts with a letter, or years and figures would crowd out a topic's words.
_WORD = re.compile(r"\b[^\W\d_]\w+")


def article_vectorizer() -> CountVectorizer:
    """Return an unfitted counter of the commonest words, stop words and numbers apart."""
    # A cap bounds the model as min_df would, yet leaves a tiny corpus its words.
    return CountVectorizer(
        tokenizer=split_words, token_pattern=None, stop_words="english", max_features=20_000
    )


def split_words(text: str) -> list[str]:
    chinese = stop_words_of("zh")
    return [word for word in _WORD.findall(segment(text)) if word not in chinese]
