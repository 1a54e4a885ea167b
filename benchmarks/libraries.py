"""Train each LDA library on the same counts and priors, in a process of its own.

sslda's time is always a whole `fit`. The peers are not charged for loading or setting up.
"""

import logging
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import machine
import numpy as np
from joblib.externals.loky import get_reusable_executor
from scipy.sparse import csr_array, csr_matrix, load_npz
from scipy.special import gammaln
from sklearn.decomposition import LatentDirichletAllocation

from sslda import SemiSupervisedLDA
from sslda._gibbs import Topics, log_likelihood_per_token
from sslda._parallel import Threads
from sslda.topics import as_counts

ALPHA, BETA = 0.1, 0.01


@dataclass(frozen=True)
class Job:
    library: str
    folder: Path  # holds train.npz and test.npz
    n_topics: int
    threads: int
    stops: tuple[int, ...]  # the sweeps after which a sampler is measured
    max_seconds: float
    seed: int = 0
    environment: dict[str, str] = field(default_factory=dict)
    scheme: str = "NONE"  # tomotopy's


class _OutOfTime(Exception):
    pass


class Recorder:
    """A stopwatch that stands still while a model is scored."""

    def __init__(self, job: Job) -> None:
        self._job, self._test = job, load_npz(job.folder / "test.npz")
        self.result: dict[str, Any] = {"curve": [], "peak_bytes": None, "log_likelihood": None}
        self.forget_memory()

    def forget_memory(self) -> None:
        self._bytes_before = machine.restart_peak()

    def start(self) -> None:
        self._start = time.perf_counter()

    def stop_at(self, sweeps: int, topic_word: Callable[[], np.ndarray]) -> None:
        seconds = time.perf_counter() - self._start
        if self._bytes_before and not self.result["curve"]:  # before scoring takes any
            self.result["peak_bytes"] = machine.peak_bytes() - self._bytes_before
        score = perplexity(topic_word(), self._test) if self._test.nnz else None
        self.result["curve"].append({"sweeps": sweeps, "seconds": seconds, "perplexity": score})
        if seconds > self._job.max_seconds and sweeps < self._job.stops[-1]:
            raise _OutOfTime
        self._start = time.perf_counter() - seconds


def run(job: Job) -> dict[str, Any]:
    counts = csr_array(load_npz(job.folder / "train.npz"))
    recorder = Recorder(job)
    with suppress(_OutOfTime):
        TRAINERS[job.library](job, counts, recorder)
    return recorder.result


def perplexity(topic_word: np.ndarray, counts: csr_array) -> float:
    """Score any library's topics by one method: sslda's document completion."""
    n_topics, n_words = topic_word.shape
    word_topic = np.ascontiguousarray(topic_word.T, np.float64)
    no_masks = np.ones((1, n_topics), bool), np.zeros(n_words, np.uint32)
    is_known = np.ones(n_words, np.int64)
    topics = Topics(word_topic, word_topic.sum(axis=0), is_known, ALPHA, BETA, *no_masks)
    return float(np.exp(-log_likelihood_per_token(topics, as_counts(counts), Threads())))


def new_sslda(n_topics: int, sweeps: int, **settings: Any) -> SemiSupervisedLDA:
    priors = {"doc_topic_prior": ALPHA, "topic_word_prior": BETA}
    return SemiSupervisedLDA(n_topics, max_iter=sweeps, tol=0, **priors, **settings)


def new_tomotopy(counts: csr_array, n_topics: int, seed: int) -> Any:
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")
    model = tomotopy.LDAModel(k=n_topics, alpha=ALPHA, eta=BETA, seed=seed)
    model.optim_interval = 0
    for words in as_word_lists(counts):
        model.add_doc(words)
    return model


def as_word_lists(counts: csr_array) -> Iterator[list[str]]:
    for start, stop in pairwise(counts.indptr):
        yield np.repeat(counts.indices[start:stop], counts.data[start:stop]).astype(str).tolist()


def tomotopy_topics(model: Any) -> np.ndarray:
    in_our_order = np.argsort([int(word) for word in model.used_vocabs])
    return np.array([model.get_topic_word_dist(k)[in_our_order] for k in range(model.k)])


def _train_sslda(job: Job, counts: csr_array, recorder: Recorder) -> None:
    new_sslda(job.n_topics, 1, n_jobs=job.threads).fit(counts)  # compiles, or loads the cache
    recorder.forget_memory()
    for sweeps in job.stops:
        recorder.start()
        model = new_sslda(job.n_topics, sweeps, n_jobs=job.threads, random_state=job.seed)
        model.fit(counts)
        recorder.stop_at(sweeps, partial(getattr, model, "components_"))
    recorder.result["log_likelihood"] = model.log_likelihood_[-1]


def _train_tomotopy(job: Job, counts: csr_array, recorder: Recorder) -> None:
    import tomotopy

    recorder.result["setting"] = f"{tomotopy.isa}, {job.scheme.lower()}"
    recorder.forget_memory()
    model = new_tomotopy(counts, job.n_topics, job.seed)
    parallel = {"workers": job.threads, "parallel": tomotopy.ParallelScheme[job.scheme]}
    model.train(0, **parallel)
    recorder.start()
    for done, sweeps in pairwise((0, *job.stops)):
        model.train(sweeps - done, **parallel)
        recorder.stop_at(sweeps, partial(tomotopy_topics, model))

    docs = np.repeat(np.arange(len(model.docs)), [len(doc) for doc in model.docs])
    words = np.concatenate([doc.words for doc in model.docs])
    topics = np.concatenate([doc.topics for doc in model.docs])
    doc_topic = csr_array((np.ones(len(docs)), (docs, topics)), (counts.shape[0], job.n_topics))
    topic_word = csr_array((np.ones(len(docs)), (topics, words)), (job.n_topics, counts.shape[1]))
    recorder.result["log_likelihood"] = _log_urns(doc_topic, ALPHA) + _log_urns(topic_word, BETA)


def _log_urns(table: csr_array, prior: float) -> float:
    """Return one half of the joint log-likelihood that sslda and lda report."""
    mass = table.shape[1] * prior
    cells = (gammaln(table.data + prior) - gammaln(prior)).sum()
    return float(cells - (gammaln(table.sum(axis=1) + mass) - gammaln(mass)).sum())


def _train_lda(job: Job, counts: csr_array, recorder: Recorder) -> None:
    import lda

    logging.getLogger("lda").setLevel(logging.ERROR)
    done = iter(range(job.stops[-1] + 1))

    class Watched(lda.LDA):
        def loglikelihood(self) -> float:
            """Stand in for the report that it makes before each sweep and after the last."""
            sweeps = next(done)
            if sweeps == 0:
                recorder.start()
            elif sweeps in job.stops:
                recorder.stop_at(sweeps, lambda: self.nzw_ + BETA)
            return 0.0

    recorder.forget_memory()
    model = Watched(job.n_topics, job.stops[-1], ALPHA, BETA, job.seed, refresh=1).fit(counts)
    recorder.result["log_likelihood"] = lda.LDA.loglikelihood(model)


def _train_gensim(job: Job, counts: csr_array, recorder: Recorder) -> None:
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel, LdaMulticore

    logging.getLogger("gensim").setLevel(logging.ERROR)
    recorder.forget_memory()
    corpus = list(Sparse2Corpus(csr_matrix(_shuffled(counts, job.seed)), documents_columns=False))
    new = LdaModel if job.threads == 1 else partial(LdaMulticore, workers=job.threads)
    model = new(
        num_topics=job.n_topics,
        id2word={word: str(word) for word in range(counts.shape[1])},
        alpha=ALPHA,
        eta=BETA,
        eval_every=None,
        random_state=job.seed,
    )
    recorder.start()
    for passes in range(1, job.stops[-1] + 1):
        model.state.numdocs = 0  # or each pass would count as more documents, and smooth less
        model.update(corpus)
        recorder.stop_at(passes, model.state.get_lambda)


def new_scikit_learn(n_topics: int, n_docs: int, **settings: Any) -> LatentDirichletAllocation:
    priors = {"doc_topic_prior": ALPHA, "topic_word_prior": BETA}
    return LatentDirichletAllocation(n_topics, total_samples=n_docs, **priors, **settings)


def _train_scikit_learn(job: Job, counts: csr_array, recorder: Recorder) -> None:
    settings = {"batch_size": 1024, "n_jobs": job.threads, "random_state": job.seed}
    model = new_scikit_learn(job.n_topics, counts.shape[0], **settings)
    shuffled = _shuffled(counts, job.seed)
    recorder.forget_memory()
    recorder.start()
    try:
        for passes in range(1, job.stops[-1] + 1):
            model.partial_fit(shuffled)
            recorder.stop_at(passes, lambda: model.components_)
    finally:
        get_reusable_executor().shutdown()  # or this process would wait for its idle workers


def _shuffled(counts: csr_array, seed: int) -> csr_array:
    """Online learning does worse on a corpus that is sorted by class."""
    return counts[np.random.default_rng(seed).permutation(counts.shape[0])]


#: By the name under which each is installed.
TRAINERS = {
    "sslda": _train_sslda,
    "tomotopy": _train_tomotopy,
    "lda": _train_lda,
    "gensim": _train_gensim,
    "scikit-learn": _train_scikit_learn,
}
