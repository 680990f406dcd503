"""Memory safety: every vector load follows a check that all of it lies in its buffer.

The checks are ordinary nodes, so their fixed parts are hoisted out of the loops. A scalar load
needs none, as its offset is clamped.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce

from ..addresses import Run
from ..dtypes import BYTES, FLAG
from ..expr import Expr, below, build, cast, const, maximum, minimum, select
from ..linear import linear, total

WORD = 4  # bytes; scattered runs are turned into one vector for each word
NARROW_SIZE = 2**30  # elements; in smaller buffers, lanes have 32-bit offsets


@dataclass(frozen=True)
class Loads:
    """How one attempt loads its runs. Compact loads are slower, and quicker to compile."""

    register_bytes: int
    lanes: int
    compact: bool

    def is_dense(self, step: int, element_bytes: int) -> bool:
        return is_dense(step, element_bytes)

    def registers(self, run: Run, element_bytes: int) -> tuple[list[int], int]:
        """Where the registers that cover a dense run start, and the elements in each."""
        assert run.step
        by_half, widest = in_halves(self.register_bytes), self.register_bytes // element_bytes
        if by_half and run.step == 1:  # loading each tap anew costs less than shifting
            width = min(widest, self.lanes)
            parts = range(0, self.lanes, width)
            return sorted({tap + at for tap in range(run.length) for at in parts}), width
        lowest = min(run.step * (self.lanes - 1), 0)
        span = abs(run.step) * (self.lanes - 1) + run.length
        width = min(widest // 2 if by_half else widest, 1 << (span - 1).bit_length())
        return list(range(lowest, lowest + span, width)), width

    def chunks(self, run: Run, element_bytes: int) -> list[int]:
        """The words in each load that one lane of a scattered run takes."""
        words = -(-run.length * element_bytes // WORD)
        return [4] * (words // 4) + {0: [], 1: [1], 2: [2], 3: [4]}[words % 4]

    def guarded(self, runs: Collection[Expr]) -> dict[Expr, Expr]:
        """Each vector run, with its check as a last argument."""
        together = defaultdict(list)
        for node in runs:
            if node.attr.step != 0:
                by_lane = node.args[2] if node.attr.step is None else None
                together[node.attr.slot, node.free, by_lane].append(node)
        return {
            node: safe
            for (_, _, by_lane), group in together.items()
            for node, safe in zip(group, self._with_check(group, by_lane), strict=True)
        }

    def _with_check(self, group: Sequence[Expr], by_lane: Expr | None) -> list[Expr]:
        """One check for the runs of a window. What their offsets share moves them all alike."""
        offsets, size = [node.args[0] for node in group], group[0].args[1]
        sums = list(map(linear, offsets))
        first = sums[0].terms.items()
        shared = [term for term in first if all(term in each.terms.items() for each in sums)]
        owns = [
            total([term for term in each.terms.items() if term not in shared], const(0, "i64"))
            for each in sums
        ]
        reaches: dict[Expr, list[int]] = defaultdict(list)
        for node, own, each in zip(group, owns, sums, strict=True):
            reaches[own] += [each.constant + end for end in self._reach(node)]
        low = reduce(minimum, [own + min(ends) for own, ends in reaches.items()])
        high = reduce(maximum, [own + max(ends) for own, ends in reaches.items()])
        start, room = total(shared, low), maximum(size - (high - low - 1), 0)
        if by_lane is not None:
            if self.compact:  # a gather takes whole words
                room = select(size >= WORD // BYTES[group[0].dtype], room, 0)
            if by_lane.dtype == "i32":  # bounded, so that no sum wraps round into the buffer
                start = maximum(cast(start, "i32"), -NARROW_SIZE)
                rests = [own + each.constant - low for own, each in zip(owns, sums, strict=True)]
                offsets = [cast(start, "i64") + rest for rest in rests]
            start += by_lane
        check = build("check", FLAG, (below(start, cast(room, start.dtype)),))
        return [
            build("run", node.dtype, (offset, *node.args[1:], check), node.attr)
            for node, offset in zip(group, offsets, strict=True)
        ]

    def _reach(self, node: Expr) -> tuple[int, int]:
        """Where the loads of a run start and stop, from its offset."""
        run, element_bytes = node.attr, BYTES[node.dtype]
        if run.step is not None:
            starts, width = self.registers(run, element_bytes)
            return starts[0], starts[-1] + width
        if self.compact:
            return 0, run.length
        return 0, sum(self.chunks(run, element_bytes)) * WORD // element_bytes


def in_halves(register_bytes: int) -> bool:
    """AVX2 moves lanes cheaply only within each half of a register."""
    return register_bytes == 32


def is_dense(step: int, element_bytes: int) -> bool:
    """Whether lanes this far apart are cheaper to load as a block and sort, than one by one."""
    return abs(step) * element_bytes <= 32 or abs(step) <= 4
