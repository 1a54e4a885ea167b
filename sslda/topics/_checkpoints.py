"""Keep an unfinished fit in a file that only the same fit will find."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import joblib
import numpy as np

from sslda import __version__
from sslda._atomic import check_writable, replacing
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
    """The file of one fit, named after all that decides its result. `data` is part of that."""

    def __init__(self, lda: Any, training: Training, seed: int, data: Any) -> None:
        # A fit that is given no seed takes that of the checkpoint.
        given_seed = None if lda.random_state is None else seed
        stopping = int(lda.max_iter), int(lda.evaluate_every), float(lda.tol)
        known = lda.components_ if training.n_sweeps else None
        name = joblib.hash([__version__, _as_json(training), given_seed, stopping, known, data])
        self.path = Path(lda.checkpoint_dir).expanduser() / f"sslda-{name}.npz"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        check_writable(self.path)

    def write(self, training: Training, seed: int, *arrays: np.ndarray) -> None:
        with replacing(self.path) as file:
            np.savez(file, _as_json(training), seed, *arrays)

    def read(self, restore: Callable[..., _State]) -> tuple[Training, _State] | None:
        """Return the training, and what `restore` makes of the seed and arrays, if there is one."""
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                text, seed, *arrays = stored.values()
            training = Training(**json.loads(str(text)))
            training.trace = {int(sweep): value for sweep, value in training.trace.items()}
            return training, restore(int(seed), *arrays)
        except FileNotFoundError:
            return None
        except (BadZipFile, EOFError, TypeError, ValueError) as error:
            raise ValueError(
                f"The checkpoint {self.path} is damaged. Delete it, and the fit starts anew."
            ) from error

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def _as_json(training: Training) -> str:
    return json.dumps(asdict(training))
