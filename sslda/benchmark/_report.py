"""Turn runs into rows, and rows into a table, JSON and a plot."""

import json
from collections.abc import Iterable
from importlib.util import find_spec
from itertools import groupby
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sslda._atomic import check_writable, replacing
from sslda.benchmark._libraries import AUTO, RANDOM, SAMPLERS

Row = dict[str, Any]
#: The repeats of each library and method.
Runs = dict[tuple[str, str], list[Row]]

_MARGIN_WITHOUT_PEERS = 0.05
_HEADINGS = [
    *["K", "threads", "library", "method", "sweeps", "seconds", "M tokens/s", "sslda is faster by"],
    *["log p/token", "perplexity", "target", "seconds to target", "sslda is sooner by"],
    "peak MB (bytes/token)",
]


def summarize(
    runs: Runs,
    n_tokens: int,
    cycles_a_second: float,
    target: float | None,
    margin: float | None,
    unigram: float | None,
) -> list[Row]:
    """Give one row to each method. Lists hold a value for each repeat, None if it has none."""
    target = target or _choose_target(runs, margin)
    rates, times = {}, {}
    for key, own in runs.items():
        ends = [run["curve"][-1] for run in own if key[1] != AUTO]  # its start is no sweep
        rates[key] = [n_tokens * end["sweeps"] / end["seconds"] for end in ends]
        times[key] = [seconds_to(target, run["curve"]) for run in own] if target else []
    our_rates = rates.get(("sslda", RANDOM), [])
    our_times = times.get(("sslda", AUTO), times.get(("sslda", RANDOM), []))
    if _is_trivial(target, unigram):
        our_times = []
    return [
        {
            "library": key[0],
            "method": key[1],
            "tokens_per_second": rates[key],
            "sslda_is_faster_by": [] if key[0] == "sslda" else _ratios(our_rates, rates[key]),
            "cycles_per_token": cycles_a_second / np.median(rates[key]) if rates[key] else None,
            "target_perplexity": target,
            "seconds_to_target": times[key],
            "sslda_is_sooner_by": [] if key[0] == "sslda" else _ratios(times[key], our_times),
            "runs": own,
        }
        for key, own in runs.items()
    ]


def _is_trivial(target: float | None, unigram: float | None) -> bool:
    """Tell whether random topics might meet the target, which would flatter the quickest sweep."""
    return bool(target and unigram and target >= unigram)


def lowest_perplexity(run: Row) -> float:
    """Return 0 for a run that was not scored."""
    return min(point["perplexity"] or 0 for point in run["curve"])


def _choose_target(runs: Runs, margin: float | None) -> float | None:
    lowest = {key: list(map(lowest_perplexity, own)) for key, own in runs.items()}
    # What a peer reaches in every repeat, so that each repeat gives a ratio.
    peers = [max(own) for (library, _), own in lowest.items() if library != "sslda"]
    if peers and margin is None:
        return min(peers) or None
    factor = 1 + (_MARGIN_WITHOUT_PEERS if margin is None else margin)
    return factor * min(map(min, lowest.values()), default=0) or None


def seconds_to(target: float, curve: list[Row]) -> float | None:
    """Return the time of the first score that is good enough. Nothing is interpolated."""
    return next((point["seconds"] for point in curve if point["perplexity"] <= target), None)


def _ratios(tops: list[Any], bottoms: list[Any]) -> list[float | None]:
    return [a / b if a and b else None for a, b in zip(tops, bottoms, strict=False)]


def _columns(row: Row, n_tokens: int) -> dict[str, np.ndarray]:
    """Return each figure's repeats, with NaN for what is missing."""

    def of(rows: Iterable[Row], key: str) -> np.ndarray:
        return np.array([each[key] for each in rows], float)

    def listed(key: str) -> np.ndarray:
        return np.array(row[key] or [None], float)

    runs, ends = row["runs"], [run["curve"][-1] for run in row["runs"]]
    # A variational pass does more than a sweep, so that ratio would flatter sslda.
    is_alike = row["method"] in SAMPLERS
    return {
        "sweeps": of(ends, "sweeps"),
        "seconds": of(ends, "seconds"),
        "tokens_per_second": listed("tokens_per_second"),
        "sslda_is_faster_by": listed("sslda_is_faster_by") * (1 if is_alike else np.nan),
        "log_likelihood_per_token": of(runs, "log_likelihood") / n_tokens,
        "perplexity": of(ends, "perplexity"),
        "target_perplexity": of([row], "target_perplexity"),
        "seconds_to_target": listed("seconds_to_target"),
        "sslda_is_sooner_by": listed("sslda_is_sooner_by"),
        "peak_mb": of(runs, "peak_bytes") / 1e6,
    }


def medians(row: Row, n_tokens: int) -> Row:
    names = {key: row[key] for key in ("topics", "threads", "library", "method")}
    return names | {name: np.median(own) for name, own in _columns(row, n_tokens).items()}


def print_head(report: Row, left_out: list[str]) -> None:
    facts = (
        ", ".join(f"{key}: {value}" for key, value in part.items()) for part in report.values()
    )
    print(*facts, *left_out, "", sep="\n")
    print("|", " | ".join(_HEADINGS), "|")
    print("|---" * len(_HEADINGS) + "|", flush=True)


def print_row(row: Row, n_tokens: int) -> None:
    repeats, middle = _columns(row, n_tokens), medians(row, n_tokens)

    def cell(name: str, form: str, unit: float = 1, has_range: bool = False) -> str:
        text = "" if np.isnan(middle[name]) else f"{middle[name] / unit:{form}}"
        if text and has_range and len(own := repeats[name] / unit) > 1:
            text += f" ({own.min():{form}} to {own.max():{form}})"
        return text

    setting, peak = row["runs"][0]["setting"], cell("peak_mb", ",.0f")
    cells = [
        *(row["topics"], row["threads"], row["library"]),
        row["method"] + (f" ({setting})" if setting else ""),
        cell("sweeps", ",.0f"),
        cell("seconds", ".2f"),
        cell("tokens_per_second", ".2f", 1e6, has_range=True),
        cell("sslda_is_faster_by", ".1f", has_range=True),
        cell("log_likelihood_per_token", ".3f"),
        cell("perplexity", ",.0f"),
        target := cell("target_perplexity", ",.0f"),
        cell("seconds_to_target", ".2f", has_range=True) or (target and "not reached"),
        cell("sslda_is_sooner_by", ".1f", has_range=True),
        f"{peak} ({cell('peak_mb', '.1f', n_tokens / 1e6)})" if peak else "needs Linux",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_notes(rows: list[Row], unigram: float | None) -> None:
    if starts := [row["method"] for row in rows if row["library"] == "sslda"]:
        print("\nsslda's seconds are those of a whole fit, without compiling its kernels.")
        if any(row["sslda_is_faster_by"] for row in rows):
            print(f'"Faster by" compares tokens a second with {RANDOM}, among the samplers.')
        if any(row["sslda_is_sooner_by"] for row in rows):
            print(f'"Sooner by" compares the seconds to the target with {starts[0]}.')
    sampled = [row["runs"][0]["curve"][-1]["sweeps"] for row in rows if row["method"] in SAMPLERS]
    if len(set(sampled)) > 1:
        print("A rate over fewer sweeps is lower. With --held-out 0, all samplers run as many.")
    if any(_is_trivial(row["target_perplexity"], unigram) for row in rows):
        print("A target is no better than the unigram perplexity. Allow more sweeps or seconds.")


def check_files(out: Path, data: Any) -> None:
    """Refuse now what would otherwise fail, or destroy the corpus, after all the work."""
    out.parent.mkdir(parents=True, exist_ok=True)
    for path in Path(f"{out}.json"), Path(f"{out}.png"):
        target = check_writable(path)
        if isinstance(data, str | PathLike) and target == Path(data).resolve():
            raise ValueError(f"out= would overwrite the input {data}. Choose another name.")


def write_files(report: Row, out: Path, verbose: int) -> None:
    with replacing(Path(f"{out}.json")) as file:
        file.write(json.dumps(report, indent=1, default=float).encode())
    if can_plot := find_spec("matplotlib"):
        with replacing(Path(f"{out}.png")) as file:
            _plot(report["rows"]).savefig(file, format="png", dpi=120)
    if verbose:
        print(f"\nWrote {out}.json")
        print(f"Wrote {out}.png" if can_plot else "Install matplotlib to get a plot too.")


def _plot(rows: list[Row]) -> Any:
    from matplotlib.figure import Figure

    groups = {key: list(own) for key, own in groupby(rows, itemgetter("topics", "threads"))}
    n_columns = 2 if rows[0]["target_perplexity"] else 1
    figure = Figure((6.5 * n_columns, 3 * len(groups)), layout="constrained")
    grid = figure.subplots(len(groups), n_columns, squeeze=False)
    colours: dict[str, str] = {}
    for ((n_topics, threads), own), (bars, *curves) in zip(groups.items(), grid, strict=True):
        for row in own:
            label = f"{row['library']}, {row['method']}"
            colour = colours.setdefault(label, f"C{len(colours)}")
            if row["tokens_per_second"]:
                bar = bars.barh(label, np.median(row["tokens_per_second"]) / 1e6, color=colour)
                bars.bar_label(bar, fmt="%.3g", padding=3)
            for axes in curves:
                points = map(itemgetter("seconds", "perplexity"), row["runs"][0]["curve"])
                axes.plot(*zip(*points, strict=True), ".-", color=colour, label=label)
        bars.set(title=f"K = {n_topics}, threads = {threads}", xlabel="million tokens a second")
        bars.margins(x=0.12)
        bars.invert_yaxis()
        for axes in curves:
            axes.axhline(own[0]["target_perplexity"], color="grey", linestyle=":", label="target")
            axes.set(xscale="log", xlabel="seconds", ylabel="held-out perplexity")
            axes.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return figure
