"""The command as a process: pipes, signals and exit statuses."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from samples import PACKAGE, generated_pages, page_classifier, run_python

import sslda

PAGES, PATHS = generated_pages(5)
# Several batches, and more than a reader looks at to tell the format.
ROWS = "".join(json.dumps({"text": page}) + "\n" for page in PAGES * 600).encode()


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model"
    sslda.save(page_classifier().fit(PAGES, PATHS), path)
    return path


@pytest.fixture
def midway(model_file):
    """Yield a `predict` that has answered its first row, while its input is still open."""
    command = [sys.executable, "-m", "sslda", "predict", str(model_file), "-", "-q"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    environment = os.environ | {"PYTHONPATH": str(PACKAGE.parent)}
    with (
        subprocess.Popen(command, env=environment, bufsize=0, **pipes) as process,
        ThreadPoolExecutor(2) as pool,
    ):
        try:
            process.feeding = pool.submit(process.stdin.write, ROWS)
            head = pool.submit(lambda: [process.stdout.readline() for _ in range(2)])
            assert head.result(timeout=300)[1].startswith(f"1,{PATHS[0]},".encode())
            yield process
        finally:
            process.kill()


def close_input(process):
    with suppress(BrokenPipeError):
        process.feeding.result()
    process.stdin.close()


@pytest.mark.parametrize(
    ("command", "option"), [("quality train", "--grades"), ("benchmark", "--topics"), ("", "demo")]
)
def test_help_imports_no_large_library(command, option):
    code = f"""
        import atexit, sys
        from sslda.cli import main
        atexit.register(lambda: print({{"numpy", "pandas", "sklearn"}} & set(sys.modules)))
        main("{command} --help".split())
    """
    output = run_python(code)
    assert option in output
    assert output.endswith("set()")


@pytest.mark.slow
def test_results_stream_and_none_is_lost(midway):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(close_input, midway)
        assert len(midway.stdout.readall().splitlines()) == len(PAGES) * 600 - 1
    assert (midway.wait(), midway.stderr.read()) == (0, b"")


@pytest.mark.slow
def test_a_reader_that_leaves_ends_it_quietly(midway):
    midway.stdout.close()
    close_input(midway)
    assert (midway.wait(), midway.stderr.read()) == (141, b"")


@pytest.mark.slow
@pytest.mark.skipif(signal.getsignal(signal.SIGINT) is signal.SIG_IGN, reason="Ctrl-C is ignored")
def test_ctrl_c_ends_it_quietly(midway):
    midway.send_signal(signal.SIGINT)
    midway.stdout.readall()
    assert (midway.wait(), midway.stderr.read()) == (130, b"")
