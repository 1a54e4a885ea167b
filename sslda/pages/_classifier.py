"""The page classifier."""

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from sslda._labels import NONE, check_one_label_a_row, check_separator, read_labels
from sslda._validation import (
    check_choice,
    check_integer,
    check_real,
    clone_with_seed,
    count_threads,
)
from sslda.hierarchy import PathClassifier, frame_like
from sslda.pages._blended import OPTIONAL_EVIDENCE, StackedModel
from sslda.pages._cues import CleanSeeds, make_cues
from sslda.pages._explaining import labelling_order, strongest
from sslda.pages._paper import PaperModel
from sslda.pages._parts import default_parts, make_part, with_seeds
from sslda.pages._reading import Batch, PageReader
from sslda.pages._scorers import Setting
from sslda.pages._target import read_categories
from sslda.pages._topics import TopicReading
from sslda.text import CleanPage, read_pages
from sslda.topics import read_new_counts, read_seeds

if TYPE_CHECKING:
    import pandas as pd

_CELLS_PER_BATCH = 2**22


class PageClassifier(PathClassifier):
    """Sort pages into a tree of categories, from seed words, labels or both.

    It cleans the pages, and weighs the evidence of their words, of a `SemiSupervisedLDA`'s topics
    and of a `HierarchicalForestClassifier`. The weights are learned on held-out labelled pages,
    which also calibrates the probabilities. Unlabelled pages help, so pass them too.

    Parameters
    ----------
    seed_words : dict, default=None
        From a label to its words or phrases, as in ``{"Games/Chess": ["pawn", "gambit*"]}``.
        A category may have seeds and no labelled page.
    lda : SemiSupervisedLDA, default=None
        The topic model, which reads the cleaned text. Its own seeds win over `seed_words`.
    forest : HierarchicalForestClassifier, default=None
        The forest. Its own `min_confidence` wins over the one here, and ``blend="auto"`` is False.
    language : str, default="auto"
        The pages' language, as `sslda.text.TextCleaner` takes it.
    cleaner : TextCleaner, default=None
        For other stop words. Its own language wins over `language`.
    extra_features : transformer, default=None
        Any transformer from texts to a table of numbers, such as sentence embeddings. It is
        cloned, and fitted without `y` on the output of `sslda.text.html_to_text`.
    method : {"blend", "paper"}, default="blend"
        "paper" is the procedure of the reference: the top topic gives the lowest layer, and
        forests on the topics give those above. It is less accurate, and not calibrated. Its default
        LDA infers no labels.
    exclude : list of str, default=()
        Evidence for the blend to leave out: any of "words", "headings", "branches", "common",
        "themes", "names", "topics", "forest" and "mix". "bayes" is accepted and changes nothing.
    min_confidence : float, default=0.0
        `predict` stops at the deepest node of the best path that has this probability, and in
        layer 1 at the least. It can be changed after fitting.
    separator : str or None, default="/"
        What separates the levels of a label. None makes labels flat.
    n_jobs : int, default=None
        The number of threads, and of processes for cleaning; -1 is all cores. It never changes
        a result.
    random_state : int or RandomState, default=None
        An integer makes the fit repeatable.
    verbose : int, default=0
        Above 0, show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, and the keys of `seed_words` that stand above no other; sorted.
    nodes_ : ndarray of shape (n_nodes,)
        The classes and their ancestors, each after its parent.
    node_layers_ : ndarray of shape (n_nodes,)
        Each node's layer, counted from 1.
    evidence_weights_ : dict
        The blend's weight for each kind of evidence. It is empty for the paper's method.
    seed_report_ : DataFrame
        What became of each seed, as in `SemiSupervisedLDA`. A word that no training page holds is
        lost to the topics, but the blend still counts it in new pages.
    cleaner_ : TextCleaner
    lda_ : SemiSupervisedLDA
    forest_ : HierarchicalForestClassifier or None
        None if it had nothing to learn, as with seeds alone.
    extra_features_ : transformer or None

    References
    ----------
    Sayadi, Bui and Bui, "Multilayer classification of web pages using Random Forest and
    semi-supervised Latent Dirichlet Allocation", 2015.

    Examples
    --------
    >>> pages = ["<h1>RAID</h1> One disk failed", "Back up a disk", "Pawn takes rook", "A gambit"]
    >>> seeds = {"Computers/Storage": ["disk"], "Games/Chess": ["pawn", "gambit"]}
    >>> model = PageClassifier(seeds, random_state=0).fit(pages)
    >>> model.predict(["<p>Which RAID level?", "Rook endings"]).tolist()
    ['Computers/Storage', 'Games/Chess']
    """

    def __init__(
        self,
        seed_words: Mapping[Any, Any] | None = None,
        *,
        lda: Any = None,
        forest: Any = None,
        language: str = "auto",
        cleaner: Any = None,
        extra_features: Any = None,
        method: str = "blend",
        exclude: Collection[str] = (),
        min_confidence: float = 0.0,
        separator: str | None = "/",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.seed_words = seed_words
        self.lda = lda
        self.forest = forest
        self.language = language
        self.cleaner = cleaner
        self.extra_features = extra_features
        self.method = method
        self.exclude = exclude
        self.min_confidence = min_confidence
        self.separator = separator
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the pages, whichever of them have labels.

        Parameters
        ----------
        X : iterable of str or bytes, or a table of one column
            Pages in HTML or plain text.
        y : array-like of shape (n_samples,), default=None
            Paths or integers. "", None and NaN mark a page as unlabelled.
        """
        self._forget_fit()
        self._check_parameters()
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        cleaner = make_part(self, "cleaner", seed).fit(None)
        lda, forest = make_part(self, "lda", seed), make_part(self, "forest", seed)
        lda._check_parameters()
        forest._check_parameters(is_weighted=False)
        seeds = CleanSeeds(read_seeds(lda.seed_words), cleaner)
        pages = read_pages(X)
        categories, codes = read_categories(y, len(pages), list(seeds.by_label), self.separator)
        lda = with_seeds(lda, seeds.by_label, categories, bool(np.all(codes != NONE)))

        extra = None if self.extra_features is None else clone_with_seed(self.extra_features, seed)
        self._reader = PageReader(cleaner, seeds, extra)
        batch = self._reader.fit(pages, self.method == "blend", seed)
        seeds.check_any_match(batch.texts, has_labels=bool(np.any(codes != NONE)))
        self._model: StackedModel | PaperModel
        if self._reader.space is None:
            self._model = PaperModel(categories, lda)
        else:
            cues = make_cues(seeds, categories.tree, cleaner, self._reader.space)
            setting = Setting(categories, cues, frozenset(self.exclude), seed)
            self._model = StackedModel(setting, self._reader.space, lda, self.verbose)
        self._model.fit(batch, codes, forest)

        self.cleaner_, self.extra_features_ = cleaner, extra
        self.lda_, self.forest_ = lda, self._model.forest
        self.evidence_weights_ = self._model.weights
        self._keep_tree(categories.tree, categories.classes)
        return self

    def explain(self, X: Any, n_words: int = 10, n_topics: int = 3) -> "pd.DataFrame":
        """Return a row for each page: its likeliest class, and what speaks for it.

        The columns are `label`, `probability`, `topics` and `words`. The last two hold dicts,
        strongest first: the page's largest topics with their shares, and its words with what
        each adds to the class's score.
        """
        check_integer("n_words", n_words, 0)
        check_integer("n_topics", n_topics, 0)
        rows = []
        for batch, reading, chances in self._read_and_predict(X):
            for row, code in enumerate(chances.argmax(axis=1)):
                topics = strongest(self.lda_.topic_names_, reading.theta[row], n_topics)
                words = strongest(*self._model.word_scores(batch, row, reading, code), n_words)
                rows.append((self.classes_[code], chances[row, code], topics, words))
        return frame_like(rows, X, ["label", "probability", "topics", "words"])

    def rank_for_labelling(self, X: Any, y: Any = None) -> np.ndarray:
        """Return the positions in `X` of the unlabelled pages, those most worth labelling first.

        Pages with a label in `y` are left out. The order favours close calls and pages with many
        words, and takes turns among the likeliest classes. Pages without words, and copies of
        others, come last.
        """
        texts, chances = [], []
        for batch, _, of_batch in self._read_and_predict(X):
            texts += batch.texts
            chances.append(of_batch)
        codes = np.full(len(texts), NONE) if y is None else read_labels(y).codes
        check_one_label_a_row(len(texts), len(codes))
        return labelling_order(np.concatenate(chances), texts, codes != NONE)

    @property
    def seed_report_(self) -> "pd.DataFrame":
        check_is_fitted(self)
        return self._reader.seeds.as_given(self.lda_.seed_report_)

    def _check_parameters(self) -> None:
        check_choice("method", self.method, ["blend", "paper"])
        check_real("min_confidence", self.min_confidence, 0, 1)
        check_separator(self.separator)
        count_threads(self.n_jobs)
        if isinstance(self.exclude, str) or not isinstance(self.exclude, Collection):
            raise ValueError(f'exclude must be a list, as in ["names"], not {self.exclude!r}.')
        for name in self.exclude:
            check_choice("Each item of exclude", name, OPTIONAL_EVIDENCE)
        if self.method == "paper" and (len(self.exclude) or self.extra_features is not None):
            raise ValueError(
                'method="paper" reads only the topics. Leave exclude and extra_features unset.'
            )
        extra, methods = self.extra_features, ["get_params", "fit_transform", "transform"]
        if isinstance(extra, type):
            raise ValueError(f"extra_features is a class. Pass an instance: {extra.__name__}().")
        if extra is not None and not all(hasattr(extra, method) for method in methods):
            raise ValueError(
                f"extra_features must be a scikit-learn transformer, not {extra!r:.80}. "
                "Wrap a function in FunctionTransformer, and join several with make_union."
            )

    def _clean(self, pages: list[str | bytes]) -> list[CleanPage]:
        return self._reader._clean(pages)

    def _read_and_predict(self, X: Any) -> Iterator[tuple[Batch, TopicReading, np.ndarray]]:
        """Yield batches of pages, with their topics and their classes' probabilities."""
        check_is_fitted(self)
        size = max(1, _CELLS_PER_BATCH // max(len(self.nodes_), 1000))
        for batch in self._reader.batches(read_pages(X), size):
            reading = TopicReading.of(self.lda_, read_new_counts(self.lda_, batch.texts))
            yield batch, reading, self._model.probabilities(batch, reading)

    def _probabilities(self, X: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for _, _, chances in self._read_and_predict(X):
            yield np.minimum(chances @ self._tree.passes(), 1), chances

    def _min_confidence(self) -> float:
        return getattr(self.forest, "min_confidence", 0) or self.min_confidence

    def _default_parts(self) -> dict[str, BaseEstimator]:
        return default_parts(self.method)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = not (self.seed_words or getattr(self.lda, "seed_words", None))
        return tags
