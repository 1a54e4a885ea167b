"""What goes to standard error, in the command line's own terms."""

import re
import sys
from collections import deque
from collections.abc import Callable
from typing import Any

_FLAGS = {
    **{name: f"--{name}" for name in ("delimiter", "encoding", "grades", "id", "label", "labels")},
    **{name: f"--{name}" for name in ("language", "separator", "sheet", "text")},
    "format": "--input-format",
    "min_confidence": "--min-confidence",
    "n_components": "--n-components",
    "n_jobs": "--n-jobs",
    "n_words": "--n-words",
    "seed_words": "--seeds",
}
# A keyword argument, or a name that can be nothing else; never part of a user's path or URL.
_ARGUMENT = re.compile(r"(?<![^\s(])(?:([a-z_]+)=(?=(\S?))|([a-z]+_[a-z]+)\b)")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(message: str) -> None:
    """Names from users' files must not steer the terminal."""
    print(_CONTROLS.sub(lambda found: repr(found[0])[1:-1], message), file=sys.stderr, flush=True)


def warning_printer() -> Callable[..., None]:
    """Print each warning once. Python forgets what it has shown whenever its filters change."""
    recent: deque[str] = deque(maxlen=100)

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        if str(message) not in recent:
            recent.append(str(message))
            say(f"sslda: warning: {_with_flags(str(message))}")

    return show


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "The memory ran out. Train on fewer rows, or with fewer topics or trees."
    text = " ".join([str(error), *getattr(error, "__notes__", [])])
    is_expected = isinstance(error, ValueError | OSError | ImportError)
    return _with_flags(text) if is_expected else f"{type(error).__name__}: {text}"


def _with_flags(message: str) -> str:
    def as_flag(found: re.Match[str]) -> str:
        flag = _FLAGS.get(found[1] or found[3])
        has_value = found[2] not in (None, "", ".", ",", ";", ")")
        return found[0] if flag is None else flag + " " * has_value

    return _ARGUMENT.sub(as_flag, message)
