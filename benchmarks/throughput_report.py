"""Turn the runs of throughput.py into a table, JSON and a plot."""

import json
from importlib.util import find_spec
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from corpora import print_header, print_row, span

Row = dict[str, Any]


def summarize(
    runs: dict[str, list[Row]], n_tokens: int, cycles_a_second: float, target: float | None
) -> list[Row]:
    """Give one row to each library. Lists hold a value for each repeat."""
    points = [point for own in runs.values() for run in own for point in run["curve"]]
    scores = [point["perplexity"] for point in points if point["perplexity"]]
    if scores and not target:
        target = 1.05 * min(scores)
    rates = {
        name: [n_tokens * run["curve"][-1]["sweeps"] / run["curve"][-1]["seconds"] for run in own]
        for name, own in runs.items()
    }
    return [
        {
            "library": name,
            "tokens_per_second": rates[name],
            "sslda_is_faster_by": (
                np.divide(rates["sslda"], rates[name]).tolist()
                if "sslda" in runs and name != "sslda"
                else []
            ),
            "cycles_per_token": cycles_a_second / np.median(rates[name]),
            "target_perplexity": target,
            "seconds_to_target": [seconds_to(target, run["curve"]) for run in own if target],
            "runs": own,
        }
        for name, own in runs.items()
    ]


def seconds_to(target: float, curve: list[Row]) -> float | None:
    """Interpolate between the scores on either side of the target. None means not reached."""
    if curve[0]["perplexity"] <= target:
        return curve[0]["seconds"]
    for before, after in pairwise(curve):
        if after["perplexity"] <= target:
            scores, seconds = ([after[key], before[key]] for key in ("perplexity", "seconds"))
            return float(np.interp(target, scores, seconds))
    return None


def print_table_head() -> None:
    print()
    print_header(
        *("K", "threads", "library", "seconds", "M tokens/s", "sslda is faster by", "cycles/token"),
        *("log p/token", "perplexity", "seconds to reach", "peak MB (bytes/token)"),
    )


def print_rows(rows: list[Row], n_tokens: int) -> None:
    for row in rows:
        runs, times = row["runs"], row["seconds_to_target"]
        likelihood, peak = (_mean(runs, key) for key in ("log_likelihood", "peak_bytes"))
        ends = [run["curve"][-1] for run in runs]
        score, setting = _mean(ends, "perplexity"), runs[0].get("setting")
        reached = "not reached" if None in times else span(times)
        print_row(
            [
                row["topics"],
                row["threads"],
                row["library"] + (f" ({setting})" if setting else ""),
                f"{_mean(ends, 'seconds'):.1f}",
                span(np.divide(row["tokens_per_second"], 1e6), digits=2),
                span(row["sslda_is_faster_by"]),
                f"{row['cycles_per_token']:,.0f}",
                "" if likelihood is None else f"{likelihood / n_tokens:.3f}",
                "" if score is None else f"{score:,.0f}",
                f"{row['target_perplexity']:,.0f}: {reached}" if times else "",
                "" if peak is None else f"{peak / 1e6:,.0f} ({peak / n_tokens:.1f})",
            ]
        )


def _mean(rows: list[Row], key: str) -> float | None:
    values = [row[key] for row in rows]
    return None if None in values else float(np.mean(values))


def write_files(report: Row, out: Path) -> None:
    Path(f"{out}.json").write_text(json.dumps(report, indent=1))
    print(f"\nWrote {out}.json")
    if find_spec("matplotlib") is None:
        print("Install matplotlib to get a plot too.")
        return
    _plot(report["rows"]).savefig(f"{out}.png", dpi=120)
    print(f"Wrote {out}.png")


def _plot(rows: list[Row]) -> Any:
    from matplotlib.figure import Figure

    groups = {key: list(own) for key, own in groupby(rows, itemgetter("topics", "threads"))}
    n_columns = 2 if rows[0]["target_perplexity"] else 1
    figure = Figure((5.5 * n_columns, 2.8 * len(groups)), layout="constrained")
    grid = figure.subplots(len(groups), n_columns, squeeze=False)
    names = list(dict.fromkeys(row["library"] for row in rows))
    for ((n_topics, threads), own), (bars, *curves) in zip(groups.items(), grid, strict=True):
        colours = [f"C{names.index(row['library'])}" for row in own]
        rates = [np.median(row["tokens_per_second"]) / 1e6 for row in own]
        drawn = bars.barh([row["library"] for row in own], rates, color=colours)
        bars.bar_label(drawn, fmt="%.3g", padding=3)
        bars.set(title=f"K = {n_topics}, threads = {threads}", xlabel="million tokens a second")
        bars.margins(x=0.12)
        bars.invert_yaxis()
        for axes in curves:
            for row, colour in zip(own, colours, strict=True):
                points = map(itemgetter("seconds", "perplexity"), row["runs"][0]["curve"])
                axes.plot(*zip(*points, strict=True), ".-", color=colour, label=row["library"])
            axes.axhline(own[0]["target_perplexity"], color="grey", linestyle=":", label="target")
            axes.set(xscale="log", xlabel="seconds", ylabel="held-out perplexity")
            axes.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return figure
