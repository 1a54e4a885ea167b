import functools
import os
import sys
from pathlib import Path

THREAD_LIMITS = "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"
# Before NumPy loads. Each worker has one core, on which idle BLAS threads would spin.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))

import pytest
from clusters import start_cluster
from hypothesis import settings
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks import corpora
from sslda import SemiSupervisedLDA

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")

os.environ["MPLBACKEND"] = "Agg"
FIRST_ENVIRONMENT = dict(os.environ)

DATA = Path(os.environ.get("SSLDA_DATA", Path(__file__).parents[2] / "shared" / "data"))


def present(path):
    """Return a file under DATA, or skip the test where it is absent."""
    if not path.is_file():
        pytest.skip(f"{path.relative_to(DATA)} is absent; SSLDA_DATA names its folder")
    return path


@pytest.fixture(scope="session")
def read_pages():
    """Return a reader of the public corpora, which skips the test where they are absent."""
    read_once = functools.cache(corpora.read_pages)

    def read(name, split):
        present(corpora.pages_file(DATA, name))
        texts, paths = read_once(DATA, name, split)
        return texts.copy(), paths.copy()

    return read


@pytest.fixture(scope="session")
def enwiki():
    """Return a reader of one split of the graded Wikipedia articles."""
    rows = corpora.read_rows(present(corpora.articles_file(DATA)))
    return lambda split: [row.copy() for row in rows if split in (None, row["split"])]


@pytest.fixture(scope="session")
def newsgroups(read_pages):
    """Return the training and test counts of 20 Newsgroups, and a local fit's perplexity."""
    vectorizer = CountVectorizer(min_df=5, stop_words="english")
    train = vectorizer.fit_transform(read_pages("20news", "train")[0])
    test = vectorizer.transform(read_pages("20news", "test")[0])
    return train, test, SemiSupervisedLDA(50, random_state=0).fit(train).perplexity(test)


@pytest.fixture(scope="module")
def client():
    with start_cluster() as started:
        yield started


@pytest.fixture(autouse=True)
def _undo_thread_limits():
    """Starting a cluster leaves them in the environment, where later subprocesses would obey."""
    for name in THREAD_LIMITS:
        if name in FIRST_ENVIRONMENT:
            os.environ[name] = FIRST_ENVIRONMENT[name]
        else:
            os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
