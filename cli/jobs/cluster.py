"""Running jobs on Dask workers that share the file system."""

import logging
import os
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from ...ops.errors import WarpmillError
from ..messages import say
from .recipe import Job, Outcome, Recipe
from .runner import Runner

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.05
_JOBS_AHEAD = 2048  # enough for any workers that join later, and few for the scheduler
_RUNS_KEPT = 4

_runners: dict[str, Runner] = {}  # on a worker: its latest runs, with their shared files
_runners_lock = threading.Lock()


def on_cluster(recipe: Recipe, jobs: Sequence[Job]) -> Generator[Outcome]:
    """Dask gives a lost worker's jobs to the others. Writes are atomic, so a repeat is harmless."""
    address = str(recipe.settings.cluster)
    with _logs_silenced(), _connect(address) as client:
        try:
            if not recipe.settings.quiet and not client.nthreads():
                say(f"waiting for workers: start them with `dask worker {address}`")
            yield from _outcomes(client, replace(recipe, base=os.getcwd()), jobs)
        except Exception as error:  # a lost scheduler shows as any of several, by when it went
            raise WarpmillError(
                f"the cluster at {address} failed ({error}): resume with --skip-existing"
            ) from error


@contextmanager
def _logs_silenced() -> Iterator[None]:
    """Dask and Tornado log a traceback for each connection that breaks."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise WarpmillError(
            "--cluster needs Dask: in warpmill's folder, run `pip install '.[cluster]'`"
        ) from error
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WarpmillError(f"no Dask scheduler answers at {address} ({error})") from error


def _outcomes(client: Any, recipe: Recipe, jobs: Sequence[Job]) -> Iterator[Outcome]:
    """By polling: when the scheduler goes, Dask leaves some futures pending for ever."""
    run = partial(_run_on_worker, recipe)
    waiting, running = iter(jobs), {}
    while True:
        for job in islice(waiting, _JOBS_AHEAD - len(running)):
            running[client.submit(run, job, pure=False)] = job
        if not running:
            return
        time.sleep(_POLL_SECONDS)
        if client.status != "running":
            raise ConnectionError("its scheduler is gone")
        for future in [each for each in running if each.status == "error"]:
            reason = f"no worker could do it: {future.exception()!r}"
            yield Outcome(running.pop(future).path, "failed", error=(reason,))
        finished = [each for each in running if each.status in ("finished", "cancelled")]
        yield from client.gather(finished)
        for future in finished:
            del running[future]


def _run_on_worker(recipe: Recipe, job: Job) -> Outcome:
    with _runners_lock:
        runner = _runners.pop(recipe.owner, None) or Runner(recipe)
        _runners[recipe.owner] = runner
        if len(_runners) > _RUNS_KEPT:
            del _runners[next(iter(_runners))]
    # The worker's own threads already fill its cores.
    return runner.run(job, recipe.settings.threads or 1)
