"""What inferring labels does to mixtures, repeated chains, a larger K and the fit's time."""

import warnings
from pathlib import Path

import numpy as np
from accuracy import as_plain_text
from budgets import draws, read_task
from corpora import parser_with_data, print_header, print_row, read_pages, span, timed
from scipy.sparse import csr_array
from sklearn.pipeline import make_pipeline

from sslda import HierarchicalForestClassifier, SemiSupervisedLDA

#: Model-written.
SOTU_SEEDS = {
    "economy": ["economy", "jobs", "inflation"],
    "education": ["education", "schools", "teachers"],
    "energy": ["energy", "oil"],
    "health": ["health", "medicare", "insurance"],
    "tribes": ["indians", "tribes"],
    "war": ["war", "army", "military"],
}


def mixtures(_: Path) -> None:
    """Draw 100 tokens a document from LDA itself, and compare the named topics' shares."""
    print_header("alpha", "true topics", "seeded", "K", "error in doc_topic_", "in transform")
    for alpha, n_true, n_seeded, n_topics in [
        (0.1, 6, 6, 6),
        (0.5, 6, 6, 6),
        (1.0, 6, 6, 6),
        (0.3, 6, 6, 8),
        (0.3, 6, 3, 6),
        (0.1, 12, 2, 12),
    ]:
        errors = np.zeros((2, 2))
        for seed in range(3):
            rng = np.random.default_rng(seed)
            phi = rng.dirichlet(np.full(1000, 0.05), n_true)
            theta = rng.dirichlet(np.full(n_true, alpha), 2500)
            counts = csr_array(rng.multinomial(100, theta @ phi))
            telling = np.argsort(-phi * (phi / phi.sum(axis=0)) ** 4, axis=1)
            seeds = {topic: telling[topic, :3].tolist() for topic in range(n_seeded)}
            for is_guided in False, True:
                lda = SemiSupervisedLDA(n_topics, seed_words=seeds, infer_labels=is_guided)
                lda.set_params(random_state=seed).fit(counts[:2000])
                found = np.vstack([lda.doc_topic_, lda.transform(counts[2000:])])
                gaps = np.abs(found[:, :n_seeded] - theta[:, :n_seeded]).sum(axis=1)
                errors[int(is_guided)] += gaps[:2000].mean(), gaps[2000:].mean()
        ratios = errors[1] / errors[0]
        print_row([alpha, n_true, n_seeded, n_topics, *(f"{ratio:.2f}" for ratio in ratios)])


def chains(data: Path) -> None:
    """Give each seeded topic's largest share of sotu over its smallest, in five chains."""
    texts, _ = read_pages(data, "sotu")
    print_header("infer_labels", *SOTU_SEEDS)
    for is_guided in True, False:
        lda = SemiSupervisedLDA(12, seed_words=SOTU_SEEDS, infer_labels=is_guided)
        shares = [
            lda.set_params(random_state=seed).fit_transform(texts).mean(axis=0)[: len(SOTU_SEEDS)]
            for seed in range(5)
        ]
        print_row([is_guided, *(f"{r:.2f}" for r in np.max(shares, 0) / np.min(shares, 0))])


def larger_k(data: Path) -> None:
    """Give the pipeline's accuracy and perplexity, with no free topic and at four times the K."""
    print_header("task", "labels", "accuracy", "at 4 K", "perplexity", "at 4 K")
    for task in "20news", "agnews", "dmoz_pages_1", "dmoz_descriptions", "webkb":
        train, test = read_task(data, task)
        texts, test_texts = as_plain_text(task, train.pages), as_plain_text(task, test.pages)
        for budget in "20", "all":
            (draw,), figures = draws(data, task, train.paths, budget, 1), []
            for factor in 1, 4:
                lda = SemiSupervisedLDA(factor * len(set(train.paths)), n_jobs=-1, random_state=0)
                forest = HierarchicalForestClassifier(n_jobs=-1, random_state=0)
                model = make_pipeline(lda, forest).fit(texts, draw.y)
                accuracy = model.score(test_texts, test.paths)
                figures.append((f"{accuracy:.3f}", f"{lda.perplexity(test_texts):,.0f}"))
            print_row([task, budget, *np.transpose(figures).ravel()])


def cost(data: Path) -> None:
    """Time guided and unguided fits to raw text in turn, on one thread."""
    print_header("task", "labels", "fit", "fit_transform")
    for task, budget in [
        *[("20news", "seeds"), ("20news", "4"), ("20news", "all")],
        *[("agnews", "seeds"), ("dmoz_descriptions", "20"), ("dmoz_pages_2", "all")],
    ]:
        texts, paths = read_task(data, task)[0]
        (draw,), cells = draws(data, task, paths, budget, 1), []
        pair = [
            SemiSupervisedLDA(seed_words=draw.seeds, infer_labels=is_guided, random_state=0)
            for is_guided in (True, False)
        ]
        for method in "fit", "fit_transform":
            seconds = [
                [timed(getattr(lda, method), texts, draw.y) for lda in pair] for _ in range(4)
            ]
            cells.append(span(np.divide(*np.transpose(seconds[1:])), 2))  # the first compiles
        print_row([task, budget, *cells])


TABLES = {"mixtures": mixtures, "chains": chains, "larger_k": larger_k, "cost": cost}


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES), help=" ".join(TABLES))
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # of lost seeds, and of unguided topics that leave theirs
    for name in options.tables:
        TABLES[name](options.data)
        print()


if __name__ == "__main__":
    main()
