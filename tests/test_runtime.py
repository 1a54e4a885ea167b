"""Repeatability, other CPUs, Numba's cache and Ctrl-C."""

import hashlib
import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from samples import PACKAGE, generated_counts, run_python, start_python
from sklearn.base import clone

from sslda import HierarchicalForestClassifier, SemiSupervisedLDA
from sslda._gibbs.schedule import SamplerConfig
from sslda._jit import _SHARED_SOURCES

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and permissions")
TINY_FIT = """
    from samples import D, S
    from sslda import SemiSupervisedLDA
    print(SemiSupervisedLDA(seed_words=S, random_state=0).fit(D).top_words(1))
"""
TINY_RESULT = "{'chess': ['pawn'], 'storage': ['disk']}"


def fingerprint(n_jobs=1):
    """Hash what every kernel computes, on a corpus large enough to be cut into blocks."""
    counts, theta = generated_counts(3000, 100, 6)
    assert SamplerConfig.for_corpus(counts.sum(), 3000, 19, 32).n_groups == 4
    labels = np.where(np.arange(3000) < 200, theta.argmax(axis=1), None)
    seeds = {0: [0, 1], 1: [1, 2]}
    lda = SemiSupervisedLDA(19, seed_words=seeds, max_iter=25, n_jobs=n_jobs, random_state=0)
    features = lda.fit_transform(counts, labels)
    forest = HierarchicalForestClassifier(5, n_jobs=n_jobs, random_state=0).fit(features, labels)
    wide = clone(lda).set_params(n_components=300, max_iter=3).fit(counts, labels)
    results = [lda.components_, features, lda.score(counts).hex(), wide.components_]
    results.append(forest.predict_proba(features))
    return hashlib.sha256(b"".join(np.asarray(part).tobytes() for part in results)).hexdigest()


@pytest.fixture(scope="module")
def expected():
    return fingerprint()


@pytest.mark.parametrize("n_jobs", [2, *(pytest.param(n, marks=pytest.mark.slow) for n in (3, -1))])
def test_threads_change_nothing(expected, n_jobs):
    assert fingerprint(n_jobs) == expected


@pytest.mark.slow
def test_concurrent_fits_do_not_disturb_each_other(expected):
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fingerprint, [1, 2])) == [expected] * 2


@pytest.mark.slow
def test_another_process_fits_the_same_model(expected):
    code = "from test_runtime import fingerprint; print(fingerprint(2))"
    assert run_python(code, PYTHONHASHSEED=123) == expected


@pytest.mark.slow
def test_a_generic_cpu_fits_the_same_model(expected, tmp_path):
    code = "from test_runtime import fingerprint; print(fingerprint())"
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": tmp_path}
    assert run_python(code, **generic, NUMBA_BOUNDSCHECK=1) == expected


@pytest.mark.slow
def test_global_random_state_is_untouched():
    before = np.random.get_state()  # noqa: NPY002
    fingerprint()
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


def test_another_seed_is_another_model():
    counts, _ = generated_counts(50, 30, 3)
    first, second = (SemiSupervisedLDA(random_state=seed).fit(counts) for seed in (0, 1))
    assert not np.array_equal(first.components_, second.components_)


@pytest.mark.slow
@posix_only
def test_it_compiles_in_memory_where_no_folder_is_writable(tmp_path):
    # A file in the place of each cache folder stops root too, as permissions would not.
    shutil.copytree(PACKAGE, tmp_path / "sslda", ignore=shutil.ignore_patterns("__pycache__"))
    for module in tmp_path.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    folders = {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    check = f"    import sslda; assert sslda.__file__.startswith({str(tmp_path)!r})"
    assert run_python(TINY_FIT + check, import_from=tmp_path, **folders) == TINY_RESULT
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.fixture
def call_kernel(tmp_path):
    """Return a function that calls a small kernel in a new process, and counts its cache hits."""
    (tmp_path / "helper.py").write_text("from sslda._jit import inlined\nstep = inlined(lambda: 1)")
    (tmp_path / "module.py").write_text(
        "from helper import step\nfrom sslda._jit import Kernel\n"
        "@Kernel\ndef advance(x):\n    return x + step()\n"
    )
    code = f"""
        import sys; sys.path.append({str(tmp_path)!r})
        from module import advance
        print(advance(1), sum(advance._compiled.stats.cache_hits.values()))
    """
    return lambda: run_python(code, NUMBA_CACHE_DIR=tmp_path / "cache")


@pytest.mark.slow
@pytest.mark.parametrize(("suffix", "kept"), [("nbi", 0), ("nbi", 0.5), ("nbc", 0.5)])
def test_a_truncated_cache_is_rebuilt(call_kernel, tmp_path, suffix, kept):
    assert call_kernel() == "2 0"
    (file,) = tmp_path.rglob(f"*.{suffix}")
    os.truncate(file, int(file.stat().st_size * kept))
    assert call_kernel() == "2 0"
    assert call_kernel() == "2 1"


@pytest.mark.slow
def test_an_edit_to_a_helper_is_noticed(call_kernel, tmp_path):
    assert call_kernel() == "2 0"
    helper = tmp_path / "helper.py"
    helper.write_text(helper.read_text().replace("1", "100"))
    assert call_kernel() == "101 0"


def test_the_shared_sources_in_the_cache_key_exist():
    assert all((PACKAGE / name).is_file() for name in _SHARED_SOURCES)


@pytest.mark.slow
@posix_only
def test_ctrl_c_stops_fits_that_would_run_for_hours():
    code = """
        import faulthandler, signal
        from samples import generated_counts
        from sslda import HierarchicalForestClassifier, SemiSupervisedLDA

        signal.signal(signal.SIGINT, signal.default_int_handler)
        counts, theta = generated_counts(4000, 1000, 5)
        X, y = counts.toarray(), theta.argmax(axis=1)
        models = [HierarchicalForestClassifier(10**5)]
        HierarchicalForestClassifier(1).fit(X, y)
        for n_topics in 250, 2000:
            models.append(SemiSupervisedLDA(n_topics, max_iter=10**6, tol=0, use_labels=False))
            SemiSupervisedLDA(n_topics, max_iter=1).fit(X[:1000])
        for model in models:
            for n_jobs in 1, 2:
                faulthandler.dump_traceback_later(60, exit=True)
                try:
                    print("fitting", flush=True)
                    model.set_params(n_jobs=n_jobs).fit(X, y)
                except KeyboardInterrupt:
                    print("stopped", flush=True)
    """
    with start_python(code) as process:
        try:
            for _ in range(6):
                assert process.stdout.readline() == "fitting\n", process.stderr.read()
                time.sleep(2)
                process.send_signal(signal.SIGINT)
                assert process.stdout.readline() == "stopped\n", process.stderr.read()
            assert process.wait() == 0  # so no thread has been left running
        finally:
            process.kill()
