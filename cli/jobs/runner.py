"""One job from its input to its files. This same code runs alone, in threads and on a cluster."""

import os
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ... import ops
from ...ops.engine.resources import memory_limit
from .. import formats
from ..chain.applying import SideFiles
from ..chain.loading import as_tensor, restarted
from ..formats import Metadata, Picture
from ..messages import FAILURES, explain
from .budget import MemoryBudget
from .destinations import Destination
from .planning import Output, Plan
from .recipe import Job, Outcome, Recipe
from .staging import Staging

_MEMORY_SHARE = 0.5


class Runner:
    """Holds what a run's jobs share. Any number of threads may use it."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.budget = MemoryBudget(int(min(memory_limit(), 2**62) * _MEMORY_SHARE))
        settings = recipe.settings
        keep = None
        if settings.backend == "opencl":
            from ...ops.engine.opencl.devices import open_device

            open_device(settings.device)
            keep = None if settings.dry_run else self._on_device
        self.sides = SideFiles(settings.max_pixels, recipe.chain.load.labels, keep, recipe.base)
        self._shared_cameras: dict[str, ops.Camera] = {}
        self._cameras_written: set[str] = set()
        self._check_kept_camera = lru_cache(maxsize=16)(_check_kept_camera)

    def plan(self, job: Job) -> Plan:
        plan = Plan(self.recipe, job, self.sides)
        for destination, path, camera in plan.cameras:
            if _is_kept(destination, path):
                with destination.link.blamed():
                    self._check_kept_camera(path, camera)
        return plan

    def run(self, job: Job, threads: int) -> Outcome:
        """A failure that a user can cause is the outcome, and is not raised."""
        try:
            return self._run(job, threads)
        except FAILURES as error:
            return Outcome(job.path, "failed", error=explain(error))

    def _run(self, job: Job, threads: int) -> Outcome:
        recipe, settings = self.recipe, self.recipe.settings
        if self._is_plainly_done(job):
            return Outcome(job.path, "skipped")
        plan = self.plan(job)
        wanted = [path for destination, path in plan.files if not _is_kept(destination, path)]
        if plan.files and not wanted:
            return Outcome(job.path, "skipped")
        rows = plan.rows() if settings.dry_run or settings.verbose else ()
        if settings.dry_run:
            return Outcome(job.path, "planned", tuple(wanted), steps=rows)

        durable = any(each.in_place for each in recipe.destinations.values())
        with self.budget.reserved(plan.memory), Staging(recipe.owner, durable) as staging:
            self._write_cameras(plan, staging)
            _Pass(plan, recipe, staging, threads).run()
        self._cameras_written.update(path for each, path, _ in plan.cameras if each.is_shared)
        return Outcome(job.path, "done", tuple(wanted), steps=rows)

    def _is_plainly_done(self, job: Job) -> bool:
        """Lets a resumed batch pass a job without opening its files."""
        destinations = self.recipe.destinations.values()
        return bool(destinations) and all(
            not each.is_numbered and _is_kept(each, self.recipe.path_of(each, job))
            for each in destinations
        )

    def _write_cameras(self, plan: Plan, staging: Staging) -> None:
        for destination, path, camera in plan.cameras:
            with destination.link.blamed():
                if (
                    destination.is_shared
                    and self._shared_cameras.setdefault(path, camera) != camera
                ):
                    raise ops.WarpmillError(
                        f"this input's camera is not the one in {path}: put {{stem}} in the name"
                    )
                if path not in self._cameras_written and not _is_kept(destination, path):
                    with staging.open(path) as file:
                        formats.write_camera(camera, file, os.path.splitext(path)[1])

    def _on_device(self, array: np.ndarray) -> Any:
        return ops.tensor(array).on_device(self.recipe.settings.device)


def _is_kept(destination: Destination, path: str) -> bool:
    return destination.skip_existing and os.path.isfile(path)


def _check_kept_camera(path: str, camera: ops.Camera) -> None:
    """Left by a run with other options, it would silently misdescribe the new pictures."""
    kept = formats.read_camera(path)
    # Not exactly, since another machine's search for the view may end a little apart.
    if kept.size != camera.size or not np.allclose(kept.matrix, camera.matrix, rtol=1e-6):
        raise ops.WarpmillError(
            f"--skip-existing would keep {path}, which holds another camera than this result's: "
            "remove it, or use another name, with {stem} if the inputs differ in size"
        )


class _Pass:
    """Computes a plan's outputs in turn. After a save, the chain goes on from what was saved."""

    def __init__(self, plan: Plan, recipe: Recipe, staging: Staging, threads: int) -> None:
        self._plan, self._staging = plan, staging
        self._compute = replace(recipe.settings, threads=threads).compute
        with plan.source.load.blamed():
            self._picture = plan.source.read(threads)
            self._start = as_tensor(self._picture, plan.source.load)
        self._start_values = self._picture.pixels

    def run(self) -> None:
        for _ in self._plan.walk(self._start, self._finish):
            pass

    def _finish(self, output: Output) -> ops.Tensor:
        tensor, destination = output.tensor, output.destination
        wanted = {n: path for n, path in enumerate(output.paths) if not _is_kept(destination, path)}
        if not wanted:
            return tensor
        if output.is_mapped and tensor is not self._start:
            with self._staging.temporary(wanted[0]) as name:
                values = formats.create_mapped(name, output.format, tensor.shape, tensor.dtype)
                self._compute(tensor, np.asarray(values))
                values.flush()
        else:
            values = self._start_values if tensor is self._start else self._compute(tensor)
            metadata = self._metadata(tensor) if destination.role == "save" else Metadata()
            for item, path in wanted.items():
                pixels = values[item] if output.is_split else values
                picture = Picture(pixels, output.file_layout, tensor.alpha, metadata)
                with self._staging.open(path) as file:
                    formats.write(picture, file, output.format, output.options)
        if destination.role == "save":
            self._start, self._start_values = restarted(tensor, values), values
        return self._start

    def _metadata(self, result: ops.Tensor) -> Metadata:
        """The input's, less what described values that a step has since changed."""
        metadata = self._picture.metadata
        if not result.labels:
            metadata = replace(metadata, palette=None)
        if result.dtype != self._picture.pixels.dtype:
            metadata = replace(metadata, maxval=None)
        return metadata
