"""Between a model and JSON values with arrays. Only the classes in `SCHEMAS` are ever created."""

import math
from collections.abc import Callable, KeysView, Mapping, Set, ValuesView
from datetime import date, datetime
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from sslda._storage import version1
from sslda._storage.archive import PLAIN_KINDS
from sslda._storage.checks import Damaged, Unstorable, indices, inside, require
from sslda._storage.schema import FOREIGN_SCHEMAS, SCHEMAS, from_entry, is_storable, to_entry
from sslda.text import keyword_candidates, split_words

MAX_DEPTH = 50
#: The functions that our own vectorizers hold.
_KNOWN_FUNCTIONS = {
    "str.split": str.split,
    "split_words": split_words,
    "keyword_candidates": keyword_candidates,
}
#: For each older format version in turn, what makes an entry one of the next.
_UPGRADERS = [version1.upgrade]
FORMAT_VERSION = len(_UPGRADERS) + 1


class Packer:
    """Anything but None, a number, a string or a list becomes ``{tag: content}``."""

    def __init__(self, functions: Mapping[str, Callable[..., Any]]) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: dict[str, np.ndarray] = {}
        self._functions = functions
        # Holding each original keeps its id from going to another.
        self._packed: dict[int, tuple[Any, Any]] = {}

    def pack(self, value: Any, place: str, depth: int = 0) -> Any:
        """`place` says, for an error, where in the model the value is."""
        if value is None or type(value) in (bool, int, str):
            return value
        if id(value) not in self._packed:
            try:
                if depth > MAX_DEPTH:
                    raise Unstorable(f"it is nested more than {MAX_DEPTH} deep, or in itself.")
                self._packed[id(value)] = value, self._pack_new(value, place, depth + 1)
            except Unstorable as error:
                raise ValueError(f"{place:.200} cannot be saved: {error}") from None
        return self._packed[id(value)][1]

    def _pack_new(self, value: Any, place: str, depth: int) -> Any:
        def items(values: Any) -> list[Any]:
            return [self.pack(item, f"{place}[{n}]", depth) for n, item in enumerate(values)]

        if is_storable(value):
            return self._pack_estimator(value, place, depth)
        match value:
            case str():
                return str.__str__(value)
            case np.generic() if value.dtype.kind in "biuf":
                return {"scalar": [value.dtype.name, self.pack(value.item(), place, depth)]}
            case PurePath():
                return str(value)
            case int():
                return int(value)
            case float():
                return value if math.isfinite(value) else {"float": str(value)}
            case np.ndarray() if value.dtype.kind in PLAIN_KINDS:
                name = f"{len(self.arrays)}.npy"
                self.arrays[name] = np.asarray(value)
                return {"array": name}
            case np.ndarray() if value.dtype == object and value.ndim == 1:
                return {"labels": items(value)}
            case csr_array():
                return {"csr": items([value.data, value.indices, value.indptr, value.shape])}
            case list() | range() | KeysView() | ValuesView() | pd.Index() | pd.Series():
                return items(value)
            case tuple():
                return {"tuple": items(value)}
            case Set():
                tag = "frozenset" if isinstance(value, frozenset) else "set"
                return {tag: items(sorted(value, key=repr))}
            case Mapping():
                values = [self.pack(item, f"{place}[{k!r}]", depth) for k, item in value.items()]
                if all(type(key) is str for key in value):
                    return {"record": dict(zip(value, values, strict=True))}
                return {"dict": [items(value), values]}
            case np.random.RandomState() if value.get_state(False)["bit_generator"] == "MT19937":
                return {"random_state": items(value.get_state())}
            case np.datetime64():
                return {"datetime64": str(value)}
            case date():
                return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
        return self._pack_by_name(value)

    def _pack_estimator(self, estimator: Any, place: str, depth: int) -> Any:
        for name, step in estimator.steps if isinstance(estimator, Pipeline) else []:
            self.pack(step, f"{place}[{name!r}]", depth)  # so that an error names the step
        kind, sections = to_entry(estimator)
        entry: dict[str, Any] = {"kind": kind}
        for section, fields in sections.items():
            entry[section] = {
                key: self.pack(value, f"{place}.{key}", depth) for key, value in fields.items()
            }
        self.objects.append(entry)  # after its parts
        return {"object": len(self.objects) - 1}

    def _pack_by_name(self, value: Any) -> Any:
        for tag, known in ("function", self._functions), ("known", _KNOWN_FUNCTIONS):
            for name, function in known.items():
                if callable(value) and function == value:
                    return {tag: name}
        if isinstance(value, type | np.dtype) and np.dtype(value).kind in "biuf":
            return {"dtype": np.dtype(value).name}
        raise Unstorable(_why_not(value))


class Unpacker:
    """Undoes `Packer`."""

    def __init__(
        self, arrays: Mapping[str, np.ndarray], functions: Mapping[str, Callable[..., Any]]
    ) -> None:
        self._arrays, self._functions = arrays, functions
        self._objects: list[Any] = []
        self._absent_functions: list[str] = []

    def model(self, document: dict[str, Any]) -> Any:
        require(isinstance(document.get("objects"), list), "its list of objects is missing")
        for entry in document["objects"]:
            self._objects.append(self._object(entry, document["version"]))
        with inside("model"):
            model = self._unpack(document["model"], 0)
        require(isinstance(model, BaseEstimator), "it holds no estimator")
        if names := sorted(set(self._absent_functions)):
            wanted = ", ".join(f"{name!r:.80}: ..." for name in names)
            raise ValueError(
                f"The model needs functions that a file cannot hold. Open it with "
                f"sslda.load(path, functions={{{wanted}}})."
            )
        return model

    def _object(self, entry: Any, version: int) -> Any:
        kind = entry.get("kind") if isinstance(entry, dict) else None
        known = {*SCHEMAS, *(version1.OWN_KINDS if version == 1 else [])}
        if not isinstance(kind, str) or kind not in known:
            raise Damaged(f"it holds an object of the unknown kind {kind!r:.80}")
        with inside(kind):
            sections = {
                section: {key: self._field(key, value) for key, value in fields.items()}
                for section, fields in entry.items()
                if section != "kind"
            }
            for upgrade in _UPGRADERS[version - 1 :]:
                kind, sections = upgrade(kind, sections)
            # An older format also listed records among its objects.
            return from_entry(kind, sections) if kind in SCHEMAS else sections["state"]

    def _field(self, name: str, value: Any) -> Any:
        with inside(name[:80]):
            return self._unpack(value, 0)

    def _unpack(self, value: Any, depth: int) -> Any:
        require(depth <= 3 * MAX_DEPTH, "values are nested too deeply")
        if isinstance(value, list):
            return [item if type(item) is str else self._unpack(item, depth + 1) for item in value]
        if not isinstance(value, dict):
            return value
        ((tag, content),) = value.items()
        if tag == "record":
            return {key: self._unpack(item, depth + 1) for key, item in content.items()}
        content = self._unpack(content, depth + 1)
        match tag:
            case "object":
                require(0 <= content < len(self._objects), f"object {content} is missing")
                return self._objects[content]
            case "array":
                require(content in self._arrays, f"the array {content!r:.80} is missing")
                return self._arrays[content]
            case "function":
                if content not in self._functions:
                    self._absent_functions.append(str(content))
                return self._functions.get(content)
        require(tag in _MAKERS, f"the tag {tag!r:.80} is unknown")
        return _MAKERS[tag](content)


def _why_not(value: Any) -> str:
    name = type(value).__name__
    if hasattr(value, "best_estimator_"):
        return f"it is a {name}. Save its best_estimator_."
    if callable(value) and not hasattr(value, "get_params"):
        name = getattr(value, "__name__", name)
        return (
            f"it is the function {name}, and a file holds no code. Give it a name, here and in "
            'load, as in functions={"embed": embed}.'
        )
    if hasattr(value, "fit"):
        return (
            f"it is a {name}. A file holds sslda's estimators and scikit-learn's "
            f"{', '.join(FOREIGN_SCHEMAS)}, but no subclass. Use one of those, or joblib.dump."
        )
    return f"it is a {name}. Use numbers, strings, lists, dicts and arrays."


def _number_type(name: str) -> type:
    require(isinstance(name, str) and np.dtype(name).kind in "biuf", "a number's type is unknown")
    return np.dtype(name).type


def _csr(content: list[Any]) -> csr_array:
    data, columns, bounds, (n_rows, n_columns) = content
    require(data.ndim == 1 and data.dtype.kind in "biuf", "a sparse table holds no numbers")
    indices(n_columns, len(data))(columns, {})
    indices(len(data) + 1, n_rows + 1)(bounds, {})
    require(np.all(bounds[:-1] <= bounds[1:]), "the rows of a sparse table overlap")
    return csr_array((data, columns, bounds), (n_rows, n_columns))


def _random_state(content: list[Any]) -> np.random.RandomState:
    _, key, position, *_ = content
    require(0 <= position <= len(key) == 624, "a random state is out of range")  # NumPy trusts it
    generator = np.random.RandomState(0)
    generator.set_state(tuple(content))
    return generator


_MAKERS: dict[str, Callable[[Any], Any]] = {
    "csr": _csr,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "datetime64": np.datetime64,
    "dict": lambda content: dict(zip(*content, strict=True)),
    "dtype": _number_type,
    "float": float,
    "frozenset": frozenset,
    "known": _KNOWN_FUNCTIONS.__getitem__,
    "labels": lambda content: np.fromiter(content, object, len(content)),
    "random_state": _random_state,
    "scalar": lambda content: _number_type(content[0])(content[1]),
    "set": set,
    "tuple": tuple,
}
