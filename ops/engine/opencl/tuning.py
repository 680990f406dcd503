"""The device's part of a schedule: how much a work item does, and the shape of a work group."""

from collections.abc import Sequence
from math import gcd, lcm

from ..dtypes import BYTES
from ..lower import count_reads
from ..schedule import Axes, Schedule
from .memory import WIDEST

_GROUP_ITEMS = 128
_INNER_TILE = 32
_ENOUGH_ITEMS = 2**18  # to fill a large GPU
_MAX_PHASES = 8
_FEW_READS = 6  # a 2-D linear sample and its coordinates


def schedule_for(axes: Axes) -> Schedule:
    """An item stores whole words, and more if that keeps loads in flight with few registers."""
    stored = axes.interleaved * BYTES[axes.access.kernel.output.dtype]
    wanted = WIDEST
    if axes.scatters:
        is_light = count_reads(axes.access.nodes[-1]) <= _FEW_READS
        wanted = 8 if is_light and stored % 4 == 0 else 4
    phases = min(wanted // gcd(wanted, stored), _MAX_PHASES if axes.interleaved == 1 else 4)
    return axes.schedule(1, lcm(phases, axes.least_phases))


def inner_tile(schedule: Schedule, most_items: int) -> int:
    """Positions of the inner axis for one work item, given how many items one each would make."""
    return max(min(_INNER_TILE, most_items // _ENOUGH_ITEMS) // schedule.jam, 1) * schedule.jam


def group_width(axes: Axes) -> int:
    """Groups that gather small pixels are squarer, so that their rows share source lines."""
    small_pixels = axes.interleaved > 1 and BYTES[axes.access.kernel.output.dtype] == 1
    return 16 if axes.scatters and small_pixels else 32


def group_shape(
    items: Sequence[int], width: int, limit: int, axis_limits: Sequence[int]
) -> tuple[int, ...]:
    """Powers of two: a row of items first, as neighbours along it share memory transactions."""
    shape, room = [], min(_GROUP_ITEMS, 1 << limit.bit_length() - 1)
    for axis, count in enumerate(items):
        widest = width if axis == 0 and items[1] >= room // width else room
        shape.append(min(1 << (count - 1).bit_length(), widest, room, axis_limits[axis]))
        room //= shape[-1]
    return tuple(shape)
