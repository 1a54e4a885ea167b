"""The `sslda` command."""

import argparse
from collections.abc import Sequence

from sslda import __version__
from sslda._demo import run_demo

__all__ = ["main"]

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="sslda", description="Sort documents into a category tree."
    )
    parser.add_argument("--version", action="version", version=f"sslda {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    summary = "train on a built-in corpus, and show topics, accuracy and predictions"
    commands.add_parser("demo", help=summary, description=summary).set_defaults(run=run_demo)
    try:
        parser.parse_args(arguments).run()
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0
