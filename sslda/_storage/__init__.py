"""Models as files of JSON and arrays."""

from sslda._storage.api import load, save

__all__ = ["load", "save"]
