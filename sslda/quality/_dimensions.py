"""The indexes' names, and the quality dimension of each."""

from collections.abc import Mapping
from types import MappingProxyType

from sslda.quality._extended import BY_DIMENSION

#: Indexes 1 to 15 of the paper's Table 1, in its order.
PAPER_INDEXES = {
    "age_days": "timeliness",
    "length": "correctness",
    "sections": "readability",
    "subsections": "readability",
    "pictures_and_tables": "readability",
    "citations": "integrity",
    "redirects": "usability",
    "in_degree": "usability",
    "out_degree": "usability",
    "watchers": "usability",
    "languages": "usability",
    "edits_per_day": "correctness",
    "authors": "correctness",
    "recent_edits": "uniformity",
    "recent_authors": "uniformity",
}

QUALITY_DIMENSIONS: Mapping[str, str] = MappingProxyType(
    PAPER_INDEXES
    | {"topic_coverage": "integrity"}
    | {name: dimension for dimension, group in BY_DIMENSION.items() for name in group}
)


def dimension_of(column: str) -> str:
    """Return "other" for a column that is none of ours."""
    name = column.rpartition("__")[2]  # a ColumnTransformer puts its step's name in front
    if name.startswith("topic_coverage"):
        name = "topic_coverage"
    return QUALITY_DIMENSIONS.get(name, "other")
