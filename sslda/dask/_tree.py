"""Add up values across workers in a binary tree, so that none hears from many at once."""

from collections.abc import Callable
from typing import Any


def merge(client: Any, add: Callable[..., Any], parts: list[Any]) -> Any:
    """Return a future of the sum of some futures."""
    while len(parts) > 1:
        parts = [client.submit(add, *pair, pure=False) for pair in _pairs(parts)]
    return parts[0]


def merge_others(
    client: Any, add: Callable[..., Any], parts: list[Any], workers: list[str]
) -> list[list[Any]]:
    """Return, for each worker, up to two futures that add up to all parts but its own.

    One is its neighbour's part. The other is the sum of all outside that pair, which the pair's
    first worker gets in the same way from the level above.
    """

    def add_up(pieces: list[Any], worker: str) -> Any:
        if len(pieces) == 1:
            return pieces[0]
        return client.submit(add, *pieces, workers=[worker], pure=False)

    pairs, leaders = _pairs(parts), workers[::2]
    outside: list[list[Any]] = [[]]
    if len(pairs) > 1:
        above = merge_others(client, add, list(map(add_up, pairs, leaders)), leaders)
        outside = [[total] for total in map(add_up, above, leaders)]
    return [
        [*pair[:place], *pair[place + 1 :], *rest]
        for pair, rest in zip(pairs, outside, strict=True)
        for place in range(len(pair))
    ]


def _pairs(parts: list[Any]) -> list[list[Any]]:
    return [parts[first : first + 2] for first in range(0, len(parts), 2)]
