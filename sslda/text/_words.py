"""Put spaces between the words of Chinese text, so that it splits as other text does."""

import re

_HAN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f]+")
_KANA = re.compile("[\u3041-\u30fa]")
_LATIN_WORD = re.compile("[A-Za-z]+")


def is_chinese(text: str) -> bool:
    """Tell Chinese from Japanese, and from text that only quotes a few Chinese names."""
    n_han = 0 if text.isascii() else sum(map(len, _HAN.findall(text)))
    if n_han == 0 or 5 * len(_KANA.findall(text)) > n_han:
        return False
    return n_han > len(_LATIN_WORD.findall(text)) and 10 * n_han > len(text)


def segment(text: str) -> str:
    """Return Chinese text with a space around each word, and any other text as it is."""
    if not is_chinese(text):
        return text
    try:
        import rjieba
    except ImportError:
        raise ImportError(
            'Splitting Chinese text into words needs the extra "zh". '
            'In a clone of sslda, run: pip install ".[zh]"'
        ) from None
    return _HAN.sub(lambda run: f" {' '.join(rjieba.cut(run[0]))} ", text)
