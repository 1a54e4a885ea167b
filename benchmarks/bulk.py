"""The time and peak memory of `sslda predict`, as its input grows."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import psutil
from corpora import existing, pages_file, parser_with_data, print_header, print_row, read_pages

SSLDA = [sys.executable, "-m", "sslda"]


def predict(model: Path, data: Path) -> tuple[int, float, float]:
    """Return the rows written, the seconds, and the peak MB of the command and its workers."""
    start, peak, results = time.perf_counter(), 0, data.with_suffix(".csv")
    command = psutil.Popen([*SSLDA, "predict", model, data, "-q", "-o", results])
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [command, *command.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
        time.sleep(0.1)
    seconds = time.perf_counter() - start
    if command.returncode:
        raise SystemExit("sslda predict failed.")
    return len(results.read_text().splitlines()) - 1, seconds, peak / 1e6


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--pages", type=int, nargs="+", default=[10_000, 30_000, 100_000])
    options = parser.parse_args()
    pages, _ = read_pages(options.data, "webkb")
    with tempfile.TemporaryDirectory() as folder:
        model, data = Path(folder, "model"), Path(folder, "pages.jsonl")
        source = existing(pages_file(options.data, "webkb"))
        subprocess.run([*SSLDA, "train", source, "-o", model, "-q"], check=True)
        print_header("pages", "MB of input", "seconds", "peak MB")
        for n_pages in options.pages:
            with data.open("w") as file:
                # Each page gets a word of its own, so that a cache of words would show.
                for number, page in enumerate(islice(cycle(pages), n_pages)):
                    print(json.dumps({"html": f"{page} word{number}"}), file=file)
            n_rows, seconds, peak = predict(model, data)
            size = data.stat().st_size / 1e6
            print_row([f"{n_rows:,}", f"{size:.0f}", f"{seconds:.0f}", f"{peak:.0f}"])


if __name__ == "__main__":
    main()
