"""The command as a process: pipes, signals and exit statuses."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from samples import PACKAGE, generated_pages, page_classifier

import sslda

PAGES, PATHS = generated_pages(5)
# Several batches, and more than a reader looks at to tell the format.
ROWS = "".join(json.dumps({"text": page}) + "\n" for page in PAGES * 600).encode()


@pytest.fixture
def midway(tmp_path):
    """Yield a `predict` that has answered its first row, while its input is still open."""
    sslda.save(page_classifier().fit(PAGES, PATHS), tmp_path / "model")
    command = [sys.executable, "-m", "sslda", "predict", str(tmp_path / "model"), "-", "-q"]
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


def test_results_stream_and_none_is_lost(midway):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(close_input, midway)
        assert len(midway.stdout.readall().splitlines()) == len(PAGES) * 600 - 1
    assert (midway.wait(), midway.stderr.read()) == (0, b"")


def test_a_reader_that_leaves_ends_it_quietly(midway):
    midway.stdout.close()
    close_input(midway)
    assert (midway.wait(), midway.stderr.read()) == (141, b"")


@pytest.mark.skipif(signal.getsignal(signal.SIGINT) is signal.SIG_IGN, reason="Ctrl-C is ignored")
def test_ctrl_c_ends_it_quietly(midway):
    midway.send_signal(signal.SIGINT)
    midway.stdout.readall()
    assert (midway.wait(), midway.stderr.read()) == (130, b"")
