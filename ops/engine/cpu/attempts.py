"""The attempts at a unit of a job, each lowered to statements.

A unit is first tried with every shortcut. If a check fails it passes to the next attempt, and at
last to scalar code that clamps each load.
"""

from ..addresses import Addresser, Buffer
from ..expr import Expr, build, param
from ..lower import count_reads, versions
from ..placement import place
from ..schedule import Schedule
from ..unit import Unit, roots_of
from . import fission
from .bounds import NARROW_SIZE, WORD, Loads
from .jobs import Job
from .target import Target

_UNROLLED_READS = {"first": 28, "later": 12, "scalar": 0}
_COMPACT_READS = 10  # a row of the widest filter, and its coordinates


def attempts_for(job: Job, target: Target) -> list[Attempt]:
    bodies = versions(job.kernel.body, job.kernel.output.indices[job.schedule.vector])
    kinds = ["first", *["later"] * (len(bodies) - 2), "scalar"]
    return [Attempt(job, target, body, kind) for body, kind in zip(bodies, kinds, strict=True)]


class Attempt:
    """`fields` are the parameters for `Job.numbers`. `levels` open each of the unit's loops."""

    def __init__(self, job: Job, target: Target, body: Expr, kind: str) -> None:
        self.schedule = schedule = _schedule_for(kind, job.schedule, target)
        extents = [param(side) for side in job.shape]
        buffers = {
            stage: Buffer(job.slots[stage], stage, region, "i64")
            for stage, region in job.regions.items()
        }
        memory = [field for buffer in buffers.values() for field in buffer.fields]
        self.fields = [*extents, *memory, *job.kernel.params]

        self.unit = unit = Unit(job.kernel.output, schedule, extents)
        if job.band and job.feeder:
            # A fixed address in the ring holds other rows as this loop goes on: hoist no read.
            ring = buffers[job.feeder.kernel.output]
            ring.origin = build("checked", "i64", (unit.loops[job.band.followed[-1]], ring.origin))
        wide = any(region.size >= NARROW_SIZE for region in job.regions.values())
        variables = [*unit.loops.values(), unit.lane]
        addresser = Addresser(buffers, variables, unit.lane, "i64" if wide else "i32")
        unrolled = _UNROLLED_READS[kind]
        compact = kind != "first" and count_reads(body) > unrolled
        unrolled = min(unrolled, _COMPACT_READS) if compact else unrolled
        self.loads = Loads(target.register_bytes, schedule.lanes, compact)
        row = job.band.first if job.band and kind == "first" else ()
        self.stores, self.left, row = unit.lower(body, addresser, self.loads, unrolled, row)

        # Within its loop the refill goes first, as nothing else puts it before the reads.
        self.roots = [build("refill", "i32", tuple(row))] if row else []
        self.roots += [self.left, *roots_of(self.stores)]
        bound = [
            {v, unit.lane} if axis == schedule.vector else {v} for axis, v in unit.loops.items()
        ]
        self.levels = place(self.roots, bound)
        to_vector = self.levels[: 2 + len(schedule.outer)]
        self.halves = None if compact else fission.split(to_vector, self.roots, unit.lane)


def _schedule_for(kind: str, schedule: Schedule, target: Target) -> Schedule:
    lanes = target.register_bytes // WORD
    if kind == "later" and schedule.lanes > lanes:  # it may gather, which is done by words
        return schedule._replace(lanes=lanes, single_vector=False)
    if kind != "scalar":
        return schedule
    axes = {*schedule.outer, *dict(schedule.unrolled), schedule.vector, schedule.inner}
    *outer, last = sorted(axis for axis in axes if axis is not None)
    return Schedule(tuple(outer), last)
