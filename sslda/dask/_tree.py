"""Add up values across workers, so that none hears from more than a few at a time."""

from collections.abc import Callable
from typing import Any

_FAN_IN = 4


def merge(client: Any, add: Callable[..., Any], parts: list[Any]) -> Any:
    """Return a future of the sum of some futures."""
    while len(parts) > 1:
        parts = [client.submit(add, *group, pure=False) for group in _groups(parts)]
    return parts[0]


def merge_for_all(
    client: Any, add: Callable[..., Any], parts: list[Any], workers: list[str]
) -> list[Any]:
    """Merge each worker's part up a tree. Return, for each, the sum as it comes back down."""
    if len(parts) == 1:
        return parts
    leaders = workers[::_FAN_IN]
    sums = [
        client.submit(add, *group, workers=[leader], pure=False)
        for group, leader in zip(_groups(parts), leaders, strict=True)
    ]
    if len(sums) > 1:
        totals = merge_for_all(client, add, sums, leaders)
        sums = [
            client.submit(_relay, total, workers=[leader], pure=False)
            for total, leader in zip(totals, leaders, strict=True)
        ]
    return [sums[place // _FAN_IN] for place in range(len(parts))]


def _groups(parts: list[Any]) -> list[list[Any]]:
    return [parts[first : first + _FAN_IN] for first in range(0, len(parts), _FAN_IN)]


def _relay(total: Any) -> Any:
    return total
