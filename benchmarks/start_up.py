"""What a new process pays for its first fit, with an empty cache of kernels and a full one."""

import os
import subprocess
import sys
import tempfile

import numpy as np
from corpora import print_header, print_row, span, timed

IMPORTS = "import numba, sklearn.base, sklearn.feature_extraction.text"
# Sparse counts are not used below 2**15 tokens.
FITS = {
    "dense": "import sslda; sslda.SemiSupervisedLDA(max_iter=10).fit(['disk raid', 'pawn rook'])",
    "sparse": "import sslda; sslda.SemiSupervisedLDA(300, max_iter=1).fit([[2**14, 2**14]])",
}


def run(code: str, cache: str) -> None:
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


def main() -> None:
    print_header("counts", "seconds to compile", "seconds beyond importing scikit-learn and Numba")
    for name, fit in FITS.items():
        with tempfile.TemporaryDirectory() as cache:
            cold = timed(run, fit, cache)
            times = [[timed(run, code, cache) for code in (fit, IMPORTS)] for _ in range(5)]
        warm, bare = np.transpose(times)
        print_row([name, f"{cold - np.median(warm):.1f}", span(warm - bare, digits=2)])


if __name__ == "__main__":
    main()
