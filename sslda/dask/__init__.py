"""Fit topics on a Dask cluster, and apply fitted models to Dask collections."""

from sslda.dask._lda import DaskSemiSupervisedLDA
from sslda.dask._partitions import predict, transform

__all__ = ["DaskSemiSupervisedLDA", "predict", "transform"]
