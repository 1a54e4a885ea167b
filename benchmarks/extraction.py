"""Time QualityIndexes against mwparserfromhell's bare parse, and on broken markup."""

import mwparserfromhell
import numpy as np
from corpora import articles_file, parser_with_data, print_header, print_row, read_rows, span, timed

from sslda import QualityIndexes

UNCLOSED = "<div><ref>[[File:a.jpg|{{cite|x=[[b|"


def strip_code(articles: list[str]) -> None:
    for article in articles:
        mwparserfromhell.parse(article).strip_code()


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--articles", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    rows = read_rows(articles_file(options.data))[: options.articles]
    articles = [row["wikitext"] for row in rows]

    readers = {
        "mwparserfromhell": strip_code,
        "extended=False": QualityIndexes(False).transform,
        "default": QualityIndexes().transform,
        f"n_jobs={options.jobs}": QualityIndexes(n_jobs=options.jobs).transform,
    }
    runs = [[timed(read, articles) for read in readers.values()] for _ in range(options.runs)]
    times = np.transpose(runs)
    print(f"{len(articles)} articles, {sum(map(len, articles)) / 1e6:.0f} M characters\n")
    print_header("reader", "articles/s", "times mwparserfromhell's")
    for name, taken in zip(readers, times, strict=True):
        print_row([name, span(len(articles) / taken, 0), span(times[0] / taken, 1)])

    print()
    print_header("unclosed groups of tags, links and templates", "seconds")
    for n_groups in 700, 7_000, 70_000:
        taken = timed(QualityIndexes().transform, [UNCLOSED * n_groups])
        print_row([f"{n_groups:,}", f"{taken:.2f}"])


if __name__ == "__main__":
    main()
