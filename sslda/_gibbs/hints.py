"""Tell LLVM what it cannot know about short loops and random branches."""

from typing import Any

from llvmlite import ir
from numba import types

from sslda._gibbs.vector import intrinsic


@intrinsic
def short_loop(_: Any) -> Any:
    """Keep the enclosing loop from being unrolled, unless its length is a constant.

    Unrolling adds branches for the remainder, which cost more than a few rounds save.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=("convergent",))

    return types.void(), generate


@intrinsic
def either(_: Any, condition: Any, then: Any, otherwise: Any) -> Any:
    """Choose between two indices without a branch, which would be guessed wrong half the time."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.uint64(types.boolean, types.uint64, types.uint64), generate
