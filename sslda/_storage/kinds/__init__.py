"""Every class that a file may hold. Together with the tags, this is the format."""

from sslda._storage.kinds import foreign, hierarchy, pages, quality, stored_forest, topics
from sslda.topics import split_words

MAX_DEPTH = 50

_KINDS = [
    kind
    for module in (topics, hierarchy, pages, quality, stored_forest, foreign)
    for kind in module.KINDS
]
BY_NAME = {kind.name: kind for kind in _KINDS}
BY_CLASS = {kind.cls: kind for kind in _KINDS}
FOREIGN_NAMES = [kind.name for kind in foreign.KINDS]
#: The functions that our own vectorizers hold.
KNOWN_FUNCTIONS = {"str.split": str.split, "split_words": split_words}
