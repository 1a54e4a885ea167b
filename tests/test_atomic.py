"""Writers that are killed, and writers that run at once."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from samples import D, start_python

from sslda import SemiSupervisedLDA, _atomic
from sslda._atomic import remove_abandoned, replacing

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and locks")


def write(path, content=b"new"):
    with replacing(path) as file:
        file.write(content)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_killed_writers_file_goes_with_the_next_write(name, tmp_path):
    path = tmp_path / "model"
    code = f"""
        import pathlib, time
        from sslda._atomic import replacing
        with replacing(pathlib.Path({str(path)!r})):
            print(flush=True)
            time.sleep(600)
    """
    with start_python(code) as process:
        try:
            assert process.stdout.readline() == "\n"
            write(path)
            assert len(list(tmp_path.glob(".*.part"))) == 1  # its writer lives
        finally:
            process.send_signal(getattr(signal, name))
    write(tmp_path / "other")
    assert sorted(os.listdir(tmp_path)) == ["model", "other"]


def test_a_fit_tidies_its_checkpoint_folder_of_nothing_else(tmp_path):
    for name in ".sslda-0123456789abcdef.part", ".sslda-notes.part":
        (tmp_path / name).touch()
    SemiSupervisedLDA(max_iter=1, checkpoint_dir=tmp_path).fit(D)
    assert os.listdir(tmp_path) == [".sslda-notes.part"]


def test_writers_of_one_path_do_not_harm_each_other(tmp_path):
    contents = [bytes([n]) * 1000 for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, [tmp_path / "model"] * 40, contents))
    (path,) = tmp_path.iterdir()
    assert path.read_bytes() in contents


def test_a_file_that_is_removed_before_it_is_locked(tmp_path, monkeypatch):
    def late_lock(*arguments):
        monkeypatch.undo()
        remove_abandoned(tmp_path)
        assert not os.listdir(tmp_path)

    monkeypatch.setattr(_atomic.fcntl, "flock", late_lock)
    write(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == b"new"
