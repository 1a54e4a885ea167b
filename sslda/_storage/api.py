"""`save` and `load`."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from sslda import __version__
from sslda._storage import version1
from sslda._storage.archive import read_archive, write_archive
from sslda._storage.checks import Damaged
from sslda._storage.values import FORMAT_VERSION, Packer, Unpacker

Functions = Mapping[str, Callable[..., Any]]


def save(model: Any, path: str | os.PathLike[str], *, functions: Functions | None = None) -> None:
    """Write a model to a file that every later release of sslda can open.

    The file holds only JSON and arrays. It replaces an existing one at once and whole, or not
    at all. The training documents' `doc_topic_` is not kept.

    Parameters
    ----------
    model : estimator
        Any of sslda's, or a Pipeline of them. A few of scikit-learn's may be among its parts,
        such as vectorizers and forests; the error for any other lists them.
    path : str or path
        By custom it ends in ".sslda".
    functions : dict, default=None
        Names for the functions that the model holds, such as an embedding. Only the names are
        written, so pass the same dict to `load`.

    Raises
    ------
    ValueError
        If a part cannot be stored. The message names it, and nothing is written.

    Examples
    --------
    >>> import tempfile, sslda
    >>> model = sslda.PageClassifier({"Chess": ["pawn"], "Storage": ["disk"]}, random_state=0)
    >>> model = model.fit(["Pawn takes rook", "One disk of the RAID failed"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sslda.save(model, f"{folder}/pages.sslda")
    ...     sslda.load(f"{folder}/pages.sslda").predict(["Rook endings"]).tolist()
    ['Chess']
    """
    if not isinstance(model, BaseEstimator):
        raise ValueError(f"model must be an estimator, not {model!r:.80}. Call save(model, path).")
    functions = _checked(functions)
    packer = Packer(functions)
    root = packer.pack(model, "model")
    document = {
        "format": "sslda",
        "version": FORMAT_VERSION,
        "written_by": __version__,
        "model": root,
        "objects": packer.objects,
    }
    try:  # better refused today than found broken next year
        Unpacker(packer.arrays, functions).model(document)
    except Damaged as error:
        raise ValueError(
            f"The model cannot be saved, as its parts do not fit together: {error}. "
            "If its fitted attributes were changed by hand, fit it again."
        ) from None
    write_archive(Path(path), document, packer.arrays)


def load(path: str | os.PathLike[str], *, functions: Functions | None = None) -> Any:
    """Open a model that `save` wrote, in this release or an earlier one.

    No code from the file is run, and its sizes and indices are checked.

    Parameters
    ----------
    path : str or path
        The file.
    functions : dict, default=None
        The functions that were named to `save`.

    Returns
    -------
    model : estimator

    Raises
    ------
    ValueError
        If the file is no model, is damaged, or has a newer format.
    """
    functions = _checked(functions)
    document: dict[str, Any] = {}
    try:
        document, arrays = read_archive(Path(path), lambda found: _check_version(found, path))
        return Unpacker(arrays, functions).model(document)
    except Damaged as error:
        if document.get("version") == 1:
            error.path = [version1.stored_name(field) for field in error.path]
        raise ValueError(
            f"{path} is damaged: {error}. Copy it again, or save the model anew."
        ) from None


def _checked(functions: Any) -> Functions:
    if functions is None:
        return {}
    if not isinstance(functions, Mapping) or not all(
        isinstance(name, str) and callable(function) for name, function in functions.items()
    ):
        raise ValueError(
            f'functions must map names to functions, as in {{"embed": embed}}, '
            f"not be {functions!r:.80}."
        )
    return functions


def _check_version(document: Any, path: Any) -> None:
    if not isinstance(document, dict) or document.get("format") != "sslda":
        raise ValueError(f"{path} is not an sslda model. Pass a file that sslda.save wrote.")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise Damaged(f"its format version is {version!r:.40}")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, from a newer sslda "
            f"({document.get('written_by')!r:.40}). This one, {__version__}, reads up to version "
            f"{FORMAT_VERSION}. Upgrade sslda."
        )
