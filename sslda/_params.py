"""Checks of constructor parameters, and nested parameters of parts left at their default."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator


def check_integer(name: str, value: Any, lowest: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < lowest:
        raise ValueError(f"{name} must be a whole number of at least {lowest}, not {value!r}.")


def check_real(name: str, value: Any, lowest: float, highest: float) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and lowest <= value <= highest):
        raise ValueError(f"{name} must be a number from {lowest:g} to {highest:g}, not {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[str | bool]) -> None:
    if not isinstance(value, str | bool | np.bool_) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


def count_threads(n_jobs: Any) -> int:
    """Read `n_jobs` as scikit-learn does."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(
            f"n_jobs must be None, a number of threads, or -1 for all cores, not {n_jobs!r}."
        )
    return effective_n_jobs(n_jobs)


class EstimatorWithParts(BaseEstimator):
    """An estimator whose parts default to None, yet can be searched over like any other."""

    def _default_parts(self) -> dict[str, BaseEstimator]:
        """Return, by parameter name, what None stands for."""
        raise NotImplementedError

    def _forget_fit(self) -> None:
        """Start a fit afresh, so that one that fails leaves no mix of two models behind."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A part that is None is created when one of its own is set."""
        nested = {key: value for key, value in params.items() if "__" in key}
        super().set_params(**{key: value for key, value in params.items() if key not in nested})
        for name, part in self._default_parts().items():
            if getattr(self, name) is None and any(key.startswith(f"{name}__") for key in nested):
                setattr(self, name, part)
        return super().set_params(**nested)
