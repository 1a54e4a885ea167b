"""Counter-based random numbers: a draw depends on its key and counter, never on a thread."""

import numpy as np

from sslda._jit import inlined


@inlined
def random_bits(key: np.uint64, counter: int) -> np.uint64:
    """Return 64 bits: output number `counter` of the SplitMix64 sequence that starts at `key`."""
    bits = key + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(key: np.uint64, counter: int) -> np.float32:
    """Return a number in [0, 1)."""
    return np.float32(np.int32(random_bits(key, counter) >> np.uint64(40))) * np.float32(2.0**-24)
