"""Import the optional libraries, or say how to install them."""

from importlib import import_module
from typing import Any


def import_extra(module: str, extra: str, advice: str = "") -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which could not be imported ({error}). "
            f'{advice}Install sslda\'s extra "{extra}": in a clone, pip install ".[{extra}]"'
        ) from error


def import_pyplot() -> Any:
    return import_extra("matplotlib.pyplot", "plot")
