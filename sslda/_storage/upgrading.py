"""Bring the document of an older file to the current format, one version at a time.

An upgrade changes the JSON values before they are unpacked, so its result is checked like any file.
"""

from collections.abc import Callable
from typing import Any

from sslda._storage.rules import inside

_LDAS = {"SemiSupervisedLDA", "DaskSemiSupervisedLDA", "CoverageLDA", "PageLDA", "PaperLDA"}


def _from_version_1(document: dict[str, Any]) -> None:
    """Its LDAs had no pseudo-labels and its forests no blend, and their parameters now say so."""
    for entry in document["objects"]:
        if entry["kind"] in _LDAS:
            params, state = {"infer_labels": False}, {"_label_model": None}
        elif entry["kind"] == "HierarchicalForestClassifier":
            params, state = {"blend": False}, {"_blend": None}
        else:
            continue
        entry["params"].update(params)
        if "state" in entry:
            entry["state"].update(state)


#: By version, what makes a document one of the next.
_UPGRADES: dict[int, Callable[[dict[str, Any]], None]] = {1: _from_version_1}
FORMAT_VERSION = max(_UPGRADES) + 1


def upgrade(document: dict[str, Any]) -> None:
    for version in range(document["version"], FORMAT_VERSION):
        with inside("its objects"):
            _UPGRADES[version](document)
