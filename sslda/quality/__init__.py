"""Grading the quality of articles."""

from sslda.quality._blend import Blend
from sslda.quality._classifier import QualityForestClassifier, _DefaultForest
from sslda.quality._dimensions import QUALITY_DIMENSIONS
from sslda.quality._grades import order_of_categories, rank_grades
from sslda.quality._history import History, as_utc
from sslda.quality._indexes import QualityIndexes
from sslda.quality._markup.titles import ARTICLE, CATEGORY, TALK, normalize_title
from sslda.quality._markup.wikitext import read_wikitext
from sslda.quality._metadata import _COLUMNS, _GIVEN_INDEXES
from sslda.quality._out_of_bag import OutOfBag
from sslda.quality._table import as_texts, find_text

__all__ = ["QUALITY_DIMENSIONS", "QualityForestClassifier", "QualityIndexes"]
