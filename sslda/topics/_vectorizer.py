"""A vectorizer for long articles in English or Chinese."""

import re

from sklearn.feature_extraction.text import CountVectorizer

from sslda.text._words import segment

# Starts with a letter, or years and figures would crowd out a topic's words.
_WORD = re.compile(r"\b[^\W\d_]\w+")
# Chinese function words of one character are too short for the pattern, so only the rest are here.
_CHINESE_STOP_WORDS = frozenset(
    _WORD.findall(
        "一个 一些 一样 一种 不仅 不是 不能 不过 为了 之一 之后 之间 也是 于是 什么 从而 他们 以及 "
        "任何 但是 作为 你们 关于 其中 其他 其它 具有 只是 只有 可以 可能 各种 同时 因为 因此 因而 "
        "她们 如何 如果 它们 对于 就是 已经 并且 当时 必须 成为 我们 或者 所以 所有 根据 没有 然后 "
        "然而 由于 而且 而是 能够 自己 虽然 还是 还有 这个 这些 这是 这样 这种 这里 进行 通过 那么 "
        "那些 都是 非常 "
    )
)


def article_vectorizer() -> CountVectorizer:
    """Return an unfitted counter of the commonest words, stop words and numbers apart."""
    # A cap bounds the model as min_df would, yet leaves a tiny corpus its words.
    return CountVectorizer(
        tokenizer=split_words, token_pattern=None, stop_words="english", max_features=20_000
    )


def split_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(segment(text)) if word not in _CHINESE_STOP_WORDS]
