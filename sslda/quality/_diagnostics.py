"""A fitted forest's out-of-bag figures and importances, as tables with names."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sslda._parallel import Threads
from sslda.quality._dimensions import dimension_of
from sslda.quality._out_of_bag import OutOfBag, has_bags, measure_out_of_bag

if TYPE_CHECKING:
    import pandas as pd


class ForestDiagnostics:
    """The part of `QualityForestClassifier` that reports on `estimator_`."""

    estimator_: Any
    index_names_: np.ndarray
    grades_: np.ndarray | None

    @property
    def oob_error_(self) -> float:
        return float(self._out_of_bag().errors[-1, 0])

    @property
    def oob_class_errors_(self) -> "pd.Series":
        return self.oob_error_curve_.iloc[-1, 1:].rename("oob_error")

    @property
    def oob_error_curve_(self) -> "pd.DataFrame":
        import pandas as pd

        errors = self._out_of_bag().errors
        classes = self.estimator_.classes_.tolist()
        order = classes if self.grades_ is None else self.grades_.tolist()
        places = [classes.index(name) for name in order if name in classes]
        return pd.DataFrame(
            errors[:, [0, *(place + 1 for place in places)]],
            index=pd.RangeIndex(1, len(errors) + 1, name="n_estimators"),
            columns=["overall", *(classes[place] for place in places)],
        )

    @property
    def oob_margins_(self) -> np.ndarray:
        margins = self._out_of_bag().margins
        by_row = np.full(len(self._is_labelled), np.nan)
        by_row[self._is_labelled] = margins
        return by_row

    @property
    def importances_(self) -> "pd.DataFrame":
        import pandas as pd

        losses = self._out_of_bag().column_losses
        gini = self.estimator_.feature_importances_
        columns = {"dimension": self._dimensions(), "gini": gini, "permutation": losses}
        return _best_first(pd.DataFrame(columns, index=self.index_names_))

    @property
    def dimension_importances_(self) -> "pd.DataFrame":
        table = self.importances_.groupby("dimension")[["gini"]].sum()
        return _best_first(table.assign(permutation=self._out_of_bag().group_losses))

    def _diagnose(
        self, table: np.ndarray, y: np.ndarray, is_labelled: np.ndarray, seed: int, threads: Threads
    ) -> None:
        """Measure now, so that the training rows need not be kept."""
        self._is_labelled = is_labelled
        self._measured = None
        if has_bags(self.estimator_):
            groups = np.unique(self._dimensions(), return_inverse=True)[1]
            self._measured = measure_out_of_bag(self.estimator_, table, y, groups, seed, threads)

    def _dimensions(self) -> list[str]:
        return list(map(dimension_of, self.index_names_))

    def _out_of_bag(self) -> OutOfBag:
        check_is_fitted(self)
        if self._measured is None:
            raise AttributeError(
                "Out-of-bag figures and importances need a RandomForestClassifier or an "
                "ExtraTreesClassifier with bootstrap=True. For another estimator, use "
                "cross-validation and sklearn.inspection.permutation_importance."
            )
        return self._measured


def _best_first(table: "pd.DataFrame") -> "pd.DataFrame":
    return table.sort_values("permutation", ascending=False, kind="stable")
