"""The record of `TextCleaner`: what it takes from libraries, which may change between releases."""

import warnings
from typing import Any

import Stemmer

from sslda._storage import checks as c
from sslda.text import TextCleaner


def write_cleaner(cleaner: TextCleaner) -> dict[str, Any]:
    return {
        "stop_list": cleaner._library_stop_words(),
        "stemmer_version": _stemmer_version() if cleaner.stem else None,
    }


def read_cleaner(cleaner: TextCleaner, stored: c.Record) -> None:
    words = stored.read("stop_list", c.list_of(c.instance(str)))
    if words != cleaner._library_stop_words():
        cleaner._saved_lists = {cleaner._stop_language(): words}
    version = stored.read("stemmer_version", c.optional(c.instance(str)))
    if version not in (None, _stemmer_version()):
        warnings.warn(
            f"The model was saved with the stemmers of PyStemmer {version:.20}, and those of "
            f"{_stemmer_version()} may stem a few words otherwise. For the same predictions, run: "
            f'pip install "PyStemmer=={version:.20}.*"',
            UserWarning,
            stacklevel=2,
        )


def _stemmer_version() -> str:
    return ".".join(Stemmer.version().split(".")[:2])
