"""Running jobs side by side on this machine."""

import ctypes
import sys
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from itertools import islice

from .recipe import Job, Outcome
from .runner import Runner


def in_threads(
    runner: Runner, jobs: Sequence[Job], cores: int, job_memory: int
) -> Generator[Outcome]:
    """Each thread does whole files. Cores that memory leaves idle go to each file's kernels."""
    workers = max(1, min(cores, len(jobs), runner.budget.total // job_memory))
    _keep_freed_memory()
    pool = ThreadPoolExecutor(workers, "warpmill-file")
    waiting, running = iter(jobs), set()
    try:
        while True:
            # Only a few are handed out ahead, so that a long batch costs no more memory.
            for job in islice(waiting, 2 * workers - len(running)):
                running.add(pool.submit(runner.run, job, cores // workers))
            if not running:
                return
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in finished)
    finally:
        pool.shutdown(cancel_futures=True)


def _keep_freed_memory() -> None:
    """Or glibc hands each picture back, and faulting in the next costs more than its warp."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(trim_threshold, 2**28)
        mallopt(mmap_threshold, 2**25)  # the most that it allows
