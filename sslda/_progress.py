"""Progress bars, on standard error or as a notebook's widget."""

from collections.abc import Iterable
from typing import TypeVar

_Item = TypeVar("_Item")


def with_progress(
    items: Iterable[_Item], verbose: int, total: int, unit: str, n_done: int = 0
) -> Iterable[_Item]:
    """Show a bar while the items are read, if `verbose`. Of the total, `n_done` came before."""
    if not verbose:
        return items
    from tqdm.auto import tqdm

    return tqdm(items, total=total, unit=unit, initial=n_done)
