"""Decision trees as flat arrays: their grower, their predictor and a forest of them."""

from sslda._trees.flat import LEAF, Trees, add_votes, from_sklearn, join, next_node
from sslda._trees.forest import CompactForest, is_plain
