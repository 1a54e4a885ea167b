"""How the objects of one class are taken apart, and put together again."""

from collections.abc import Mapping
from typing import Any

from sslda._storage.rules import Fields, Rule, array, check_fields, count, part, require

_INPUT: Fields = {
    "n_features_in_": count("features"),
    "feature_names_in_": array("labels", "features"),
}


class Unstorable(Exception):
    """Says why an object of a known kind cannot be stored."""


class Kind:
    """A private object: some attributes, which its owner's rule checks.

    `name` and the keys of `fields` are written to files, so a change needs a new format version.
    """

    def __init__(self, name: str, cls: type, fields: Fields, *more: Rule) -> None:
        self.name, self.cls, self.fields = name, cls, fields
        self.rule = part(cls, fields, *more)

    def take_apart(self, value: Any) -> dict[str, dict[str, Any]]:
        return {"state": {name: getattr(value, name) for name in self.fields}}

    def put_together(self, pieces: Mapping[str, dict[str, Any]]) -> Any:
        state = pieces["state"]
        self._check_names(state, {})
        if issubclass(self.cls, tuple):
            return self.cls(**state)
        value: Any = object.__new__(self.cls)
        vars(value).update(state)
        return value

    def _check_names(self, state: dict[str, Any], optional: Fields) -> None:
        missing = [name for name in self.fields if name not in state]
        require(not missing, f"{', '.join(missing)} is missing")
        unknown = state.keys() - self.fields.keys() - optional.keys()
        require(not unknown, f"{sorted(unknown)!s:.200} is unknown")


class EstimatorKind(Kind):
    """An estimator: its parameters, and if it has the last of `fields`, its fitted state."""

    def take_apart(self, value: Any) -> dict[str, dict[str, Any]]:
        pieces = {"params": self._params(value)}
        if self._is_fitted(value):
            pieces["state"] = self._state(value)
        # scikit-learn has no public way to read back what set_output was given.
        if output := getattr(value, "_sklearn_output_config", None):
            pieces["output"] = output
        return pieces

    def put_together(self, pieces: Mapping[str, dict[str, Any]]) -> Any:
        estimator = self._create(pieces["params"])
        if "state" in pieces:
            self._check_names(pieces["state"], _INPUT)
            self._restore(estimator, pieces["state"])
        if "output" in pieces:
            estimator.set_output(transform=pieces["output"]["transform"])
        return estimator

    def _params(self, estimator: Any) -> dict[str, Any]:
        return estimator.get_params(deep=False)

    def _create(self, params: dict[str, Any]) -> Any:
        return self.cls(**params)

    def _is_fitted(self, estimator: Any) -> bool:
        return all(hasattr(estimator, name) for name in list(self.fields)[-1:])

    def _state(self, estimator: Any) -> dict[str, Any]:
        names = [*(name for name in _INPUT if name in vars(estimator)), *self.fields]
        return {name: getattr(estimator, name) for name in names}

    def _restore(self, estimator: Any, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(estimator, name, value)
        sizes: dict[str, int] = {}
        check_fields(estimator, {name: _INPUT[name] for name in _INPUT if name in state}, sizes)
        self.rule(estimator, sizes)
