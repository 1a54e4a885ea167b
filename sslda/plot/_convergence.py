"""The log-likelihood, sweep by sweep."""

from typing import Any, Self

import numpy as np

from sslda.diagnostics import find_lda
from sslda.plot._canvas import add_legend, axes_or_new, tidy
from sslda.plot._lettering import Lettering

_NAMED_LINE = "sslda-named-line"


class ConvergenceDisplay:
    """A topic model's log-likelihood by sweep. It has converged where the curve is flat.

    Parameters
    ----------
    sweeps, log_likelihood : array-like of shape (n_evaluations,)
        A `SemiSupervisedLDA`'s `log_likelihood_iter_` and `log_likelihood_`.
    converged : bool, default=None
        Whether `tol` ended the fit. The legend says so, unless this is None.
    name : str, default=None
        The curve's name in the legend, for several fits on the same axes.

    Attributes
    ----------
    line_ : matplotlib Line2D
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sslda import SemiSupervisedLDA
    >>> lda = SemiSupervisedLDA(2, max_iter=30, tol=0).fit(["disk raid disk", "pawn rook pawn"])
    >>> ConvergenceDisplay.from_estimator(lda).line_.get_xdata().tolist()
    [1, 10, 20, 30]
    """

    def __init__(
        self,
        sweeps: Any,
        log_likelihood: Any,
        *,
        converged: bool | None = None,
        name: str | None = None,
    ) -> None:
        self.sweeps = sweeps
        self.log_likelihood = log_likelihood
        self.converged = converged
        self.name = name

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, name: str | None = None, ax: Any = None, **line_kw: Any
    ) -> Self:
        """Draw the trace of a fitted `SemiSupervisedLDA`, or of a model that holds one.

        `name` is as in the constructor, and the other arguments are those of `plot`.
        """
        lda = find_lda(estimator)
        trace = lda.log_likelihood_iter_, lda.log_likelihood_
        return cls(*trace, converged=lda.converged_, name=name).plot(ax, **line_kw)

    def plot(self, ax: Any = None, **line_kw: Any) -> Self:
        """Draw the curve, and return this display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            None makes a new figure.
        **line_kw
            Passed to `Axes.plot`.
        """
        if np.ndim(self.sweeps) != 1 or np.shape(self.sweeps) != np.shape(self.log_likelihood):
            raise ValueError("sweeps and log_likelihood must be lists of the same length.")
        self.ax_ = ax = axes_or_new(ax, 7, 3.6)
        self.figure_ = ax.figure
        ending = {None: None, True: "converged", False: "reached max_iter"}[self.converged]
        label = ", ".join(str(part) for part in (self.name, ending) if part is not None)
        defaults = {"marker": ".", "label": label, "gid": _NAMED_LINE if label else None}
        (self.line_,) = ax.plot(self.sweeps, self.log_likelihood, **defaults | line_kw)
        ax.set(xlabel="Sweep", ylabel="Log-likelihood")
        ax.locator_params(axis="x", integer=True)
        ax.ticklabel_format(axis="y", useOffset=False)
        tidy(ax, "y")

        named = ax.get_legend_handles_labels()[0]
        if lines := [line for line in ax.lines if line in named or line.get_gid() == _NAMED_LINE]:
            labels = [line.get_label() for line in lines]
            add_legend(ax, lines, labels, Lettering(labels), loc="lower right")
        return self
