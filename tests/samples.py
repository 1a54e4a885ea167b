"""Small corpora and helpers that several test files share."""

import os
import subprocess
import sys
import textwrap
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
