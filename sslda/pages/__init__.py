"""`PageClassifier` and its parts."""

from sslda.pages import _parts as parts
from sslda.pages._blended import StackedModel
from sslda.pages._classifier import PageClassifier
from sslda.pages._cues import CleanSeeds
from sslda.pages._evidence import Evidence
from sslda.pages._extra import ExtraFeatures
from sslda.pages._features import Features, WordSpace
from sslda.pages._paper import PaperModel
from sslda.pages._reading import PageReader
from sslda.pages._scorers import LinearScorers, Setting
from sslda.pages._stack import ForestOpinion
from sslda.pages._target import Categories

__all__ = ["PageClassifier"]
