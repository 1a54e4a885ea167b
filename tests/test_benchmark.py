"""The benchmark that users run on their own corpus. Nothing here depends on a speed."""

import gzip
import json
import subprocess
import sys

import numpy as np
import pytest
from samples import ROOT, D, generated_pages
from scipy.sparse import save_npz


@pytest.fixture(autouse=True)
def _benchmarks_on_path(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")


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


def test_every_form_of_a_corpus_gives_the_same_counts(tmp_path):
    from matrices import read_counts

    rows = "\n".join(json.dumps({"text": text}) for text in D)
    files = {
        "plain.txt": "\n".join(D).encode(),
        "windows.txt": "\r\n".join([*D, ""]).encode("utf-8-sig"),
        "wide.txt": "\r".join(D).encode("utf-16"),
        "rows.jsonl.gz": gzip.compress(rows.encode()),
        **{f"folder/{n}.txt": text.encode() for n, text in enumerate(D)},
    }
    (tmp_path / "folder").mkdir()
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents)
    expected = read_counts(tmp_path / "plain.txt", min_df=1)
    assert (expected.shape, expected.sum()) == ((4, 6), 12)
    save_npz(tmp_path / "counts.npz", expected)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_counts(path, min_df=1).toarray(), expected.toarray())


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [("a.txt", b"caf\xe9", "not UTF-8"), ("a.jsonl", b'{"body": "x"}', 'under "text"')],
)
def test_a_corpus_that_cannot_be_read_says_why(tmp_path, name, contents, message):
    from matrices import read_counts

    (tmp_path / name).write_bytes(contents)
    with pytest.raises(SystemExit, match=message):
        read_counts(tmp_path / name)


def test_the_time_to_a_perplexity_is_interpolated():
    from throughput_report import seconds_to

    curve = [{"seconds": 1, "perplexity": 300}, {"seconds": 3, "perplexity": 100}]
    assert [seconds_to(target, curve) for target in (400, 250, 100, 99)] == [1, 1.5, 3, None]
