"""Topic models."""

from sslda.topics._coverage import TopicCoverage
from sslda.topics._input import (
    Corpus,
    Documents,
    InitialScores,
    Vocabulary,
    as_counts,
    is_ascii,
    read_new_counts,
    read_training_counts,
    read_y,
    terms_among,
    unfitted_vectorizer,
)
from sslda.topics._label_model import (
    Examples,
    LabelModel,
    TfIdf,
    fit_weights,
    infer_with,
    prune_relative,
)
from sslda.topics._lda import Problem, Result, SemiSupervisedLDA
from sslda.topics._neighbors import References
from sslda.topics._relevance import rank_words
from sslda.topics._seeds import Seed, SeedMatch, SeedMatcher, all_seeds, read_seeds, warn_of_seeds
from sslda.topics._self_training import PseudoLabeler, SelfTraining, sampling_rates

__all__ = ["SemiSupervisedLDA", "TopicCoverage"]
