"""Take plain ASCII words through the tokeniser without making a Python string of each.

The kernels hold no rule of a language. They get tables of words and signs from `_tokenize.py`, and
hand back every chunk that those do not settle.
"""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
from numpy import uint64 as index

from sslda._jit import Kernel, inlined_no_refcount
from sslda.text._scanning import APOSTROPHE, SPACE, ZERO, append, as_array, hashes, name_hash

_LETTER, _SPACE, _SEPARATOR, _JOINER, _SIGN = range(5)
_DROPPED, _REPLACED = 1, 2
_FOR, _AGAINST = 1, 2
_CHUNK_MARK, _TEXT_END = b"\n\f"


class WordSieve:
    """Splits text at spaces and separators, and drops or hands back the words in `changed_words`.

    Handed back is any chunk that is not ASCII, holds a sign, or has a joiner before a letter.
    """

    def __init__(self, changed_words: Mapping[str, str], joiners: str, signs: str) -> None:
        self._kinds = _kinds_of_bytes(joiners, signs)
        self._table = _table(
            {w: _REPLACED if new else _DROPPED for w, new in changed_words.items()}
        )

    def sift(self, texts: list[str], settle: Callable[[list[str]], Iterable[str]]) -> list[str]:
        """Return each text's words. `settle` gives those of each chunk that is handed back."""
        text, ends = _end_to_end(texts)
        sifted = np.empty(2 * len(text) + len(texts), np.uint8)
        length = _sift(text, ends, self._kinds, self._table, sifted)
        pieces = str(sifted[:length].data, errors="surrogatepass").split(chr(_CHUNK_MARK))
        pieces[1::2] = settle(pieces[1::2])
        return list(map(str.strip, " ".join(filter(None, pieces)).split(chr(_TEXT_END))[:-1]))


class Evidence:
    """The words that speak for a language and against it. Any beyond ASCII is against."""

    def __init__(self, in_favour: frozenset[str], against: frozenset[str]) -> None:
        self._kinds = _kinds_of_bytes("", "")
        self._table = _table(dict.fromkeys(in_favour, _FOR) | dict.fromkeys(against, _AGAINST))

    def is_clear(self, texts: list[str], sample_size: int) -> list[bool]:
        """Tell for each text whether `detect_language`'s sample has words for, and none against."""
        text, ends = _end_to_end(texts)
        starts, found = np.empty(len(text) // 2 + 1, np.int64), np.zeros(len(texts), np.int64)
        _weigh(text, ends, self._kinds, self._table, sample_size, starts, found)
        return (found == _FOR).tolist()


def _end_to_end(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the bytes of the texts, with a space after each that stops a kernel's inner loops."""
    encoded = [text.encode(errors="surrogatepass") for text in texts]
    ends = np.cumsum([len(each) + 1 for each in encoded], dtype=np.int64)
    return as_array(b" ".join([*encoded, b""])), ends


def _kinds_of_bytes(joiners: str, signs: str) -> np.ndarray:
    kinds = np.full(256, _SIGN, np.uint8)
    for code, character in enumerate(map(chr, range(128))):
        kinds[code] = _LETTER if character.isalnum() else _SEPARATOR
        kinds[code] = _SPACE if character.isspace() else kinds[code]
    kinds[list(joiners.encode())], kinds[list(signs.encode())] = _JOINER, _SIGN
    return kinds


def _table(values: dict[str, int]) -> np.ndarray:
    """Return a hash table with linear probing, of the ASCII words: rows of hash and value."""
    table = np.zeros((8 << len(values).bit_length(), 2), np.int64)
    words = list(filter(str.isascii, values))
    for word, key in zip(words, hashes(words).tolist(), strict=True):
        table[_slot.py_func(table, key)] = key, values[word]
    return table


@inlined_no_refcount
def _slot(table: np.ndarray, key: int) -> int:
    slot = (key + (key >> 7) * 31 + (key >> 23)) & (len(table) - 1)
    while table[slot, 1] and table[slot, 0] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@Kernel
def _sift(
    text: np.ndarray, ends: np.ndarray, kinds: np.ndarray, table: np.ndarray, sifted: np.ndarray
) -> int:
    """Write words with a space between, and a mark on each side of a chunk that is handed back."""
    at = length = row = ZERO
    while at < len(text):
        chunk_start, first_length, is_plain = at, length, True
        while kinds[text[index(at)]] != _SPACE:
            start = at
            while kinds[text[index(at)]] == _LETTER:
                at += 1
            if at == start:
                is_plain &= kinds[text[index(at)]] != _SIGN
                at += 1
                continue
            fate = table[_slot(table, name_hash(text, start, at)), 1]
            is_plain &= (fate != _REPLACED) & (kinds[text[start - 1]] != _JOINER)
            if fate != _DROPPED:
                sifted[index(length)] = SPACE
                length += length > 0 and sifted[index(length - 1)] != _CHUNK_MARK
                length = append(sifted, length, text, start, at)
        if not is_plain:
            length = append(sifted, first_length + 1, text, chunk_start, at) + 1
            sifted[first_length] = sifted[length - 1] = _CHUNK_MARK
        at += 1
        if at == ends[row]:
            sifted[length] = _TEXT_END
            length, row = length + 1, row + 1
    return length


@Kernel
def _weigh(
    text: np.ndarray,
    ends: np.ndarray,
    kinds: np.ndarray,
    table: np.ndarray,
    sample_size: int,
    starts: np.ndarray,
    found: np.ndarray,
) -> None:
    """Set in `found` the bits of the words in each text's sample. An apostrophe ends a word."""
    for row in range(len(ends)):
        n_chunks, was_space = 0, True
        for at in range(ends[row - 1] if row else 0, ends[row]):
            is_space = kinds[text[index(at)]] == _SPACE
            starts[index(n_chunks)] = at
            n_chunks += was_space & ~is_space
            was_space = is_space
        for chunk in range(0, n_chunks, n_chunks // sample_size + 1):
            start = at = starts[chunk]
            is_last = False
            while not is_last:
                byte = text[index(at)]
                at += 1
                is_last = kinds[text[index(at)]] == _SPACE
                if byte > 127:
                    found[row] = _AGAINST
                if is_last or byte == APOSTROPHE:
                    found[row] |= table[_slot(table, name_hash(text, start, at)), 1]
                    start = at
