"""The counts to train and score on: the user's own, or drawn from LDA."""

import re
import warnings
import zlib
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, load_npz, vstack
from sklearn.feature_extraction.text import CountVectorizer

from sslda._decoding import decode
from sslda.datasets import read_pages
from sslda.text import as_documents, is_binary, materialize, read_page
from sslda.topics import as_counts

_WORDS, _TOPICS, _MEAN_LENGTH = 50_000, 100, 130
_BATCH_TOKENS = 2**22
# Text that has one of these is never taken as a document a line.
_STRUCTURED = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xml", ".warc", ".wet"}


def read_counts(data: Any, min_df: int = 5) -> csr_array:
    """Take a path, texts or counts. Text is counted as a user would: unsorted, in int64."""
    if isinstance(data, str | PathLike):
        data = read_corpus(data)
    if isinstance(data, pd.DataFrame) and {"id", "text"} <= set(data):  # from read_pages
        data = data["text"]
    pages = as_documents(data := materialize(data), strings_only=True)
    if pages is None:
        return as_counts(data)
    texts = ["" if is_binary(page) else read_page(page).text for page in pages]
    try:
        return csr_array(CountVectorizer(min_df=min_df, stop_words="english").fit_transform(texts))
    except ValueError:
        raise ValueError(
            f"No word but stop words is in {min_df} or more of the {len(texts):,} documents. "
            "Give more, or lower min_df=."
        ) from None


def read_corpus(source: str | PathLike[str], encoding: str | None = None, **options: Any) -> Any:
    """Return the counts in a .npz file, or else pages. A single page gives one for each line."""
    path = Path(source)
    if path.suffix == ".npz":
        try:
            return load_npz(path)
        except (ValueError, TypeError, KeyError, EOFError, BadZipFile, zlib.error):
            raise ValueError(f"{path} holds no matrix from scipy.sparse.save_npz.") from None
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* is read as one page")
            pages = read_pages(source, label=False, encoding=encoding, **options)
        if len(pages) != 1:
            return pages
        page = pages["text"].iloc[0]
    except ValueError as error:
        # The lines may be too many for one page, or look like a table that has no header.
        is_structured = not _STRUCTURED.isdisjoint(map(str.lower, path.suffixes))
        is_text = "format=lines" in str(error) or "for one page" in str(error)
        if options or is_structured or not (is_text and path.is_file()):
            raise
        return read_pages(source, label=False, encoding=encoding, format="lines")
    text = decode(page) if isinstance(page, bytes) else page
    lines = [line for line in re.split(r"[\r\n]", text) if line.strip()]
    return pd.DataFrame({"id": range(1, len(lines) + 1), "text": lines}, dtype=object)


def generate_counts(n_tokens: int, alpha: float = 0.1) -> csr_array:
    """Draw about so many tokens, with word frequencies that follow Zipf's law."""
    rng = np.random.default_rng(0)
    zipf = 1 / (np.arange(_WORDS) + 20)
    ends = rng.dirichlet(rng.permutation(zipf) * 500 / zipf.sum(), _TOPICS).cumsum(axis=1)
    batches = []
    for done in range(0, n_tokens, _BATCH_TOKENS):
        n_docs = max(1, min(_BATCH_TOKENS, n_tokens - done) // _MEAN_LENGTH)
        lengths = rng.geometric(1 / _MEAN_LENGTH, n_docs)
        doc_topic = rng.multinomial(lengths, rng.dirichlet(np.full(_TOPICS, alpha), n_docs))
        docs = [np.repeat(np.arange(n_docs, dtype=np.int32), each) for each in doc_topic.T]
        words = [
            np.searchsorted(topic[:-1], rng.random(len(own))).astype(np.int32)
            for topic, own in zip(ends, docs, strict=True)
        ]
        cells = np.concatenate(docs), np.concatenate(words)
        batches.append(csr_array((np.ones(lengths.sum(), np.int64), cells), (n_docs, _WORDS)))
    return vstack(batches, format="csr")


def hold_out(counts: csr_array, share: float) -> tuple[csr_array, csr_array]:
    """Split the documents at random. Peers take no empty document and no unused word."""
    is_held = np.random.default_rng(0).random(counts.shape[0]) < share
    train, test = counts[~is_held & (np.diff(counts.indptr) > 0)], counts[is_held]
    if len(used := np.flatnonzero(train.sum(axis=0))) < counts.shape[1]:
        train, test = train[:, used], test[:, used]
    if not train.nnz or (share and not test.nnz):
        raise ValueError(
            f"The corpus is too small to split, with {counts.shape[0]:,} documents and "
            f"{counts.data.sum():,} tokens. Give more, or change held_out=."
        )
    return train, test
