"""Measure the machine, and a process's memory."""

import ctypes
import os
import platform
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import numpy as np


@numba.njit
def _square_again(value: np.uint64, times: int) -> np.uint64:
    for _ in range(times):
        value *= value
    return value


def clock_ghz() -> float:
    """Time a chain of multiplications, which take three cycles each on most current CPUs."""
    _square_again(np.uint64(3), 1)
    start = time.perf_counter()
    _square_again(np.uint64(3), 10**8)
    return 0.3 / (time.perf_counter() - start)


def describe() -> dict[str, Any]:
    cpu = platform.processor()
    with suppress(OSError, IndexError):
        cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    data = np.ones(2**25, np.int64)
    start = time.perf_counter()
    data.max()
    read_rate = data.nbytes / (time.perf_counter() - start) / 1e9
    return {
        "cpu": cpu,
        "cores": os.cpu_count(),
        "ghz": round(float(np.median([clock_ghz() for _ in range(5)])), 2),
        "read_gb_per_second": round(read_rate, 1),
        "python": platform.python_version(),
        "numba": numba.__version__,
    }


def restart_peak() -> int | None:
    """Forget the peak so far, and return the bytes now in use. It needs Linux."""
    with suppress(OSError, AttributeError):  # or freed memory would be reused uncounted
        ctypes.CDLL("libc.so.6").malloc_trim(0)
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return peak_bytes()


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def has_avx512() -> bool:
    with suppress(RuntimeError):  # LLVM cannot tell on every system
        return bool(llvmlite.binding.get_host_cpu_features().get("avx512f"))
    return False
