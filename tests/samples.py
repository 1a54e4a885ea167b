"""Small corpora and helpers that several test files share."""

import os
import subprocess
import sys
import textwrap
import zlib
from itertools import accumulate
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

import sslda

D = ["disk raid disk", "raid backup disk", "pawn rook pawn", "rook gambit pawn"]
S = {"storage": ["disk"], "chess": ["pawn"]}
PATHS = ["Computers/Storage", "Computers/Storage", "Games/Chess", "Games/Chess"]
PATH_SEEDS = {"Computers/Storage": ["disk"], "Games/Chess": ["pawn"]}

ROOT = Path(__file__).parents[1]
PACKAGE = Path(sslda.__file__).parent


def generated_counts(n_docs, length, n_topics, n_words=300, alpha=0.1, beta=0.05, seed=0):
    """Draw a corpus from LDA itself, and return it with its true topic proportions."""
    rng = np.random.default_rng(seed)
    phi = rng.dirichlet(np.full(n_words, beta), n_topics)
    theta = rng.dirichlet(np.full(n_topics, alpha), n_docs)
    return csr_array(rng.multinomial(length, theta @ phi).astype(np.int32)), theta


def topic_counts(lda):
    """Return a fitted model's tokens, topics x words."""
    return lda.components_ - lda.topic_word_prior_


def assert_counts_add_up(lda, counts):
    assert topic_counts(lda).min() == 0
    np.testing.assert_allclose(topic_counts(lda).sum(axis=0), np.ravel(counts.sum(axis=0)))


def assert_same_fit(found, expected):
    for name in "components_", "log_likelihood_", "log_likelihood_iter_", "doc_topic_prior_":
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), err_msg=name)
    assert (found.n_iter_, found.converged_) == (expected.n_iter_, expected.converged_)


def start_python(code, import_from=PACKAGE.parent, **environment):
    """Start a script in a new interpreter, which can import these samples too."""
    path = os.pathsep.join([str(import_from), str(ROOT / "tests")])
    return subprocess.Popen(
        [sys.executable, "-P", "-c", textwrap.dedent(code)],
        env={**os.environ, "PYTHONPATH": path, **{k: str(v) for k, v in environment.items()}},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run_python(code, **options):
    with start_python(code, **options) as process:
        try:
            output, errors = process.communicate(timeout=600)
        finally:
            process.kill()
    assert process.returncode == 0, errors
    return output.strip()


LEAVES = ["Computers/Printers", "Computers/Storage", "Games/Chess", "Games/Poker"]


def own_word(node, number=0):
    """Return a word that speaks for a node of `generated_pages`, and is unlike its name."""
    return f"w{zlib.crc32(node.encode()):x}n{number}"


def seeds_of(nodes):
    return {node: [own_word(node, number) for number in range(3)] for node in nodes}


def generated_pages(n_each, leaves=LEAVES, signal=0.6, length=20, seed=0):
    """Draw pages and their paths. A `signal` share of the words speak for a node on the path."""
    rng = np.random.default_rng(seed)
    paths = rng.permutation(np.repeat(np.array(leaves, dtype=object), n_each))
    pages = []
    for path in paths:
        nodes = list(accumulate(path.split("/"), "{}/{}".format))
        draws = zip(rng.random(length), rng.integers(600, size=length), strict=True)
        words = [
            own_word(nodes[number // 15 % len(nodes)], number % 15)
            if chance < signal
            else f"any{number % 150}"
            for chance, number in draws
        ]
        pages.append(" ".join(words))
    return pages, paths


def keep_labels(paths, n_each, leaves=None):
    """Blank all labels but the first few of each of `leaves`."""
    y = np.full(len(paths), "", dtype=object)
    for leaf in set(paths) if leaves is None else leaves:
        y[np.flatnonzero(paths == leaf)[:n_each]] = leaf
    return y


def page_classifier(seed_words=None, **params):
    """Return a repeatable `PageClassifier` whose forest is small."""
    params = {"random_state": 0, "forest": sslda.HierarchicalForestClassifier(5), **params}
    return sslda.PageClassifier(seed_words, **params)
