"""The benchmark that users run on their own corpus. Nothing here depends on a speed."""

import bz2
import gzip
import json
import os
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from samples import ROOT, D, generated_counts, generated_pages
from scipy.sparse import save_npz

from sslda import cli
from sslda.benchmark import _compare, _libraries, _machine, _report, compare_libraries
from sslda.benchmark._corpus import generate_counts, hold_out, read_counts
from sslda.benchmark._libraries import AUTO, BETA, LIBRARIES, RANDOM, Job, Library, Trainer
from sslda.datasets import read_pages

COUNTS, _ = generated_counts(80, 30, 3, n_words=40)
TRAIN, TEST = hold_out(COUNTS, 0.2)
METHODS = [(name, method) for name, library in LIBRARIES.items() for method in library.methods]


@pytest.fixture
def job(tmp_path):
    save_npz(tmp_path / "train.npz", TRAIN)
    save_npz(tmp_path / "test.npz", TEST)
    return Job("sslda", RANDOM, tmp_path, n_topics=3, threads=1, sweeps=20, max_seconds=np.inf)


@pytest.fixture
def in_process(monkeypatch):
    """Spare a test the new processes, and the measuring of the machine."""
    monkeypatch.setattr(_compare, "_run_apart", _libraries.run)
    monkeypatch.setattr(_machine, "describe", lambda: {"ghz": 1.0})


def curve_of(*points):
    curve = [dict(zip(["sweeps", "seconds", "perplexity"], p, strict=True)) for p in points]
    return {"curve": curve, "peak_bytes": None, "log_likelihood": None, "setting": ""}


# The whole


def run_throughput(*arguments):
    command = [sys.executable, ROOT / "benchmarks" / "throughput.py", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_one_command_prints_a_table_and_writes_json_and_a_plot(tmp_path):
    pages, _ = generated_pages(50)
    (tmp_path / "pages.txt").write_text("\n".join(pages))
    options = "--topics 4 --sweeps 6 --held-out 0.2 --libraries sslda scikit-learn"
    done = run_throughput(tmp_path / "pages.txt", *options.split(), "--out", tmp_path / "new/run")
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "new/run.json").read_text())
    assert [row["library"] for row in report["rows"]] == ["sslda", "scikit-learn"]
    for row in report["rows"]:
        assert f"| 4 | 1 | {row['library']} |" in done.stdout
        first, *_, last = row["runs"][0]["curve"]
        assert last["sweeps"] == 6
        assert 1 < last["perplexity"] < first["perplexity"]
    assert any(row["seconds_to_target"][0] for row in report["rows"])
    assert (tmp_path / "new/run.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_script_needs_no_guard_and_outlives_peers_that_crash(tmp_path):
    for name, code in ("lda", "import os; os._exit(3)"), ("topica", "raise OSError('no luck')"):
        (tmp_path / f"{name}.py").write_text(code)
        (tmp_path / f"{name}-1.dist-info").mkdir()
        (tmp_path / f"{name}-1.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (tmp_path / "script.py").write_text(
        "import sslda\n"
        "sslda.benchmark._compare.LIBRARIES['topica'].methods[1:] = []\n"
        "names = ['lda', 'topica', 'sslda']\n"
        "options = dict(libraries=names, init='random', generate=9000, sweeps=2)\n"
        "print(sslda.benchmark.compare_libraries(topics=3, **options).to_json())\n"
    )
    (tmp_path / "work").mkdir()
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"],
        cwd=tmp_path / "work",
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    table = pd.DataFrame(json.loads(done.stdout))
    assert table["library"].tolist() == ["sslda"]
    assert table["peak_mb"].notna().all() == (sys.platform == "linux")
    failed = "K = 3, threads = 1) failed, and is left out:"
    assert f"lda (Gibbs, {failed} its exit status was 3." in done.stderr
    assert f"topica (SparseLDA, {failed} OSError: no luck" in done.stderr
    assert list((tmp_path / "work").iterdir()) == []


@pytest.mark.slow
def test_the_command_prints_what_the_function_returns(in_process, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pages, _ = generated_pages(20)
    pd.DataFrame({"words": [*pages, "other"], "part": [*"a" * 80, "b"]}).to_csv("pages.csv")
    options = "--topics 2 4 --sweeps 3 --held-out 0.2 --libraries sslda scikit-learn"
    reading = "pages.csv --text words --where part=a"
    assert cli.main(["benchmark", *reading.split(), *options.split()]) == 0
    printed = [line.split(" | ") for line in capsys.readouterr().out.splitlines() if " | " in line]
    table = compare_libraries(
        pages, [2, 4], sweeps=3, held_out=0.2, libraries=["sslda", "scikit-learn"]
    )
    assert table["method"].tolist() == [AUTO, RANDOM, "online VB"] * 2
    assert table["tokens_per_second"].notna().tolist() == [False, True, True] * 2
    column = printed[0].index("perplexity")
    assert [line[column] for line in printed[1:]] == [f"{p:,.0f}" for p in table["perplexity"]]
    assert os.listdir() == ["pages.csv"]


def test_a_missing_peer_is_named_and_memory_needs_linux(in_process, monkeypatch, capsys):
    monkeypatch.setattr(_compare, "_version", {"sslda": "1"}.get)
    monkeypatch.setattr(_libraries, "restart_peak", lambda: None)
    options = {"libraries": ["sslda", "gensim"], "init": "random", "sweeps": 2, "held_out": 0}
    with pytest.warns(UserWarning, match="gensim is not installed"):
        table = compare_libraries(COUNTS, 3, **options)
    assert table.attrs["left_out"] == ["gensim is not installed, and is left out."]
    assert table[["peak_mb", "perplexity", "seconds_to_target"]].isna().all(axis=None)
    compare_libraries(COUNTS, 3, verbose=1, **options)
    output = capsys.readouterr().out
    assert all(words in output for words in ["gensim is not", "needs Linux", "without compiling"])
    with pytest.raises(ValueError, match=r"No library was measured\. gensim is not installed"):
        compare_libraries(COUNTS, libraries="gensim", verbose=1)


def test_on_a_budget_sslda_stops_at_the_best_of_the_peers(in_process, monkeypatch):
    unigrams = np.tile(TRAIN.sum(axis=0), (3, 1)) + BETA
    trainer = Trainer(lambda sweeps: None, lambda: unigrams, resumes=True)
    monkeypatch.setitem(LIBRARIES, "scikit-learn", Library("os", lambda *_: trainer, ["Gibbs"]))
    ticks = iter(range(10**6))
    monkeypatch.setattr(_libraries, "time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    names = ["sslda", "scikit-learn"]
    table = compare_libraries(COUNTS, 3, libraries=names, init="auto", budget=25, held_out=0.2)
    ours, theirs = table.to_dict("records")
    assert (theirs["seconds"], theirs["sweeps"] > 60) == (26, True)
    assert ours["perplexity"] <= ours["target_perplexity"] == theirs["perplexity"]
    assert ours["sweeps"] < 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"topics": [5, 0]}, "topics must be a whole number of at least 1, not 0"),
        ({"topics": 70_000}, "topics must be a number from 1 to 65535"),
        ({"threads": []}, "threads is empty"),
        ({"sweeps": [3]}, "sweeps must be a whole number"),
        ({"libraries": "mallet"}, "libraries must be 'sslda' or 'tomotopy'"),
        ({"init": "spectral"}, "init must be"),
        ({"held_out": 1}, "held_out must be a number from 0"),
        ({"budget": -1}, "budget must be a number from 0"),
        ({"budget": np.inf}, "budget must be a number from 0"),
        ({"held_out": 0, "budget": 30}, "held_out= must be above 0"),
        ({"data": D}, "No word but stop words is in 5 or more of the 4 documents"),
        ({"data": D, "min_df": 1}, "too small to split, with 4 documents and 12 tokens"),
        ({"data": [[1, -1]]}, "Negative values"),
    ],
)
def test_bad_options_say_why(options, message):
    with pytest.raises(ValueError, match=message):
        compare_libraries(**options)


def test_the_command_refuses_bad_options(tmp_path, monkeypatch, capsys):
    assert list(cli._LIBRARIES) == list(LIBRARIES)
    for options in "--topics 0", "--sweeps inf", "--held-out 1", "--libraries mallet":
        with pytest.raises(SystemExit, match="2"):
            cli.main(["benchmark", *options.split()])
        assert f"argument {options.split()[0]}" in capsys.readouterr().err
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pages.json").write_text('[{"text": "owl"}, {"text": "wren"}]')
    for options, message in {
        "--held-out 0 --perplexity 9": "--held-out must be above 0",
        "--text body": "need a DATA of text",
        "pages.json --where id=3": "has no row where id is '3'",
        "pages.json --out pages": "--out would overwrite the input",
        "absent.txt": "absent.txt",
    }.items():
        assert cli.main(["benchmark", *options.split()]) == 1
        assert message in capsys.readouterr().err


# The libraries


OUR_PRIORS = "doc_topic_prior_", "topic_word_prior_"
#: Where each library's class is looked up, and its names for alpha and beta.
MODELS = {
    "sslda": ("sslda.benchmark._libraries.SemiSupervisedLDA", *OUR_PRIORS),
    "tomotopy": ("tomotopy.LDAModel", "alpha", "eta"),
    "topica": ("topica.LDA", "alpha", "beta"),
    "lda": ("lda.LDA", "alpha", "eta"),
    "gensim": ("gensim.models.LdaModel", "alpha", "eta"),
    "scikit-learn": ("sklearn.decomposition.LatentDirichletAllocation", *OUR_PRIORS),
}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "method"), METHODS)
def test_every_library_learns_under_the_same_priors(job, name, method, monkeypatch):
    pytest.importorskip(LIBRARIES[name].module)
    is_online = method == "online VB"
    # The samplers run past the sweep at which they would start to learn their priors.
    job = replace(job, library=name, method=method, sweeps=20 if is_online else 300)
    # One topic has one posterior: the counts plus beta, in our order. Online VB only nears it.
    trainer = LIBRARIES[name].set_up(replace(job, n_topics=1), TRAIN)
    trainer.train(20)
    unigrams = TRAIN.sum(axis=0)[np.newaxis] + BETA
    found = trainer.topic_word() / trainer.topic_word().sum()
    np.testing.assert_allclose(found, unigrams / unigrams.sum(), rtol=0.2 if is_online else 1e-4)

    path, *priors = MODELS[name]
    new, models = resolve_name(path), []

    def watched(*arguments, **settings):
        models.append(new(*arguments, **settings))
        return models[-1]

    monkeypatch.setattr(path, watched)
    trainer = LIBRARIES[name].set_up(job, TRAIN)
    trainer.train(job.sweeps)
    for prior, expected in zip(priors, [0.1, 0.01], strict=True):
        np.testing.assert_allclose(getattr(models[0], prior), expected, rtol=1e-6)
    score = _libraries.perplexity(trainer.topic_word(), TEST)
    assert score < 0.9 * _libraries.perplexity(unigrams, TEST)
    if method in _libraries.SAMPLERS:
        ours = _libraries.new_sslda(3, 300, random_state=0).fit(TRAIN).log_likelihood_[-1]
        assert trainer.log_likelihood() == pytest.approx(ours, rel=0.03)


def test_topics_are_scored_as_the_estimator_scores_its_own():
    lda = _libraries.new_sslda(3, 5, random_state=0).fit(TRAIN)
    for topics in lda.components_, lda.topic_word_:
        assert _libraries.perplexity(topics, TEST) == pytest.approx(lda.perplexity(TEST), 1e-4)
    one_topic = _libraries.new_sslda(1, 1).fit(TRAIN).perplexity(TEST)
    assert _libraries.unigram_perplexity(TRAIN, TEST) == pytest.approx(one_topic)
    with pytest.raises(ValueError, match="every word a probability"):
        _libraries.perplexity(lda.components_ * np.nan, TEST)


@pytest.mark.parametrize("resumes", [True, False])
def test_only_training_is_timed_and_a_run_ends_just_past_its_limit(job, monkeypatch, resumes):
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)

    def spend(seconds):
        clock.now += seconds
        return np.ones((3, TRAIN.shape[1]))

    def set_up(*_):
        spend(100)
        return Trainer(spend, lambda: spend(100), resumes)

    monkeypatch.setattr(_libraries, "time", clock)
    monkeypatch.setitem(LIBRARIES, "peer", Library("os", set_up, ["Gibbs"]))
    job = replace(job, library="peer", method="Gibbs", sweeps=1000, max_seconds=30)
    curve = _libraries.run(job)["curve"]
    sweeps = [point["sweeps"] for point in curve]
    assert [point["seconds"] for point in curve] == sweeps
    assert (sweeps[:3], sweeps[-1]) == ([1, 2, 3], 32)
    assert all(after <= 1.5 * before + 1 for before, after in pairwise(sweeps))


def test_the_clock_is_read_from_a_chain_of_squares():
    assert _machine._square_again(np.uint64(3), 9) == pow(3, 2**9, 2**64)


# The figures


def test_the_time_to_a_perplexity_is_that_of_a_measured_score():
    curve = curve_of((1, 1, 300), (2, 3, 100))["curve"]
    assert [_report.seconds_to(target, curve) for target in (400, 250, 100, 99)] == [1, 3, 3, None]


def test_the_rate_is_the_random_starts_and_the_time_the_automatic_ones():
    runs = {
        ("sslda", AUTO): [curve_of((1, 2, 120), (2, 3, 80))] * 2,
        ("sslda", RANDOM): [curve_of((10, 1, 200), (50, 5, 100))] * 2,
        ("tomotopy", "Gibbs"): [curve_of((50, 20, 150))] * 2,
        ("topica", "CVB0"): [curve_of((5, 15, 110), (10, 30, end)) for end in (100, 90)],
    }

    def table(target=None, margin=None, unigram=500):
        rows = _report.summarize(runs, 1000, 1e9, target, margin, unigram)
        return pd.DataFrame([_report.medians(row | {"topics": 3, "threads": 1}, 1) for row in rows])

    expected = {
        "tokens_per_second": [np.nan, 10_000, 2500, 1000 / 3],
        "sslda_is_faster_by": [np.nan, np.nan, 4, np.nan],
        "target_perplexity": [100] * 4,
        "seconds_to_target": [3, 5, np.nan, 30],
        "sslda_is_sooner_by": [np.nan, np.nan, np.nan, 10],
    }
    np.testing.assert_allclose(table()[list(expected)].T, list(expected.values()))
    assert table(unigram=100)["sslda_is_sooner_by"].isna().all()
    assert table(margin=0.5)["seconds_to_target"].fillna(0).tolist() == [2, 5, 0, 15]
    assert table(target=200)["seconds_to_target"].tolist() == [2, 1, 20, 15]


# The corpus


@pytest.mark.slow
def test_every_form_of_a_corpus_gives_the_same_counts(tmp_path):
    rows = "\n".join(json.dumps({"text": text}) for text in D)
    files = {
        "plain.txt": "\n".join(D).encode(),
        "windows.txt": "\r\n".join([*D, ""]).encode("utf-8-sig"),
        "wide.txt": "\r".join(D).encode("utf-16"),
        "packed.txt.bz2": bz2.compress("\n".join(D).encode()),
        "long.txt.gz": gzip.compress(("\n" + " " * 4_000_000).join(D).encode(), 1),
        "commas": "\n".join(D).replace(" ", ",").encode(),
        "rows.jsonl.gz": gzip.compress(rows.encode()),
        "table.csv": "\n".join(["Body", *D]).encode(),
        **{f"folder/{n}.txt": text.encode() for n, text in enumerate(D)},
        **{f"site/{n}.html": f"<html><p>{text}".encode() for n, text in enumerate(D)},
    }
    for name, contents in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(contents)
    expected = read_counts(tmp_path / "plain.txt", min_df=1)
    assert (expected.shape, expected.sum()) == ((4, 6), 12)
    save_npz(tmp_path / "counts.npz", expected)
    in_memory = D, iter(D), pd.Series(D), read_pages(tmp_path / "site"), expected.toarray()
    for data in *tmp_path.iterdir(), *in_memory:
        np.testing.assert_array_equal(read_counts(data, min_df=1).toarray(), expected.toarray())


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.jsonl", b'{"words": "x"}', "text="),
        ("a.npz", b"owls", "no matrix from scipy"),
        ("a.pdf", b"%PDF-1.4", "binary file"),
    ],
)
def test_a_corpus_that_cannot_be_read_says_why(tmp_path, name, contents, message):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(ValueError, match=message):
        read_counts(tmp_path / name)


@pytest.mark.slow
def test_a_generated_corpus_has_about_the_tokens_asked_for_and_no_unused_word():
    train, test = hold_out(generate_counts(50_000), 0.1)
    assert train.sum() == pytest.approx(45_000, rel=0.15)
    assert train.shape[1] == test.shape[1]
    assert train.sum(axis=0).min() > 0
