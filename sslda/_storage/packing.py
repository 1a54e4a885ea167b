"""From a model to JSON values and arrays."""

import math
from collections.abc import Callable, KeysView, Mapping, Set, ValuesView
from datetime import date, datetime
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.pipeline import Pipeline

from sslda._storage.archive import PLAIN_KINDS
from sslda._storage.kind import Unstorable
from sslda._storage.kinds import BY_CLASS, FOREIGN_NAMES, KNOWN_FUNCTIONS, MAX_DEPTH
from sslda._storage.kinds.stored_forest import FORESTS, StoredForest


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

        if type(value) in FORESTS and hasattr(value, "estimators_"):
            value = StoredForest.of(value)
        if type(value) in BY_CLASS:
            return self._pack_object(value, place, depth)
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
                return {"dict": [items(value), values]}
            case np.random.RandomState() if value.get_state(False)["bit_generator"] == "MT19937":
                return {"random_state": items(value.get_state())}
            case np.datetime64():
                return {"datetime64": str(value)}
            case date():
                return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
        return self._pack_by_name(value)

    def _pack_object(self, value: Any, place: str, depth: int) -> Any:
        kind = BY_CLASS[type(value)]
        entry: dict[str, Any] = {"kind": kind.name}
        for name, step in value.steps if isinstance(value, Pipeline) else []:
            self.pack(step, f"{place}[{name!r}]", depth)  # so that an error names the step
        for piece, values in kind.take_apart(value).items():
            entry[piece] = {
                name: self.pack(item, f"{place}.{name}", depth) for name, item in values.items()
            }
        self.objects.append(entry)  # after its parts
        return {"object": len(self.objects) - 1}

    def _pack_by_name(self, value: Any) -> Any:
        for tag, known in ("function", self._functions), ("known", KNOWN_FUNCTIONS):
            for name, function in known.items():
                if callable(value) and function == value:
                    return {tag: name}
        if isinstance(value, type | np.dtype) and np.dtype(value).kind in "biuf":
            return {"dtype": np.dtype(value).name}
        raise Unstorable(_why_not(value))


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
            f"{', '.join(FOREIGN_NAMES)}, but no subclass. Use one of those, or joblib.dump."
        )
    return f"it is a {name}. Use numbers, strings, lists, dicts and arrays."
