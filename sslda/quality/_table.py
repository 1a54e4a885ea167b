"""Split a table of indexes into its numbers and its text."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from sslda._labels import is_missing

_FIX = "Articles need make_pipeline(QualityIndexes(), QualityForestClassifier())."


def find_text(names: Iterable[Any]) -> Any:
    """Return the first column named "text", before which a ColumnTransformer may put its step."""
    return next((name for name in names if str(name).rpartition("__")[2] == "text"), None)


def read_table(model: BaseEstimator, X: Any, reset: bool) -> tuple[np.ndarray, list[str] | None]:
    """Return the numeric columns as float32, and the `text` column if there is one."""
    if isinstance(X, str | bytes):
        raise ValueError(f"X is a single string. {_FIX}")
    if not hasattr(X, "columns"):
        if not reset and find_text(getattr(model, "feature_names_in_", [])):
            raise ValueError(
                "This model was fitted on a DataFrame with a text column, and X is none. "
                "Pass the same columns; for one row, that is table.iloc[[row]]."
            )
        try:
            numbers = validate_data(
                model, X, reset=reset, dtype=np.float32, ensure_all_finite="allow-nan"
            )
        except ValueError as error:
            if "could not convert string" not in str(error):
                raise
            raise ValueError(
                f"X holds text, and a forest needs numbers. {_FIX} A ColumnTransformer between "
                'them needs set_output(transform="pandas").'
            ) from None
        return numbers, None

    validate_data(model, X, reset=reset, skip_check_array=True)
    text = find_text(X.columns)
    columns = [_as_numbers(X[name], name) for name in X.columns if name != text]
    numbers = np.column_stack(columns) if columns else np.empty((len(X), 0))
    numbers = check_array(
        numbers, dtype=np.float32, ensure_all_finite="allow-nan", ensure_min_features=0
    )
    return numbers, None if text is None else as_texts(X[text])


def _as_numbers(column: Any, name: Any) -> np.ndarray:
    values = np.asarray(column)
    try:
        if values.ndim != 1 or values.dtype.kind in "mMc":
            raise TypeError
        if values.dtype == object:
            values = np.array([np.nan if is_missing(value) else value for value in values])
        numbers = values.astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            f"Column {name!r} of X is not one column of numbers. Drop or convert it: only a "
            f"column named 'text' may hold text. {_FIX}"
        ) from None
    if (is_huge := np.abs(numbers) > np.finfo(np.float32).max).any():
        raise ValueError(
            f"Column {name!r} of X holds infinity or a huge value, in row {is_huge.argmax()}. "
            "Use NaN for what is unknown."
        )
    return numbers


def as_texts(column: Any) -> list[str]:
    # A CSV file gives an empty text back as NaN.
    texts = ["" if is_missing(text) else text for text in column]
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(
                f"Row {row} of the column 'text' is {text!r:.80}, not a string. "
                "If the column holds numbers, give it another name."
            )
    return texts
