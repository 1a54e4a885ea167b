"""What a new process pays for its first fit, with an empty cache of kernels and a full one."""

import os
import subprocess
import sys
import tempfile

import numpy as np
from corpora import print_header, print_row, span, timed

IMPORTS = "import numba, sklearn.base, sklearn.feature_extraction.text"
FIT = "import sslda; sslda.SemiSupervisedLDA({}, max_iter=10).fit(['disk raid', 'pawn rook'])"


def run(code: str, cache: str) -> None:
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


def main() -> None:
    print_header("K", "seconds to compile", "seconds beyond importing scikit-learn and Numba")
    for n_topics in 10, 1024:
        fit = FIT.format(n_topics)
        with tempfile.TemporaryDirectory() as cache:
            cold = timed(run, fit, cache)
            times = [[timed(run, code, cache) for code in (fit, IMPORTS)] for _ in range(5)]
        warm, bare = np.transpose(times)
        print_row([n_topics, f"{cold - np.median(warm):.1f}", span(warm - bare, digits=2)])


if __name__ == "__main__":
    main()
