"""The `sslda` command: its entry point and its options."""

import argparse
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from sslda import __version__
from sslda.cli._output import format_error, print_stderr, warning_printer

__all__ = ["main"]

Parser = argparse.ArgumentParser
# The last two are what a shell reports for SIGINT and SIGPIPE.
_FAILED, _INTERRUPTED, _BROKEN_PIPE = 1, 130, 141
_LIBRARIES = "sslda", "tomotopy", "topica", "lda", "gensim", "scikit-learn"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status.

    Parameters
    ----------
    arguments : list of str, default=None
        What follows the program's name. None takes it from `sys.argv`.
    """
    options = _make_parser().parse_args(arguments)
    try:
        with warnings.catch_warnings(action="always", category=UserWarning):
            warnings.showwarning = warning_printer()
            from sslda.cli._commands import COMMANDS  # here, so that --help is quick

            COMMANDS[options.command](options)
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_stdout()
        return _BROKEN_PIPE
    except Exception as error:
        print_stderr(f"sslda: error: {format_error(error)}")
        try:
            sys.stdout.flush()
        except OSError:
            _discard_stdout()
        return _FAILED
    return 0


def _discard_stdout() -> None:
    """Python would try to flush standard output again as it exits, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _make_parser() -> Parser:
    summary = "Sort pages into a category tree, and grade their quality."
    parser = Parser(prog="sslda", description=summary, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"sslda {__version__}")
    parser.set_defaults(is_quality=False, explain=False, multilabel=False, no_labels=False, keep=[])
    parser.set_defaults(min_confidence=None, reject_rate=None, label_delimiter=None)
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    _add_page_commands(commands)
    quality = _command(commands, "quality", "the same commands, for the grades of articles")
    quality.set_defaults(is_quality=True)
    _add_grade_commands(quality.add_subparsers(title="commands", required=True, metavar="COMMAND"))
    _benchmark(commands)
    _command(commands, "demo", "train on a built-in corpus, and show topics and predictions")
    return parser


def _add_page_commands(commands: Any) -> None:
    train = _train(commands, "learn categories from labels or seed words, or else plain topics")
    add = train.add_argument
    add("--seeds", type=Path, metavar="FILE", help="seed words: JSON, YAML, a list or a table")
    add(
        "--n-components",
        type=_number(int, 1),
        metavar="K",
        help="the number of topics; with no label and no seed, they are plain ones",
    )
    add("--no-labels", action="store_true", help="ignore the labels that DATA has")
    add("--class-weight", choices=["balanced"], help="let every class count the same")
    add("--weight", metavar="COLUMN", help="how much each labelled page counts")
    add("--language", default="auto", help="such as en, de or zh; by default it is detected")
    add("--separator", default="/", help='between the layers of a label; "" for flat labels')
    predict = _model_command(commands, "predict", "write each page's category")
    _add_data(predict, has_labels=False)
    predict.add_argument(
        "--explain", action="store_true", help="add the words that speak for the likeliest class"
    )
    _add_label_delimiter(predict, "between a page's labels in CSV; default ;")
    evaluate = _evaluate(commands, "compare predicted categories with labels")
    for command in predict, evaluate:
        command.add_argument(
            "--min-confidence",
            type=_number(float, 0, 1),
            metavar="P",
            help="stop a path at the deepest node with this probability",
        )
    for command in train, predict, evaluate:
        command.add_argument(
            "--reject-rate",
            type=_number(float, 0, 0.99),
            metavar="SHARE",
            help="give no label to pages less typical than all but this share of proper ones",
        )
    _topics(commands)
    transform = _model_command(commands, "transform", "write each document's shares of the topics")
    transform.set_defaults(no_labels=True)
    transform.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="copy this column of DATA, such as year or label; repeat it for several",
    )
    _add_data(transform, has_labels=True)
    for command in train, evaluate, transform:
        command.add_argument(
            "--multilabel", action="store_true", help="a page of DATA may have several labels"
        )
        _add_label_delimiter(command, "between the labels in a cell of DATA, such as ;")


def _add_label_delimiter(command: Parser, summary: str) -> None:
    command.add_argument("--label-delimiter", type=_mark, metavar="MARK", help=summary)


def _add_grade_commands(commands: Any) -> None:
    add = _train(commands, "learn grades from documents, or from a table of numbers").add_argument
    add(
        "--grades",
        type=lambda names: [name.strip() for name in names.split(",")],
        metavar="WORST,...,BEST",
        help="their order, unless they are Wikipedia's, numbers, or low, medium and high",
    )
    add(
        "--template",
        type=partial(_condition, example="citation_needed=Bron?"),
        action="append",
        default=[],
        metavar="KIND=NAME",
        help="a template of your wiki, such as grade=Etalage; repeat it for several",
    )
    add("--appendix", action="append", metavar="HEADING", help="likewise, such as Bronnen")
    predict = _model_command(commands, "predict", "write each article's grade and score")
    _add_data(predict, has_labels=False)
    predict.add_argument(
        "--explain",
        action="store_true",
        help="add the indexes that hold each grade down, and the keywords that the text lacks",
    )
    _evaluate(commands, "compare predicted grades with true ones")
    _topics(commands)
    importances = _model_command(commands, "importances", "show which indexes decide the grades")
    importances.add_argument("--by", choices=["index", "dimension"], default="index")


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
    _add_format(command)
    _add_data(command, has_labels=True)
    return command


def _evaluate(commands: Any, summary: str) -> Parser:
    command = _model_command(commands, "evaluate", summary)
    _add_data(command, has_labels=True)
    command.add_argument("--per-label", action="store_true", help="write a row for each label")
    return command


def _topics(commands: Any) -> None:
    command = _model_command(commands, "topics", "show the topics; with DATA, their coherence too")
    add = command.add_argument
    add("--n-words", type=_number(int, 1), default=10, metavar="N", help="default 10")
    add(
        "--relevance",
        type=_number(float, 0, 1),
        default=0.5,
        metavar="WEIGHT",
        help="from 0 for a topic's most distinctive words to 1 for its commonest; default 0.5",
    )
    _add_data(command, has_labels=False, nargs="?")


def _benchmark(commands: Any) -> None:
    summary = "time the LDA beside the other libraries that are installed"
    command = _command(commands, "benchmark", summary)
    command.add_argument(
        "data",
        nargs="?",
        metavar="DATA",
        help="what train reads, a file with a document a line, or counts in .npz; by default "
        "a corpus is generated",
    )
    # An option that is not given keeps the default of compare_libraries.
    add = partial(command.add_argument, default=argparse.SUPPRESS)
    count, real = partial(add, type=_count, metavar="N"), partial(add, type=_number(float, 0))
    count("--topics", nargs="+", metavar="K", help="default 50")
    count("--threads", nargs="+", help="default 1")
    add("--libraries", nargs="+", choices=_LIBRARIES, metavar="NAME", help=", ".join(_LIBRARIES))
    add("--init", choices=["both", "auto", "random"], help="the starts of sslda; default both")
    count("--sweeps", help="the most in a run; default 60")
    real(
        "--max-seconds",
        metavar="SECONDS",
        help="end a run at its next score after this; default 30, or 2 without DATA",
    )
    real("--budget", metavar="SECONDS", help="for each library, in place of those two limits")
    real("--perplexity", metavar="P", help="the target; by default the best that a peer reaches")
    real("--margin", metavar="SHARE", help="put the target so far above the lowest of any library")
    add(
        "--held-out",
        type=_number(float, 0, 0.99),
        metavar="SHARE",
        help="of the documents, to score on; default 0.05, and 0 for speed alone",
    )
    count("--repeats", help="default 1")
    count("--min-df", help="the fewest documents that a word must be in; default 5")
    count("--generate", help="the tokens to draw without DATA; default 1.2e6")
    add("--avx2", action="store_true", help="hold sslda and tomotopy to AVX2")
    add("--out", type=Path, metavar="NAME", help="write NAME.json, and with matplotlib NAME.png")
    _add_reading(command, has_labels=False)


def _command(commands: Any, name: str, summary: str) -> Parser:
    # An abbreviation that works today could become ambiguous with the next option.
    command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    command.set_defaults(command=name)
    return command


def _model_command(commands: Any, name: str, summary: str) -> Parser:
    command = _command(commands, name, summary)
    add = command.add_argument
    add("model", type=Path, metavar="MODEL", help="a file from train or from sslda.save")
    add("-o", "--output", type=Path, metavar="FILE", help="in place of standard output")
    _add_format(command)
    return command


def _add_format(command: Parser) -> None:
    command.add_argument(
        "--format", choices=["csv", "jsonl"], help="of the results; csv, unless FILE ends in .jsonl"
    )


def _add_data(command: Parser, has_labels: bool, nargs: str | None = None) -> None:
    command.add_argument(
        "data",
        nargs=nargs,
        metavar="DATA",
        help="a folder, a table, a WARC file or a wiki's export; - is standard input",
    )
    command.add_argument("--n-jobs", type=int, default=-1, metavar="N", help="default: all cores")
    command.add_argument("-q", "--quiet", action="store_true", help="report no progress")
    _add_reading(command, has_labels)


def _add_reading(command: Parser, has_labels: bool) -> None:
    add = command.add_argument_group("reading DATA").add_argument
    add("--text", action="append", metavar="COLUMN", help="repeat it to join several")
    if has_labels:
        add("--label", action="append", metavar="COLUMN", help="repeat it for a column a layer")
        add("--labels", type=Path, metavar="FILE", help="a table of labels by file name, URL or id")
    else:
        command.set_defaults(label=False, labels=None)
    add("--id", metavar="COLUMN", help="the column that names the rows")
    add("--where", type=_condition, metavar="COLUMN=VALUE", help="use only these rows")
    add("--input-format", metavar="NAME", help="such as csv, jsonl, fasttext, lines, warc or text")
    add("--encoding", metavar="NAME", help="such as cp1252")
    add("--delimiter", type=_mark, metavar="MARK", help="in CSV")
    add("--sheet", metavar="NAME", help="of a workbook")
    add(
        "--no-header",
        dest="header",
        action="store_const",
        const=False,
        help="the first row is data, and COLUMN is a number from 1",
    )
    add("--quote", choices=['"', "'", "none", "auto"], metavar="MARK", help="in CSV: \", ' or none")
    add(
        "--on-error",
        choices=["raise", "warn"],
        help="warn leaves an unreadable row blank and goes on; default raise",
    )


def _number(kind: type, lowest: float, highest: float | None = None) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        value = kind(text)
        if not (lowest <= value and (highest is None or value <= highest)):
            limit = "up" if highest is None else f"to {highest}"
            raise argparse.ArgumentTypeError(f"must be from {lowest} {limit}, not {text}")
        return value

    return number


def _count(text: str) -> int:
    """Read a whole number, which may be written as 2e6."""
    with suppress(ValueError, OverflowError):
        if (value := int(float(text))) >= 1:
            return value
    raise argparse.ArgumentTypeError(f"must be a number from 1 up, not {text}")


def _mark(text: str) -> str:
    return text.replace(r"\t", "\t").replace(r"\n", "\n")


def _condition(text: str, example: str = "split=train") -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not (column and equals):
        raise argparse.ArgumentTypeError(f"must be like {example}, not {text!r}")
    return column.strip(), value.strip()
