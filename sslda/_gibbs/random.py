"""Counter-based random numbers: a draw depends on its key and counter, never on a thread."""

from typing import Any

import numpy as np
from numba import types

from sslda._gibbs.vector import FLOATS, I32, INTEGERS, LANES, intrinsic, spread, vector_type
from sslda._jit import lean

#: Added to a token's place, it gives the counter of the token's second random number.
SECOND = 2**31


@lean
def random_bits(key: np.uint64, counter: int) -> np.uint64:
    """Return 64 bits: output number `counter` of the SplitMix64 sequence that starts at `key`."""
    bits = key + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@intrinsic
def uniforms(_: Any, key: Any, first: Any) -> Any:
    """Return numbers in [0, 1), of 24 bits, that hash a key with consecutive 32-bit counters."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        key, first = arguments
        low, high = (builder.trunc(half, I32) for half in (key, builder.lshr(key, key.type(32))))
        bits = builder.add(spread(builder, builder.add(first, low)), INTEGERS(list(range(LANES))))
        # The shifts and factors are those of Wellons's triple32.
        for n, (shift, factor) in enumerate([(17, 0xED5AD4BB), (11, 0xAC4C1B51), (15, 0x31848BAB)]):
            bits = builder.xor(bits, builder.lshr(bits, INTEGERS([shift] * LANES)))
            bits = builder.mul(bits, INTEGERS([factor] * LANES))
            if n == 0:
                bits = builder.xor(bits, spread(builder, high))
        whole = builder.sitofp(builder.lshr(bits, INTEGERS([8] * LANES)), FLOATS)
        return builder.fmul(whole, FLOATS([2.0**-24] * LANES))

    return vector_type(types.uint64, types.uint32), generate
