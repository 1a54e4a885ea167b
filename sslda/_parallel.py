"""Threads for work that releases the GIL, processes for other work, and progress bars."""

import multiprocessing
import operator
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, starmap
from typing import Any, Self, TypeVar

from joblib import Parallel, delayed

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Threads:
    """A pool that lives for one `with` block, so a later fork inherits nothing of it.

    Numba's own `prange` is avoided: it hangs under fork or aborts under threads, depending on
    its back end. Keep each task short: with one thread, Ctrl-C waits for it.
    """

    def __init__(self, n_threads: int = 1) -> None:
        self.count = n_threads
        self._pool = ThreadPoolExecutor(n_threads) if n_threads > 1 else None

    def map(self, task: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
        """Run the task on every item, and return the results in the items' order."""
        items = list(items)
        if self._pool is None or len(items) == 1:
            return [task(item) for item in items]
        return list(self._pool.map(task, items))

    def run(self, *tasks: Callable[[], Any]) -> list[Any]:
        """Run some functions at once, and return their results."""
        return self.map(operator.call, tasks)

    def split(self, n_items: int) -> list[slice]:
        """Give each thread a range of the items."""
        bounds = [n_items * n // self.count for n in range(self.count + 1)]
        return list(starmap(slice, pairwise(bounds)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *details: object) -> None:
        if self._pool is not None:  # after Ctrl-C, do not wait for a thread that is compiling
            self._pool.shutdown(wait=error_type is None, cancel_futures=True)


#: Runs every task in the calling thread.
SERIAL = Threads()


def usable_backend() -> str | None:
    """Return None for the user's joblib back end, or threads where no process can be started."""
    return "threading" if multiprocessing.current_process().daemon else None


def starmap_in_processes(
    task: Callable[..., _Result], arguments: Iterable[tuple[Any, ...]], n_jobs: int | None
) -> Iterable[_Result]:
    """Return the results in order: as they come, if the back end can do that."""
    if n_jobs == 1:
        return starmap(task, arguments)
    try:
        parallel = Parallel(n_jobs, usable_backend(), return_as="generator")
    except ValueError:  # joblib has no public way to ask
        parallel = Parallel(n_jobs, usable_backend())
    return parallel(starmap(delayed(task), arguments))


def with_progress(
    items: Iterable[_Item],
    verbose: int,
    total: int,
    unit: str,
    n_done: int = 0,
    status: Callable[[], str] = str,
) -> Iterable[_Item]:
    """Show a bar while the items are read, if `verbose`. Of the total, `n_done` came before."""
    if not verbose:
        return items
    from tqdm.auto import tqdm

    def with_status() -> Iterator[_Item]:
        with tqdm(total=total, unit=unit, initial=n_done) as bar:
            for item in items:
                yield item
                bar.set_postfix_str(status(), refresh=False)
                bar.update()

    return with_status()
