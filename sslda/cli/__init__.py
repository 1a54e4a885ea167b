"""The `sslda` command."""

import os
import sys
import warnings
from collections.abc import Sequence

from sslda.cli._arguments import make_parser
from sslda.cli._messages import describe, say, warning_printer

__all__ = ["main"]

# The last two are what a shell reports for SIGINT and SIGPIPE.
_FAILED, _INTERRUPTED, _READER_LEFT = 1, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    options = make_parser().parse_args(arguments)
    try:
        with warnings.catch_warnings(action="always", category=UserWarning):
            warnings.showwarning = warning_printer()
            from sslda.cli._commands import COMMANDS  # here, so that --help is quick

            COMMANDS[options.command](options)
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _abandon_output()
        return _READER_LEFT
    except Exception as error:
        say(f"sslda: error: {describe(error)}")
        try:
            sys.stdout.flush()
        except OSError:
            _abandon_output()
        return _FAILED
    return 0


def _abandon_output() -> None:
    """Python would try to flush standard output again as it exits, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
