"""Refusing, before anything is written, a run that would overwrite its own files."""

import os
import stat
from collections.abc import Container, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from ...ops.errors import WarpmillError
from ..chain.applying import SIDE_KINDS, side_path
from ..chain.steps import STANDARD_STREAM, Step
from ..messages import FAILURES
from .destinations import Destination
from .recipe import Job, Recipe
from .runner import Runner
from .staging import is_stream


class Survey:
    """Every file that a run would read or write."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._recipe = runner, runner.recipe
        self._real_folder = lru_cache(maxsize=256)(os.path.realpath)
        self._numbered: dict[Job, list[tuple[Destination, str]]] = {}

    def true_jobs(self, jobs: Sequence[Job]) -> list[Job]:
        """Leave out what was found in a folder, and is a map or a result of the resumed run."""
        others: set[str] = set()
        for job in jobs:
            paths = [path for path, kind in _side_files(self._recipe, job) if kind != "image"]
            if any(each.skip_existing for each in self._recipe.destinations.values()):
                own = self._real(job.path)
                kept = [path for each, path in self._outputs(job) if each.skip_existing]
                paths += [path for path in kept if self._real(path) != own]
            others.update(map(self._real, paths))
        remaining = [
            job._replace(inputs=inputs)
            for job in jobs
            if (inputs := tuple(
                each for each in job.inputs
                if not (others and each.was_found and self._real(each.path) in others)
            ))
        ]  # fmt: skip
        if not remaining:
            raise WarpmillError("there are no inputs but the steps' own files")
        return remaining

    def check(self, jobs: Sequence[Job], among_outputs: Sequence[str]) -> set[str]:
        """Returns the folders that will be written to."""
        readers: dict[Hashable, Job | None] = {}  # None if not just one job's input
        for job in jobs:
            for each in job.inputs:
                identity = self._identity(each.path)
                readers[identity] = job if readers.get(identity, job) is job else None
            for path, _ in _side_files(self._recipe, job):
                readers[self._identity(path)] = None

        writers: dict[str, tuple[Destination, Job]] = {}
        for job in jobs:
            for destination, path in self._outputs(job):
                if is_stream(path) and not destination.is_piped:
                    continue
                real = path if destination.is_piped else self._real(path)
                with destination.link.blamed():
                    if real in writers:
                        _check_sharing(path, *writers[real], destination, job)
                    elif not destination.is_piped:
                        self._check_target(path, destination, job, readers)
                writers[real] = destination, job
        self._check_originals(among_outputs, writers)
        folders = {os.path.dirname(real): writers[real][0] for real in writers}
        folders.pop("", None)  # of standard output
        for folder, destination in folders.items():
            with destination.link.blamed():
                _check_folder(folder, writers)
        return set(folders)

    def _check_originals(
        self, among_outputs: Sequence[str], writers: dict[str, tuple[Destination, Job]]
    ) -> None:
        """Nothing tells an earlier run's result from an original of the same name."""
        for path in among_outputs:
            writer = writers.get(self._real(path))
            if writer and not writer[0].skip_existing:
                raise WarpmillError(
                    f"the output {path} lies among the inputs, and may be an original: "
                    "save elsewhere, remove it if it is an old result, or add --skip-existing"
                )

    def _check_target(
        self, path: str, destination: Destination, job: Job, readers: dict[Hashable, Job | None]
    ) -> None:
        if os.path.isdir(path):
            raise WarpmillError(f"the output {path} is a folder")
        identity = self._identity(path)
        if identity not in readers:
            return
        if readers[identity] is not job:
            raise WarpmillError(f"the output {path} is a file that this run reads: save elsewhere")
        if not destination.in_place:
            advice = ", or add --in-place" if destination.role == "save" else ""
            raise WarpmillError(f"the output {path} is the input: save elsewhere{advice}")
        load = self._recipe.chain.load
        if load.key is not None or load.frame is not None:
            option = "--frame" if load.key is None else "--key"
            raise WarpmillError(
                f"{option} reads a part of {path}, and replacing it would lose the rest: "
                "save elsewhere"
            )

    def _outputs(self, job: Job) -> list[tuple[Destination, str]]:
        destinations = self._recipe.destinations.values()
        if not any(each.is_numbered for each in destinations):
            return [(each, self._recipe.path_of(each, job)) for each in destinations]
        if job not in self._numbered:  # only its plan says how many files {n} gives
            self._numbered[job] = []
            with suppress(*FAILURES):  # it fails again in its turn, and writes nothing
                self._numbered[job] = self._runner.plan(job).files
        return self._numbered[job]

    def _real(self, path: str) -> str:
        if os.path.islink(path):
            return os.path.realpath(path)
        folder, name = os.path.split(path)
        return os.path.join(self._real_folder(folder), name)

    def _identity(self, path: str) -> Hashable:
        return identity_of(path if path == STANDARD_STREAM else self._real(path))


def identity_of(real_path: str) -> Hashable:
    """Equal for all names of one file, hard links too, and of one that is not there yet.

    It takes the real path, since new/../a.png is a.png even while there is no folder new.
    """
    try:
        status = os.fstat(0) if real_path == STANDARD_STREAM else os.stat(real_path)
    except OSError:
        return real_path
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else real_path


def _side_files(recipe: Recipe, job: Job) -> Iterator[tuple[str, str]]:
    for step in recipe.chain.steps:
        if isinstance(step, Step):
            with step.blamed():
                for parameter, template in step.files(*SIDE_KINDS):
                    path, *others = {side_path(template, each.names) for each in job.inputs}
                    if others:
                        raise WarpmillError(
                            f"{template} names a file for each input, and --stack runs the chain "
                            "once: save the results without --stack, then stack those"
                        )
                    yield path, parameter.word.kind


def _check_folder(folder: str, outputs: Container[str]) -> None:
    """Whether it can be created, if it is not there."""
    while not os.path.isdir(folder):
        if folder in outputs:
            raise WarpmillError(f"{folder} would be both an output and a folder of outputs")
        if os.path.exists(folder):
            raise WarpmillError(f"{folder} is a file, so no output can go below it")
        folder = os.path.dirname(folder)


def _check_sharing(
    path: str, first: Destination, first_job: Job, second: Destination, job: Job
) -> None:
    if first is not second:
        raise WarpmillError(f"step {first.link.number} ({first.link}) also writes {path}")
    if second.is_shared:
        return
    if first_job.path == job.path:
        raise WarpmillError(f"{job.path} is given twice")
    if second.fields & {"stem", "name"}:
        advice = "tell them apart with {dir} or {name}, or run them separately"
    else:
        advice = "name a folder that ends in /, or use {stem} or {name}"
        advice += ", or join them with `load --stack`"
    raise WarpmillError(
        f"{first_job.path} and {job.path} would both be written to {path}: {advice}"
    )
