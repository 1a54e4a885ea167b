"""The parts of a `PageClassifier`: their defaults, and how a user's own are taken in."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

from sslda._labels import Label
from sslda.hierarchy import HierarchicalForestClassifier
from sslda.pages._target import Categories
from sslda.text import TextCleaner
from sslda.topics import SemiSupervisedLDA

_FREE_TOPICS = 8
_MOST_WORDS = 30_000


class _DefaultLDA(SemiSupervisedLDA):
    """The part that a nested parameter creates. Its class tells it from a user's, in clones too."""

    method = "blend"


class _DefaultPaperLDA(_DefaultLDA):
    method = "paper"


def default_parts(method: str) -> dict[str, Any]:
    vectorizer = CountVectorizer(token_pattern=r"\S+")
    lda: _DefaultLDA
    if str(method) == "paper":  # set_params must take any value
        lda = _DefaultPaperLDA(
            vectorizer=vectorizer,
            share_free_topics=False,
            infer_labels=False,
            optimize_priors=False,
        )
    else:
        lda = _DefaultLDA(
            vectorizer=vectorizer.set_params(max_features=_MOST_WORDS),
            doc_topic_prior=0.1,
            topic_word_prior=0.05,
            max_iter=30,
        )
    return {"lda": lda, "forest": HierarchicalForestClassifier(), "cleaner": TextCleaner()}


def make_part(owner: Any, name: str, seed: int) -> Any:
    """Return an unfitted part, with the owner's settings wherever it has none of its own."""
    default, given = default_parts(owner.method)[name], getattr(owner, name)
    kind = SemiSupervisedLDA if name == "lda" else type(default)
    if given is not None and not isinstance(given, kind):
        is_model = name == "forest" and hasattr(given, "predict_proba")
        hint = f" Wrap it: {kind.__name__}(estimator=...)." if is_model else ""
        raise ValueError(f"{name} must be None or a {kind.__name__}, not {given!r:.80}.{hint}")
    if isinstance(given, _DefaultLDA) and given.method != owner.method:
        warnings.warn(
            f"lda keeps the defaults of method={given.method!r}, under which its parameters were "
            f"set. For those of {owner.method!r}, set method first, or in the same call or grid.",
            UserWarning,
            stacklevel=3,
        )
    part = clone(default if given is None else given)
    if name == "forest" and part.blend == "auto":
        part.blend = False  # the paper has no blend, and the default method has its own
    shared = {
        "seed_words": (None, owner.seed_words),
        "language": ("auto", owner.language),
        "min_confidence": (0.0, owner.min_confidence),
        "separator": ("/", owner.separator),
        "n_jobs": (None, owner.n_jobs),
        "random_state": (None, seed),
        "verbose": (0, owner.verbose),
    }
    for key, own in part.get_params(deep=False).items():
        if key not in shared:
            continue
        unset, value = shared[key]
        if own == unset:
            part.set_params(**{key: value})
        elif key in ("seed_words", "language", "min_confidence") and value != unset:
            _warn_if_ignored(name, key, own, value)
        elif key == "separator" and own not in (None, value):
            raise ValueError(
                f"{name} splits labels at {own!r}, but separator is {value!r}. "
                "Set separator on the PageClassifier, which passes it to its parts."
            )
    return part


def _warn_if_ignored(name: str, key: str, own: Any, value: Any) -> None:
    if repr(own) != repr(value):
        warnings.warn(
            f"{key} is ignored, because {name} has its own. Set only one of {key} and "
            f"{name}__{key}.",
            UserWarning,
            stacklevel=4,
        )


def with_seeds(
    lda: SemiSupervisedLDA,
    seeds: dict[Label, list[str]],
    categories: Categories,
    is_all_labelled: bool,
) -> SemiSupervisedLDA:
    """Give the LDA the cleaned seeds; and the default one, free topics for unlabelled pages."""
    if isinstance(lda, _DefaultLDA):
        wants_free_topics = lda.method == "blend" and not is_all_labelled
        lda = SemiSupervisedLDA(**lda.get_params(deep=False))
        if lda.n_components is None and wants_free_topics:
            tree = categories.tree
            leaves = categories.classes[~np.isin(tree.class_nodes, tree.parents)]
            n_names = len({str(label) for label in [*leaves.tolist(), *seeds]})
            lda.n_components = n_names * lda.topics_per_label + _FREE_TOPICS
    return lda.set_params(seed_words=seeds or None)
