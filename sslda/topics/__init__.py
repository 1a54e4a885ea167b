"""Topic models."""

from sslda.topics._checkpoints import Checkpoint
from sslda.topics._corpus import (
    read_new_counts,
    read_training_corpus,
    unfitted_vectorizer,
    vectorize,
)
from sslda.topics._counting import NO_PRUNING, document_range, fit_and_count, select_words
from sslda.topics._coverage import TopicCoverage
from sslda.topics._drift import drifted_labels, warn_of_drift
from sslda.topics._guidance import Guidance, Hints, Sample, SelfTraining, sampling_rates
from sslda.topics._input import as_counts, as_documents, materialize
from sslda.topics._label_model import TfIdf
from sslda.topics._lda import SemiSupervisedLDA
from sslda.topics._model import TopicModel
from sslda.topics._planning import (
    plan_rules,
    plan_self_training,
    plan_topics,
    plan_training,
    read_any_labels,
)
from sslda.topics._pseudo_labels import LabelModel, batches, infer_with
from sslda.topics._sampling import run_sweeps
from sslda.topics._seeds import Seed, SeedMatch, SeedMatcher, read_seeds
from sslda.topics._vectorizer import split_words

__all__ = ["SemiSupervisedLDA", "TopicCoverage"]
