"""The time and peak memory of `sslda predict`, as its input grows. It needs Linux."""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from corpora import existing, pages_file, parser_with_data, print_header, print_row, read_pages

SSLDA = [sys.executable, "-m", "sslda"]


def predict(model: Path, data: Path) -> tuple[int, float, float]:
    """Return the rows written, the seconds and the peak in MB."""
    start = time.perf_counter()
    with subprocess.Popen([*SSLDA, "predict", model, data, "-q"], stdout=subprocess.PIPE) as child:
        n_rows = sum(1 for _ in child.stdout) - 1
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit("sslda predict failed.")
    return n_rows, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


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
