"""Laying out a plan for the CPU: schedules, tiles, and which stages live a few rows at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..access import Access
from ..addresses import Region
from ..dtypes import BYTES
from ..plan import Kernel, Plan, profile
from ..schedule import Axes, Schedule
from ..stage import Input, Stage
from .bands import Band, band_of
from .bounds import NARROW_SIZE
from .target import Target
from .tiling import schedule_for, tile_for

SCRATCH = -1  # the slot of the buffer that each thread has to itself
NO_ROW = -(2**30)  # stands for the row in that buffer until there is one
SLACK_BYTES = 2048  # around our own buffers, so that wide loads near their ends pass the check


@dataclass
class Job:
    """A kernel with its schedule and its memory."""

    kernel: Kernel
    schedule: Schedule
    shape: Sequence[int]  # as the schedule sees it
    regions: Mapping[Stage, Region]  # of the sources and the output
    slots: Mapping[Stage, int]
    feeder: Job | None = None  # fills the scratch buffer with a band of a source
    band: Band | None = None

    def numbers(self) -> list[tuple[float, str]]:
        """The run-time arguments, with their dtypes."""
        sizes = [*self.shape, *[n for region in self.regions.values() for n in region.numbers()]]
        return [*[(n, "i64") for n in sizes], *[(p.attr, p.dtype) for p in self.kernel.params]]

    def key(self) -> tuple:
        """Equal for jobs that one compiled kernel can serve."""
        memory = tuple(
            (self.slots[stage], region.compiled_strides(stage.shape), region.size >= NARROW_SIZE)
            for stage, region in self.regions.items()
        )
        band = self.band and (len(self.band.first), self.band.depth)
        return self.kernel.structure, self.schedule, memory, self.feeder and self.feeder.key(), band


class Pass(NamedTuple):
    job: Job
    tile: list[int]
    work: float  # in node evaluations
    buffers: list[Stage]  # by slot
    scratch_bytes: int


def region_of(stage: Stage, result: Stage) -> Region:
    if isinstance(stage, Input) or stage is result:
        return Region(*stage.span, stage.strides)
    slack = SLACK_BYTES // BYTES[stage.dtype]
    return Region(slack, stage.size + 2 * slack, stage.strides)


def passes_for(plan: Plan, target: Target) -> list[Pass]:
    result = plan[-1].output
    readers = Counter(source for kernel in plan for source in kernel.sources)
    pending: dict[Stage, Kernel] = {kernel.output: kernel for kernel in plan}
    passes = []
    while pending:
        _, kernel = pending.popitem()
        private = [
            pending[each] for each in kernel.sources if readers[each] == 1 and each in pending
        ]
        passes.append(_pass(kernel, private, result, target))
        if feeder := passes[-1].job.feeder:
            del pending[feeder.kernel.output]
    return passes[::-1]


def _pass(kernel: Kernel, private: Sequence[Kernel], result: Stage, target: Target) -> Pass:
    def regions_for(kernel: Kernel) -> dict[Stage, Region]:
        return {stage: region_of(stage, result) for stage in (*kernel.sources, kernel.output)}

    regions = regions_for(kernel)
    axes = Axes(Access(kernel, regions))
    work = (profile(kernel.body).work + 1) * kernel.output.size
    for producer in [] if axes.mask_sharing else private:
        if band := band_of(producer.output, kernel, axes):
            break
    else:
        schedule = schedule_for(axes, target.register_bytes)
        slots = {stage: slot for slot, stage in enumerate(regions)}
        job = Job(kernel, schedule, axes.shape, regions, slots)
        return Pass(job, tile_for(axes, schedule, work / kernel.output.size), work, list(slots), 0)

    stage, theirs = producer.output, regions_for(producer)
    regions[stage] = theirs[stage] = band.region(stage, regions[stage])
    buffers = [each for each in regions | theirs if each is not stage]
    slots = {each: slot for slot, each in enumerate(buffers)} | {stage: SCRATCH}
    feeder = _feeder(producer, theirs, slots, len(band.first), target)
    schedule = schedule_for(axes, target.register_bytes, stay_outside=band.followed)
    job = Job(kernel, schedule, axes.shape, regions, slots, feeder, band)
    work += (profile(producer.body).work + 1) * stage.size
    others = [axis for axis in range(len(axes.shape)) if axis not in band.followed]
    tile = tile_for(axes, schedule, work / kernel.output.size, whole=others)
    return Pass(job, tile, work, buffers, regions[stage].size * BYTES[stage.dtype])


def _feeder(
    kernel: Kernel,
    regions: Mapping[Stage, Region],
    slots: Mapping[Stage, int],
    fixed: int,
    target: Target,
) -> Job:
    axes = Axes(Access(kernel, regions), fixed)
    return Job(kernel, schedule_for(axes, target.register_bytes), axes.shape, regions, slots)
