"""Find the page that someone means by a file name or an address."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from sslda.datasets._files.cells import tidy

_SCHEME = re.compile(r"^(?:[a-z]+://)?(?:www\.)?", re.IGNORECASE)
_EXTENSION = re.compile(r"\.[a-z]\w{1,7}(?:\.(?:gz|bz2|xz|zst))?$", re.IGNORECASE)

_Parts = tuple[str, ...]


class PageFinder:
    def __init__(self, ids: Iterable[str]) -> None:
        self._ids = dict.fromkeys(ids)
        self._by_path: dict[_Parts, list[str]] = defaultdict(list)
        self._by_loose_path: dict[_Parts, list[str]] = defaultdict(list)
        self._by_ending: dict[_Parts, list[str]] = defaultdict(list)
        for page in self._ids:
            parts = _parts(page)
            self._by_path[parts].append(page)
            for spelling in _spellings(parts):
                self._by_loose_path[spelling].append(page)
                for start in range(1, len(spelling)) if "://" not in page else ():
                    self._by_ending[spelling[start:]].append(page)

    def find(self, name: str) -> tuple[int, list[str]]:
        """Return how loose the best match is, from 0 for the same string, and its pages."""
        matches = ((level, pages) for level, pages in enumerate(self._candidates(name)) if pages)
        return next(matches, (0, []))

    def _candidates(self, name: str) -> Iterator[list[str] | None]:
        yield [name] if name in self._ids else None
        parts = _parts(name)
        yield self._by_path.get(parts)
        loose = tuple(part.casefold() for part in parts)
        yield self._by_loose_path.get(loose)
        yield self._by_ending.get(loose)
        for start in range(1, len(loose)):  # the name begins above the folder that was read
            yield self._by_loose_path.get(loose[start:])


def _parts(name: str) -> _Parts:
    if "://" in name:
        name = unquote(name.partition("#")[0])
    path = _SCHEME.sub("", tidy(name).replace("\\", "/"))
    return tuple(part for part in path.split("/") if part not in ("", "."))


def _spellings(parts: _Parts) -> set[_Parts]:
    """Return the path in lower case, with its extension and without."""
    if not parts:
        return set()
    *folders, name = (part.casefold() for part in parts)
    return {(*folders, name), (*folders, _EXTENSION.sub("", name))}
