"""The CPU's part of a schedule: how many lanes, and the tiles that threads take."""

from collections.abc import Sequence
from math import prod

from ..dtypes import BYTES
from ..schedule import Axes, Schedule
from .bounds import is_dense

_TILE_WORK = (2**17, 2**19)  # in node evaluations: some microseconds
_FEW_TILES = 8  # a small job takes smaller tiles, so that threads end together
_WARP_TILE = (64, 256)  # rows and columns: a squarer tile keeps a turned source in cache
_WARP_ROW = 2560  # up to this length, whole rows do too, and stream better
_INNER_TILE = 8
_MAX_REGISTERS = 4


def schedule_for(axes: Axes, register_bytes: int, stay_outside: Sequence[int] = ()) -> Schedule:
    phases, side = axes.least_phases, axes.shape[axes.vector]
    varying = [node for node in axes.access.values if axes.index in node.free]
    widest = max([BYTES[node.dtype] for node in varying], default=1)
    gathers = axes.scatters or any(
        not is_dense(steps.get(axes.index, 0) * phases, BYTES[read.dtype])
        for read, steps in axes.access.steps.items()
    )
    lanes = register_bytes // (4 if gathers else min(widest, 4))
    while lanes > 4 and (lanes * phases >= 2 * side or phases < axes.period < lanes):
        lanes //= 2
    ops = {node.op for node in axes.access.nodes}
    if "fold" in ops and "below" not in ops and not gathers and phases == axes.period:
        # Several registers a step share the work on each tap's address and weight.
        spare = _MAX_REGISTERS * register_bytes // (lanes * widest * phases * axes.interleaved)
        while spare > 1 and lanes < 64 and 8 * lanes * phases <= side:
            lanes, spare = 2 * lanes, spare // 2
    if axes.scatters and all(term.op == "read" for term in axes.scatters):
        stay_outside = axes.outer  # looking positions up again costs less than breaking up rows
    return axes.schedule(lanes, phases, stay_outside)


def tile_for(axes: Axes, schedule: Schedule, work: float, whole: Sequence[int] = ()) -> list[int]:
    """A tile's size along each axis. `work` is per element, and `whole` axes are not split."""
    shape, vector = axes.shape, axes.vector
    tile = [1] * len(shape)
    for axis in (*whole, *dict(schedule.unrolled)):
        tile[axis] = shape[axis]
    if schedule.inner is not None and schedule.inner not in whole:
        wanted = _INNER_TILE if schedule.jam == 1 else 16 * schedule.jam
        tile[schedule.inner] = _even_part(shape[schedule.inner], wanted, schedule.jam)
    indices = axes.access.kernel.output.indices
    warps = any(
        indices[axis] in term.free for term in axes.scatters for axis in schedule.outer[-1:]
    )
    least, most = (each / max(work, 1) for each in _TILE_WORK)
    elements = min(max(prod(shape) / _FEW_TILES, least), most)
    if vector not in whole:
        wanted = max(int(elements // prod(tile)), 1)
        if warps and shape[vector] > _WARP_ROW:
            wanted = _WARP_TILE[1]
        tile[vector] = _even_part(shape[vector], wanted, schedule.lanes * schedule.phases)
        if warps and tile[vector] < shape[vector]:
            elements = max(elements, prod(tile) * _WARP_TILE[0])
    for axis in reversed(schedule.outer):
        if axis not in whole:
            tile[axis] = _even_part(shape[axis], max(int(elements // prod(tile)), 1), 1)
    return tile


def _even_part(side: int, wanted: int, multiple: int) -> int:
    """About `wanted`, so that the last part is not a sliver."""
    parts = max(round(side / wanted), 1)
    return -(-side // (parts * multiple)) * multiple
