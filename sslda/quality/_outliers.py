"""Find the texts that are far less fluent than the training documents of the grade they get.

A forest reads an index only within the range of its training rows, so it gives scrambled text the
grade of its layout.
"""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np

# The quartiles of fewer rows are too unsteady, and those of texts from one template too close.
_MIN_VALUES, _MIN_MARGIN = 15, 0.2
# A proper article that is mostly names or tables has a fluency of about 0.
_HIGHEST = -0.15
_MIN_CHARACTERS = 300  # a sentence or two can be that low by chance


class FluencyFences(NamedTuple):
    """By grade, the lower fence (Tukey, 1977) of the training rows' fluency, or NaN."""

    column: int
    fences: np.ndarray

    @classmethod
    def fit(cls, table: np.ndarray, column: int, codes: np.ndarray) -> Self:
        fences = np.full(codes.max() + 1, np.nan)
        for code in range(len(fences)):
            values = np.unique(table[codes == code, column])  # copies count once
            low, high = np.quantile(values, [0.25, 0.75])
            if len(values) >= _MIN_VALUES and low > _HIGHEST:  # or such text belongs in the grade
                fences[code] = min(low - max(1.5 * (high - low), _MIN_MARGIN), _HIGHEST)
        return cls(column, fences)

    def warn(
        self, table: np.ndarray, texts: list[str], predicted: np.ndarray, row_names: Any
    ) -> None:
        is_long = np.array([len(text) >= _MIN_CHARACTERS for text in texts])
        rows = np.flatnonzero(is_long & (table[:, self.column] <= self.fences[predicted]))
        if names := np.asarray(row_names)[rows].tolist():
            warnings.warn(
                f"{len(names):,} of the texts are unlike the training documents of the grade that "
                "they get: far less fluent, as scrambled text is. Do not "
                f"trust the grades of the rows {names!r:.300}.",
                UserWarning,
                stacklevel=4,
            )
