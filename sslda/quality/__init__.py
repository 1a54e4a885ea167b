"""Grading the quality of articles."""

from sslda.quality._classifier import QualityForestClassifier
from sslda.quality._cohesion import DocumentFrequencies
from sslda.quality._content import ContentIndexes, ContentModels
from sslda.quality._grades import is_unassessed, order_of_categories, rank_grades
from sslda.quality._importance import OutOfBag
from sslda.quality._indexes import QUALITY_DIMENSIONS, QualityIndexes, as_texts, find_text
from sslda.quality._markup.mediawiki import ARTICLE, CATEGORY, TALK, normalize_title
from sslda.quality._markup.wikitext import read_wikitext
from sslda.quality._metadata import GIVEN_INDEXES, METADATA_COLUMNS, History, as_utc
from sslda.quality._ngrams import MAX_ORDER, NgramCounts, NgramModels
from sslda.quality._outliers import FluencyFences
from sslda.quality._voting import SoftVoting

__all__ = ["QUALITY_DIMENSIONS", "ContentIndexes", "QualityForestClassifier", "QualityIndexes"]
