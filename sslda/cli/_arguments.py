"""The commands and their options."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sslda import __version__

Parser = argparse.ArgumentParser


def make_parser() -> Parser:
    parser = Parser(
        prog="sslda",
        description="Sort pages into a category tree, and grade their quality.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"sslda {__version__}")
    parser.set_defaults(is_quality=False)
    commands = _subcommands(parser)
    _page_settings(_train(commands, "learn categories from pages, with labels, seed words or both"))
    predict = _apply(commands, "predict", "write each page's category")
    predict.add_argument(
        "--explain", action="store_true", help="add the words that speak for the likeliest class"
    )
    for command in predict, _evaluate(commands, "compare predicted categories with labels"):
        command.add_argument(
            "--min-confidence",
            type=_number(float, 0, 1),
            metavar="P",
            help="stop a path at the deepest node with this probability",
        )
    _topics(commands)

    quality = _command(commands, "quality", "the same commands, for the grades of articles")
    quality.set_defaults(is_quality=True, min_confidence=None, explain=False)
    of_quality = _subcommands(quality)
    _grader_settings(_train(of_quality, "learn grades from articles, or from a table of numbers"))
    _apply(of_quality, "predict", "write each article's grade and score")
    _evaluate(of_quality, "compare predicted grades with true ones")
    _topics(of_quality)
    importances = _about_model(of_quality, "importances", "show which indexes decide the grades")
    importances.add_argument("--by", choices=["index", "dimension"], default="index")

    _command(commands, "demo", "train on a built-in corpus, and show topics and predictions")
    return parser


def _subcommands(parser: Parser) -> Any:
    return parser.add_subparsers(title="commands", required=True, metavar="COMMAND")


def _command(commands: Any, name: str, summary: str) -> Parser:
    # An abbreviation that works today could become ambiguous with the next option.
    command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    command.set_defaults(command=name)
    return command


def _train(commands: Any, summary: str) -> Parser:
    command = _command(commands, "train", summary)
    add = command.add_argument
    add("-o", "--output", required=True, type=Path, metavar="MODEL", help="the file to write")
    add(
        "--holdout",
        type=_number(float, 0.01, 0.9),
        metavar="SHARE",
        help="first train without this share of the labelled rows, and report the accuracy on them",
    )
    add("--n-estimators", type=_number(int, 1), metavar="N", help="the trees in a forest")
    add("--random-state", type=_number(int, 0, 2**32 - 1), default=0, metavar="N", help="default 0")
    _format(command)
    _data(command, has_labels=True)
    return command


def _page_settings(command: Parser) -> None:
    add = command.add_argument
    add("--seeds", type=Path, metavar="FILE", help="seed words by category, in JSON or a table")
    add("--n-components", type=_number(int, 1), metavar="K", help="the number of topics")
    add("--language", default="auto", help="such as en, de or zh; by default it is detected")
    add("--separator", default="/", help='between the layers of a label; "" for flat labels')


def _grader_settings(command: Parser) -> None:
    command.add_argument(
        "--grades",
        type=lambda names: [name.strip() for name in names.split(",")],
        metavar="WORST,...,BEST",
        help="their order, unless they are Wikipedia's or numbers",
    )


def _about_model(commands: Any, name: str, summary: str) -> Parser:
    command = _command(commands, name, summary)
    add = command.add_argument
    add("model", type=Path, metavar="MODEL", help="a file from train or from sslda.save")
    add("-o", "--output", type=Path, metavar="FILE", help="in place of standard output")
    _format(command)
    return command


def _apply(commands: Any, name: str, summary: str) -> Parser:
    command = _about_model(commands, name, summary)
    _data(command, has_labels=name == "evaluate")
    return command


def _evaluate(commands: Any, summary: str) -> Parser:
    command = _apply(commands, "evaluate", summary)
    command.add_argument("--per-label", action="store_true", help="write a row for each label")
    return command


def _topics(commands: Any) -> None:
    command = _about_model(commands, "topics", "show the topics; with DATA, their coherence too")
    add = command.add_argument
    add("--n-words", type=_number(int, 1), default=10, metavar="N", help="default 10")
    add(
        "--relevance",
        type=_number(float, 0, 1),
        default=0.5,
        metavar="WEIGHT",
        help="from 0 for a topic's most distinctive words to 1 for its commonest; default 0.5",
    )
    _data(command, has_labels=False, nargs="?")


def _format(command: Parser) -> None:
    command.add_argument(
        "--format", choices=["csv", "jsonl"], help="of the results; csv, unless FILE ends in .jsonl"
    )


def _data(command: Parser, has_labels: bool, nargs: str | None = None) -> None:
    command.add_argument(
        "data",
        nargs=nargs,
        metavar="DATA",
        help="a folder, a table, a WARC file or a wiki's export; - is standard input",
    )
    command.add_argument("--n-jobs", type=int, default=-1, metavar="N", help="default: all cores")
    command.add_argument("-q", "--quiet", action="store_true", help="report no progress")
    add = command.add_argument_group("reading DATA").add_argument
    add("--text", action="append", metavar="COLUMN", help="repeat it to join several")
    if has_labels:
        add("--label", action="append", metavar="COLUMN", help="repeat it for a column a layer")
        add("--labels", type=Path, metavar="FILE", help="a table of labels by file name, URL or id")
    else:
        command.set_defaults(label=False, labels=None)
    add("--id", metavar="COLUMN", help="the column that names the rows")
    add("--where", type=_condition, metavar="COLUMN=VALUE", help="use only these rows")
    add("--input-format", metavar="NAME", help="such as csv, jsonl or warc")
    add("--encoding", metavar="NAME", help="such as cp1252")
    add("--delimiter", type=lambda mark: mark.replace(r"\t", "\t"), metavar="MARK", help="in CSV")
    add("--sheet", metavar="NAME", help="of a workbook")


def _number(kind: type, lowest: float, highest: float | None = None) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        value = kind(text)
        if not (lowest <= value and (highest is None or value <= highest)):
            limit = "up" if highest is None else f"to {highest}"
            raise argparse.ArgumentTypeError(f"must be from {lowest} {limit}, not {text}")
        return value

    return number


def _condition(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not (column and equals):
        raise argparse.ArgumentTypeError(f"must be like split=train, not {text!r}")
    return column.strip(), value.strip()
