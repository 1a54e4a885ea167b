"""Count the chunks of texts: the runs of UTF-8 bytes between separators."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import count

import numpy as np
from numpy import uint64 as index
from scipy.sparse import csr_array

from sslda._jit import Kernel

_SPACE = ord(" ")
_CHARACTERS_PER_BATCH = 2**23
# Python counts fewer in hundredths of a second, which is not worth compiling for.
_CHARACTERS_WORTH_KERNEL = 2**19
_FNV_PRIME, _GOLDEN_RATIO = 0x100000001B3, 0x9E3779B97F4A7C15

#: The distinct chunks; then the data, indices and row lengths of texts x chunks.
_Batch = tuple[list[str], np.ndarray, np.ndarray, np.ndarray]


def count_chunks(
    texts: Iterable[str], table: bytes, tokenize: Callable[[str], list[str]]
) -> tuple[list[str], csr_array]:
    """Return chunks and texts x chunks. `table` turns each separator into a space.

    Texts that the kernel does not take are cut by `tokenize`, unless they are ASCII. Each batch has
    columns of its own, so a chunk may be listed several times.
    """
    chunks: list[str] = []
    data, indices, lengths = [], [], [np.zeros(1, np.int64)]
    for batch in _in_batches(texts):
        found, amounts, cells, sizes = (
            _by_kernel([text.encode(errors="surrogatepass") for text in batch], table)
            if _suits_kernel(batch)
            else _in_python(batch, table, tokenize)
        )
        data.append(amounts)
        indices.append(cells + len(chunks))
        lengths.append(sizes)
        chunks += found
    indptr = np.concatenate(lengths).cumsum()
    indptr = indptr.astype(np.int32) if indptr[-1] < 2**31 else indptr
    parts = np.concatenate(data), np.concatenate(indices), indptr
    return chunks, csr_array(parts, (len(indptr) - 1, len(chunks)))


def _in_batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        if size >= _CHARACTERS_PER_BATCH:
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += len(text)
    yield batch


def _suits_kernel(texts: list[str]) -> bool:
    """Scripts of three bytes a letter, such as Chinese, have too few ASCII separators."""
    if sum(map(len, texts)) < _CHARACTERS_WORTH_KERNEL:
        return False
    sample = "".join(texts[:: 1 + len(texts) // 20])
    return len(sample.encode(errors="surrogatepass")) <= 2 * len(sample)


def _in_python(texts: list[str], table: bytes, tokenize: Callable[[str], list[str]]) -> _Batch:
    """Give each occurrence a cell of its own."""
    number_of: dict[str, int] = defaultdict(count().__next__)
    cells, sizes = array("i"), np.empty(len(texts), np.int64)
    for row, text in enumerate(texts):
        is_ascii = text.isascii()
        chunks = text.encode().translate(table).decode().split() if is_ascii else tokenize(text)
        cells.fromlist(list(map(number_of.__getitem__, chunks)))
        sizes[row] = len(chunks)
    return list(number_of), np.ones(len(cells), np.int32), np.asarray(cells), sizes


def _by_kernel(texts: list[bytes], table: bytes) -> _Batch:
    text = np.frombuffer(b" ".join([*texts, b""]).translate(table), np.uint8)
    ends = np.cumsum([len(each) + 1 for each in texts], dtype=np.uint64)
    spelled, (amounts, cells) = np.empty_like(text), np.empty((2, len(text) // 2), np.int32)
    sizes, n_bytes, n_slots = (
        np.empty(len(texts), np.int64),
        -1,
        2 ** (len(text) // 64).bit_length(),
    )
    while n_bytes < 0:  # a small table stays in the cache, and is enough for most texts
        n_slots *= 4
        slots, chunks = np.zeros(n_slots, np.uint32), np.empty((n_slots // 2 + 1, 2), np.uint64)
        n_bytes = _count_chunks(text, ends, slots, chunks, spelled, amounts, cells, sizes)
    found = spelled[:n_bytes].tobytes().decode(errors="surrogatepass").split(" ")[:-1]
    return found, amounts[: sizes.sum()].copy(), cells[: sizes.sum()], sizes


@Kernel
def _count_chunks(
    text: np.ndarray,
    ends: np.ndarray,
    slots: np.ndarray,
    chunks: np.ndarray,
    spelled: np.ndarray,
    amounts: np.ndarray,
    cells: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Count by an FNV-1a hash table with linear probing. Every text ends in a space.

    `slots` number the chunks from 1. `spelled` gets each new chunk and a space, and `chunks` its
    place there and the end of its last cell. Return the bytes spelled, or -1 if the table is full.
    """
    one, mask = index(1), index(len(slots) - 1)
    at = n_chunks = n_bytes = n_cells = index(0)
    for row in range(len(ends)):
        first_cell = n_cells
        while at < ends[row]:
            start, code = at, index(0)
            while text[at] != _SPACE:
                code = (code ^ index(text[at])) * index(_FNV_PRIME)
                at += one
            at += one
            length = at - start  # with the space, so that no chunk matches a longer one
            if length == one:
                continue

            slot = (code * index(_GOLDEN_RATIO)) >> index(32) & mask
            while slots[slot]:
                place, same = chunks[slots[slot], 0], index(0)
                while same < length and spelled[place + same] == text[start + same]:
                    same += one
                if same == length:
                    break
                slot = (slot + one) & mask
            if not slots[slot]:
                n_chunks += one
                if n_chunks == index(len(chunks)):
                    return -1
                slots[slot], chunks[n_chunks, 0], chunks[n_chunks, 1] = n_chunks, n_bytes, 0
                for offset in range(length):
                    spelled[n_bytes + offset] = text[start + offset]
                n_bytes += length

            chunk = slots[slot]
            if chunks[chunk, 1] <= first_cell:
                amounts[n_cells], cells[n_cells] = 0, chunk - one
                n_cells += one
                chunks[chunk, 1] = n_cells
            amounts[chunks[chunk, 1] - one] += 1
        sizes[row] = n_cells - first_cell
    return np.int64(n_bytes)  # type: ignore[return-value]
