"""Train each LDA library on the same counts and priors, and score its topics by one method."""

import logging
import math
import pickle
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, csr_matrix, load_npz
from scipy.special import gammaln

from sslda._gibbs import Topics, log_likelihood_per_token
from sslda._parallel import Threads
from sslda.benchmark._machine import peak_bytes, restart_peak
from sslda.topics import SemiSupervisedLDA, as_counts

ALPHA, BETA = 0.1, 0.01
AUTO, RANDOM = "init=auto", "init=random"
# How the sweeps grow between scores. A library that cannot resume needs a new fit for each.
_RESUMED_GROWTH, _REFITTED_GROWTH = 1.2, 1.5
# A fit is aimed just past the time limit, as one that fell short would need another.
_OVERSHOOT = 1.05


@dataclass(frozen=True)
class Job:
    library: str
    method: str
    folder: Path  # holds train.npz and test.npz
    n_topics: int
    threads: int
    sweeps: int
    max_seconds: float
    environment: dict[str, str] = field(default_factory=dict)
    seed: int = 0
    is_scored: bool = True
    good_enough: float = 0  # a perplexity that ends the run
    scheme: str = "NONE"  # tomotopy's


class Trainer(NamedTuple):
    """A library's model, set up and ready to be timed."""

    #: Runs so many sweeps: more of them if it `resumes`, or else in a new fit.
    train: Callable[[int], object]
    topic_word: Callable[[], np.ndarray]
    resumes: bool
    log_likelihood: Callable[[], float | None] = lambda: None
    setting: str = ""


def run_saved_job(path: str) -> None:
    """Replace a pickled job with its result. Each job has a process of its own."""
    file = Path(path)
    file.write_bytes(pickle.dumps(run(pickle.loads(file.read_bytes()))))


def run(job: Job) -> dict[str, Any]:
    """Return a curve of sweeps, seconds and perplexity, the peak bytes, and the log-likelihood."""
    counts, test = (csr_array(load_npz(job.folder / f"{name}.npz")) for name in ("train", "test"))
    library = LIBRARIES[job.library]
    import_module(library.module)
    if job.library == "sslda":
        library.set_up(job, counts).train(1)  # compiles the kernels, or loads them
    bytes_before, peak = restart_peak(), None
    trainer = library.set_up(job, counts)

    is_online = trainer.resumes and job.method not in SAMPLERS
    sweeps = 1 if job.is_scored or is_online else job.sweeps
    curve: list[dict[str, Any]] = []
    done, seconds = 0, 0.0
    while True:
        if not trainer.resumes:
            done, seconds = 0, 0.0
        start = time.perf_counter()
        trainer.train(sweeps - done)
        done, seconds = sweeps, seconds + time.perf_counter() - start
        if bytes_before and not curve:  # before scoring takes any
            peak = peak_bytes() - bytes_before
        score = perplexity(trainer.topic_word(), test) if job.is_scored else None
        curve.append({"sweeps": sweeps, "seconds": seconds, "perplexity": score})
        if done == job.sweeps or seconds > job.max_seconds or (score and score <= job.good_enough):
            break
        growth = _RESUMED_GROWTH if trainer.resumes else _REFITTED_GROWTH
        growth = min(growth, _OVERSHOOT * job.max_seconds / seconds)
        sweeps = min(job.sweeps, math.ceil(growth * done))
    result = {"curve": curve, "peak_bytes": peak, "log_likelihood": trainer.log_likelihood()}
    return result | {"setting": trainer.setting}


def perplexity(topic_word: np.ndarray, counts: csr_array, alpha: float = ALPHA) -> float:
    """Score any library's topics, which need not be normalised, by document completion."""
    n_topics, n_words = topic_word.shape
    if n_words != counts.shape[1] or not np.all(np.isfinite(topic_word) & (topic_word > 0)):
        raise ValueError("Its topics do not give every word a probability.")
    word_topic = np.ascontiguousarray(topic_word.T, np.float64)
    no_masks = np.ones((1, n_topics), bool), np.zeros(n_words, np.uint32)
    is_known = np.ones(n_words, np.int64)
    topics = Topics(word_topic, word_topic.sum(axis=0), is_known, alpha, BETA, *no_masks)
    return float(np.exp(-log_likelihood_per_token(topics, as_counts(counts), Threads())))


def unigram_perplexity(train: csr_array, test: csr_array) -> float:
    """Score the words' frequencies alone, which topics that have learned nothing come close to."""
    totals = train.sum(axis=0) + BETA
    return float(np.exp(-np.average(np.log(totals / totals.sum()), weights=test.sum(axis=0))))


def new_sslda(n_topics: int, sweeps: int, init: str = "random", **settings: Any) -> Any:
    settings |= {"doc_topic_prior": ALPHA, "topic_word_prior": BETA}
    return SemiSupervisedLDA(n_topics, init=init, max_iter=sweeps, tol=0, **settings)


def _set_up_sslda(job: Job, counts: csr_array) -> Trainer:
    init = job.method.removeprefix("init=")
    model = new_sslda(job.n_topics, 1, init, n_jobs=job.threads, random_state=job.seed)
    return Trainer(
        lambda sweeps: model.set_params(max_iter=sweeps).fit(counts),
        lambda: model.components_,
        resumes=False,
        log_likelihood=lambda: float(model.log_likelihood_[-1]),
    )


def as_word_lists(counts: csr_array) -> Iterator[list[str]]:
    """Spell each word as its column's number."""
    words = np.arange(counts.shape[1]).astype(str).astype(object)
    for start, stop in pairwise(counts.indptr):
        yield words[np.repeat(counts.indices[start:stop], counts.data[start:stop])].tolist()


def _in_our_order(topic_word: Any, words: list[str]) -> np.ndarray:
    return np.asarray(topic_word)[:, np.argsort([int(word) for word in words])]


def new_tomotopy(counts: csr_array, n_topics: int, seed: int) -> Any:
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")
    model = tomotopy.LDAModel(k=n_topics, alpha=ALPHA, eta=BETA, seed=seed)
    model.optim_interval = 0
    for words in as_word_lists(counts):
        model.add_doc(words)
    return model


def tomotopy_topics(model: Any) -> np.ndarray:
    return _in_our_order([model.get_topic_word_dist(k) for k in range(model.k)], model.used_vocabs)


def _set_up_tomotopy(job: Job, counts: csr_array) -> Trainer:
    import tomotopy

    def log_likelihood() -> float:
        docs = np.repeat(np.arange(len(model.docs)), [len(doc) for doc in model.docs])
        words = np.concatenate([doc.words for doc in model.docs])
        topics = np.concatenate([doc.topics for doc in model.docs])
        ones = np.ones(len(docs))
        doc_topic = csr_array((ones, (docs, topics)), (counts.shape[0], job.n_topics))
        topic_word = csr_array((ones, (topics, words)), (job.n_topics, counts.shape[1]))
        return _log_urns(doc_topic, ALPHA) + _log_urns(topic_word, BETA)

    model = new_tomotopy(counts, job.n_topics, job.seed)
    train = partial(model.train, workers=job.threads, parallel=tomotopy.ParallelScheme[job.scheme])
    train(0)
    setting = f"{tomotopy.isa}, {job.scheme.lower()}"
    return Trainer(train, partial(tomotopy_topics, model), True, log_likelihood, setting)


def _log_urns(table: csr_array, prior: float) -> float:
    """Return one half of the joint log-likelihood that sslda and lda report."""
    mass = table.shape[1] * prior
    cells = (gammaln(table.data + prior) - gammaln(prior)).sum()
    return float(cells - (gammaln(table.sum(axis=1) + mass) - gammaln(mass)).sum())


def _set_up_topica(job: Job, counts: csr_array) -> Trainer:
    import topica

    corpus = topica.Corpus.from_documents(list(as_word_lists(counts)))
    model = topica.LDA(
        job.n_topics,
        alpha_sum=ALPHA * job.n_topics,
        beta=BETA,
        optimize_interval=0,
        sampler={"SparseLDA": "sparse", "WarpLDA": "warp", "CVB0": "cvb0"}[job.method],
        num_threads=job.threads,
        seed=job.seed,
    )
    # By default it would run 125 more sweeps to average over, and keep traces.
    fit = partial(model.fit, num_samples=1, sample_interval=0, keep_theta_draws=False)
    return Trainer(
        lambda sweeps: fit(corpus, iters=sweeps, check_every=0, progress=False),
        lambda: _in_our_order(model.topic_word, model.vocabulary),
        resumes=False,
        log_likelihood=lambda: model.log_likelihood() if job.method in SAMPLERS else None,
    )


def _set_up_lda(job: Job, counts: csr_array) -> Trainer:
    import lda

    def train(sweeps: int) -> None:
        """Run the loop of its `fit`, which cannot resume."""
        for _ in range(sweeps):
            rng.shuffle(uniforms)
            model._sample_topics(uniforms)

    logging.getLogger("lda").setLevel(logging.ERROR)
    model = lda.LDA(job.n_topics, alpha=ALPHA, eta=BETA, random_state=job.seed)
    rng, uniforms = np.random.RandomState(job.seed), model._rands.copy()
    model._initialize(counts)
    return Trainer(train, lambda: model.nzw_ + BETA, True, model.loglikelihood)


def _set_up_gensim(job: Job, counts: csr_array) -> Trainer:
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel, LdaMulticore

    def train(passes: int) -> None:
        for _ in range(passes):
            model.state.numdocs = 0  # or each pass would count as more documents, and smooth less
            model.update(corpus)

    logging.getLogger("gensim").setLevel(logging.ERROR)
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
    return Trainer(train, lambda: model.state.get_lambda(), resumes=True)


def new_scikit_learn(n_topics: int, n_docs: int, **settings: Any) -> Any:
    from sklearn.decomposition import LatentDirichletAllocation

    settings |= {"doc_topic_prior": ALPHA, "topic_word_prior": BETA}
    return LatentDirichletAllocation(n_topics, total_samples=n_docs, **settings)


def _set_up_scikit_learn(job: Job, counts: csr_array) -> Trainer:
    settings = {"batch_size": 1024, "n_jobs": job.threads, "random_state": job.seed}
    model = new_scikit_learn(job.n_topics, counts.shape[0], **settings)
    shuffled = _shuffled(counts, job.seed)
    new_scikit_learn(1, 1, **settings).partial_fit(shuffled[:1024])  # starts its processes
    return Trainer(
        lambda passes: [model.partial_fit(shuffled) for _ in range(passes)],
        lambda: model.components_,
        resumes=True,
    )


def _shuffled(counts: csr_array, seed: int) -> csr_array:
    """Online learning does worse on a corpus that is sorted by class."""
    return counts[np.random.default_rng(seed).permutation(counts.shape[0])]


class Library(NamedTuple):
    module: str
    set_up: Callable[[Job, csr_array], Trainer]
    methods: list[str]


#: By the name under which each is installed.
LIBRARIES = {
    "sslda": Library("sslda", _set_up_sslda, [AUTO, RANDOM]),
    "tomotopy": Library("tomotopy", _set_up_tomotopy, ["Gibbs"]),
    "topica": Library("topica", _set_up_topica, ["SparseLDA", "WarpLDA", "CVB0"]),
    "lda": Library("lda", _set_up_lda, ["Gibbs"]),
    "gensim": Library("gensim.models", _set_up_gensim, ["online VB"]),
    "scikit-learn": Library("sklearn.decomposition", _set_up_scikit_learn, ["online VB"]),
}
#: The methods whose whole time goes to sweeps that draw a topic for each token.
SAMPLERS = {RANDOM, "Gibbs", "SparseLDA", "WarpLDA"}
