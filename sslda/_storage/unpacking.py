"""From JSON values and arrays to a model. Only the classes in `kinds` are ever created."""

from collections.abc import Callable, Mapping
from datetime import date, datetime
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator

from sslda._storage.kinds import BY_NAME, KNOWN_FUNCTIONS, MAX_DEPTH
from sslda._storage.rules import Damaged, indices, inside, require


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
            self._objects.append(self._object(entry))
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

    def _object(self, entry: Any) -> Any:
        name = entry.get("kind") if isinstance(entry, dict) else None
        if not isinstance(name, str) or name not in BY_NAME:
            raise Damaged(f"it holds an object of the unknown kind {name!r:.80}")
        with inside(name):
            pieces = {
                piece: {key: self._field(key, value) for key, value in values.items()}
                for piece, values in entry.items()
                if piece != "kind"
            }
            return BY_NAME[name].put_together(pieces)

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
    "known": KNOWN_FUNCTIONS.__getitem__,
    "labels": lambda content: np.fromiter(content, object, len(content)),
    "random_state": _random_state,
    "scalar": lambda content: _number_type(content[0])(content[1]),
    "set": set,
    "tuple": tuple,
}
