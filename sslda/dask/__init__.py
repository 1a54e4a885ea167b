"""Fit topics on a Dask cluster, and apply fitted models to Dask collections."""

from sslda.dask._bulk import predict, transform
from sslda.dask._lda import DaskSemiSupervisedLDA

__all__ = ["DaskSemiSupervisedLDA", "predict", "transform"]
