"""What threads give here, and what the schedule's balance would allow on more cores.

The limit counts tokens alone: each thread takes the next block of a diagonal when it is free, and
all wait for the diagonal's last. It leaves out memory and the serial parts of a fit.
"""

import heapq
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from corpora import pages_file, parser_with_data, print_header, print_row, span, timed
from scipy.sparse import csr_array

from sslda._gibbs.restrictions import Restrictions, TopicMasks
from sslda._gibbs.schedule import Schedule
from sslda.benchmark._corpus import generate_counts, read_counts
from sslda.benchmark._libraries import new_sslda
from sslda.topics import as_counts

THREADS = 2, 16, 64


def limit(schedule: Schedule, n_threads: int) -> float:
    longest = 0
    for sizes in schedule.block_sizes[schedule.diagonals]:
        loads = [0] * n_threads
        for size in sizes:
            heapq.heapreplace(loads, loads[0] + size)
        longest += max(loads)
    return schedule.n_sampled / longest


def measure_gains(counts: csr_array, n_topics: int) -> tuple[float, float]:
    """Return the gain of a second thread, and of a second core when nothing is shared."""

    def fit(n_jobs: int) -> float:
        return timed(new_sslda(n_topics, 60, n_jobs=n_jobs, random_state=0).fit, counts)

    alone, shared = fit(1), fit(2)
    with ThreadPoolExecutor(2) as pool:
        return alone / shared, sum(alone / seconds for seconds in pool.map(fit, [1, 1]))


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    news = read_counts(pages_file(options.data, "20news"))

    print_header("K", "two threads against one", "two separate fits at once against one")
    for n_topics in 15, 50, 100, 256, 1024:
        new_sslda(n_topics, 1).fit(news)
        gains = [measure_gains(news, n_topics) for _ in range(options.repeats)]
        print_row([n_topics, *(span(each, digits=2) for each in np.transpose(gains))])

    print()
    print_header("corpus", "K", "G", *(f"limit on {n} threads" for n in THREADS))
    for name, counts in ("20news", news), ("100 M tokens", generate_counts(10**8)):
        counts = as_counts(counts)
        for n_topics in 50, 1024:
            no_masks = (np.zeros(size, np.uint32) for size in counts.shape)
            masks = TopicMasks.of(Restrictions(np.ones((1, n_topics), bool), *no_masks))
            schedule = Schedule(counts, masks)
            limits = (f"{limit(schedule, n):.2f}" for n in THREADS)
            print_row([name, n_topics, schedule.config.n_groups, *limits])


if __name__ == "__main__":
    main()
