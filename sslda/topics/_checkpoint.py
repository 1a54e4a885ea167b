"""Keep an unfinished fit in a file that only the same fit will find."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self, TypeVar
from zipfile import BadZipFile

import joblib
import numpy as np

from sslda import __version__
from sslda._atomic import check_writable, remove_abandoned, replacing
from sslda._gibbs import Training

_State = TypeVar("_State")


def check_folder(folder: Any) -> None:
    if folder is None:
        return
    if not isinstance(folder, str | os.PathLike) or folder == "":
        raise ValueError(f"checkpoint_dir must be the path of a folder, or None, not {folder!r}.")
    if Path(folder).expanduser().is_file():
        raise ValueError(f"checkpoint_dir is the file {folder}. Name a folder.")


class Checkpoint:
    """The file of one fit, removed when its `with` block succeeds. With no folder, it is a no-op.

    The file is named after the initial `training` and `identity`: all else that decides the result.
    """

    def __init__(
        self, folder: str | os.PathLike[str] | None, training: Training, identity: Callable[[], Any]
    ) -> None:
        self._path = None
        if folder is not None:
            name = joblib.hash([__version__, json.dumps(asdict(training)), identity()])
            self._path = Path(folder).expanduser() / f"sslda-{name}.npz"
            self._path.parent.mkdir(parents=True, exist_ok=True)
            remove_abandoned(check_writable(self._path).parent)  # this fit may never write

    def write(self, training: Training, state: Callable[[], tuple[Any, ...]]) -> None:
        """Store the training, and the seed and arrays that `state` returns."""
        if self._path is not None:
            seed, *arrays = state()
            with replacing(self._path) as file:
                np.savez(file, json.dumps(asdict(training)), seed, *arrays)

    def read(self, restore: Callable[..., _State]) -> tuple[Training, _State] | None:
        """Return the training, and what `restore` makes of the seed and arrays, if there is one."""
        if self._path is None:
            return None
        try:
            with self._path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                text, seed, *arrays = stored.values()
            training = Training(**json.loads(str(text)))
            training.trace = {int(sweep): value for sweep, value in training.trace.items()}
            return training, restore(int(seed), *arrays)
        except FileNotFoundError:
            return None
        except (BadZipFile, EOFError, TypeError, ValueError) as error:
            raise ValueError(
                f"The checkpoint {self._path} is damaged. Delete it, and the fit starts anew."
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *details: object) -> None:
        if self._path is not None and error_type is None:
            self._path.unlink(missing_ok=True)
