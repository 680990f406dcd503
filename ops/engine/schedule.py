"""Which axes of an output are walked how: the part of a schedule that all back ends share."""

from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import NamedTuple

from .access import Access
from .dtypes import BYTES
from .stage import FEW, MAX_SIDE

_MAX_UNROLLED = 48
_SHORT_ROW = 64
_BLOCK_BYTES = 32  # of the source, taken at a time when its contiguous axis is not the output's


class Schedule(NamedTuple):
    """A unit is lanes * phases positions along the vector axis, with `unrolled` and `inner`."""

    outer: tuple[int, ...]  # axes that have one position for each unit
    vector: int
    lanes: int = 1
    phases: int = 1  # consecutive positions in each lane
    unrolled: tuple[tuple[int, int], ...] = ()  # (axis, length); after `vector` they interleave
    inner: int | None = None  # a loop within the unit, which shares coordinates or cache lines
    jam: int = 1  # positions of `inner` at a time
    single_vector: bool = False


class Axes:
    """Picks the vector axis. The first `fixed` axes stay plain loops."""

    def __init__(self, access: Access, fixed: int = 0) -> None:
        self.access = access
        output = access.kernel.output
        self._indices = output.indices
        self.shape = list(output.shape)  # with a merged axis as 1, and its length in the next
        axes = [axis for axis in range(fixed, len(self.shape)) if self.shape[axis] > 1]
        axes = self._merged(axes) or [len(self.shape) - 1]
        self._trailing = [axes.pop()] if len(axes) > 1 and self._interleaves(axes[-1]) else []
        self.vector = axes.pop()
        self._free = axes
        self.outer = [axis for axis in range(self.vector) if self.shape[axis] > 1]
        self.index = self._indices[self.vector]
        self.interleaved = prod(self.shape[axis] for axis in self._trailing)
        self.scatters = access.scattering(self.index)
        self.period = access.period(self.index)
        fits = self.period <= 8 and self.period * self.interleaved <= _MAX_UNROLLED
        self.least_phases = self.period if fits else 1  # so that each phase's reads are regular

    @cached_property
    def mask_sharing(self) -> list[int]:
        """Where rows are too short to repay working out their edges, axes that have the same."""
        edges = [node.free for node in self.access.nodes if node.op == "below"]
        used = frozenset().union(*edges)
        if not used or self.shape[self.vector] > _SHORT_ROW:
            return []
        near = [axis for axis in self._free if prod(self.shape[axis + 1 :]) <= _SHORT_ROW**2]
        return [axis for axis in near if self._indices[axis] not in used]

    def _merged(self, axes: list[int]) -> list[int]:
        while len(axes) > 1:
            outer, inner = axes[-2:]
            length = self.shape[outer] * self.shape[inner]
            indices = self._indices[outer], self._indices[inner]
            if length > MAX_SIDE or not self.access.can_merge(*indices, self.shape[inner]):
                break
            self.shape[outer], self.shape[inner] = 1, length
            axes.remove(outer)
        return axes

    def _interleaves(self, axis: int) -> bool:
        side = self.shape[axis]
        only_moves = all(node.op in ("read", "checked") for node in self.access.values)
        short = side * BYTES[self.access.kernel.output.dtype] < 64
        return side <= FEW or (side <= 16 and only_moves and short)

    def schedule(self, lanes: int, phases: int, stay_outside: Sequence[int] = ()) -> Schedule:
        unrolled = {axis: self.shape[axis] for axis in self._trailing}
        inner, jam = self._inner([axis for axis in self._free if axis not in stay_outside])
        if inner is not None and self.shape[inner] <= FEW:
            unrolled[inner], inner, jam = self.shape[inner], None, 1
        if inner is not None:
            jam = max(min(jam, self.shape[inner], _MAX_UNROLLED // (self.interleaved * phases)), 1)
        outer = tuple(axis for axis in self.outer if axis != inner and axis not in unrolled)
        single = self.shape[self.vector] <= lanes * phases
        ordered = tuple(sorted(unrolled.items()))
        return Schedule(outer, self.vector, lanes, phases, ordered, inner, jam, single)

    def _inner(self, candidates: list[int]) -> tuple[int | None, int]:
        if self.scatters:  # go along an axis that shares the coordinates
            used = frozenset().union(*[term.free for term in self.scatters])
            sharing = [axis for axis in candidates if self._indices[axis] not in used]
            return (sharing[-1] if sharing else None), 1
        if sharing := [axis for axis in candidates if axis in self.mask_sharing]:
            return sharing[-1], 1
        has_folds = any(node.op == "fold" for node in self.access.nodes)
        for read, steps in self.access.steps.items():  # or one that the source lies along
            between_lanes = abs(steps.get(self.index, 0))
            for axis in reversed(candidates):
                step = abs(steps.get(self._indices[axis], 0))
                if 0 < step < between_lanes:
                    return axis, 1 if has_folds else _BLOCK_BYTES // (step * BYTES[read.dtype])
        return None, 1
