"""Count matrices for the speed benchmarks: the user's own, or drawn from LDA."""

import gzip
import json
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, load_npz, vstack
from sklearn.feature_extraction.text import CountVectorizer

from sslda.topics import as_counts

_WORDS, _TOPICS, _MEAN_LENGTH = 50_000, 100, 130
_BATCH_TOKENS = 2**22


def read_counts(path: Path, min_df: int = 5) -> csr_array:
    """Read a SciPy .npz of counts, or count a corpus as a user would: unsorted, in int64."""
    try:
        if path.suffix == ".npz":
            return as_counts(load_npz(path))
        vectorizer = CountVectorizer(min_df=min_df, stop_words="english")
        return csr_array(vectorizer.fit_transform(_read_texts(path)))
    except (OSError, EOFError, ValueError) as error:
        raise SystemExit(f"{path} cannot be used as a corpus: {error}") from error


def _read_texts(path: Path) -> list[str]:
    if path.is_dir():
        files = sorted(file for file in path.rglob("[!.]*") if file.is_file())
        return [_read_text(file) for file in files]
    lines = [line for line in _read_text(path).split("\n") if line.strip()]
    if ".jsonl" not in path.suffixes:
        return lines
    rows = [json.loads(line) for line in lines]
    if not all(isinstance(row, dict) and isinstance(row.get("text"), str) for row in rows):
        raise ValueError('every row must have a string under "text".')
    return [row["text"] for row in rows]


def _read_text(path: Path) -> str:
    raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    try:
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path.name} is not UTF-8. Save it as that.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def generate_counts(n_tokens: int) -> csr_array:
    """Draw about so many tokens, with word frequencies that follow Zipf's law."""
    rng = np.random.default_rng(0)
    zipf = 1 / (np.arange(_WORDS) + 20)
    ends = rng.dirichlet(rng.permutation(zipf) * 500 / zipf.sum(), _TOPICS).cumsum(axis=1)
    batches = []
    for done in range(0, n_tokens, _BATCH_TOKENS):
        n_docs = max(1, min(_BATCH_TOKENS, n_tokens - done) // _MEAN_LENGTH)
        lengths = rng.geometric(1 / _MEAN_LENGTH, n_docs)
        doc_topic = rng.multinomial(lengths, rng.dirichlet(np.full(_TOPICS, 0.1), n_docs))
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
    used = np.flatnonzero(train.sum(axis=0))
    return (train, test) if len(used) == counts.shape[1] else (train[:, used], test[:, used])
