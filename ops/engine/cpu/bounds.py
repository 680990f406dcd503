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
from ..expr import Expr, below, build, cast, const, maximum, minimum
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
        lowest = min(run.step * (self.lanes - 1), 0)
        span = abs(run.step) * (self.lanes - 1) + run.length
        width = min(self.register_bytes // element_bytes, 1 << (span - 1).bit_length())
        return list(range(lowest, lowest + span, width)), width

    def chunks(self, run: Run, element_bytes: int) -> list[int]:
        """The words in each load that one lane of a scattered run takes."""
        words = -(-run.length * element_bytes // WORD)
        return [4] * (words // 4) + {0: [], 1: [1], 2: [2], 3: [4]}[words % 4]

    def guarded(self, runs: Collection[Expr]) -> dict[Expr, Expr]:
        """Each vector run, with its check as a last argument."""
        safe, together = {}, defaultdict(list)
        for node in runs:
            if node.attr.step is None:
                safe[node] = self._guarded_scattered(node)
            elif node.attr.step:
                together[node.attr.slot, node.free].append(node)
        for group in together.values():
            check = self._dense_check(group)
            safe |= {
                node: build("run", node.dtype, (*node.args, check), node.attr) for node in group
            }
        return safe

    def _dense_check(self, group: Sequence[Expr]) -> Expr:
        """One check for the runs of a window. What their offsets share moves them all alike."""
        offsets = [linear(node.args[0]) for node in group]
        first = offsets[0].terms.items()
        shared = [term for term in first if all(term in each.terms.items() for each in offsets)]
        reaches: dict[Expr, list[int]] = defaultdict(list)
        for node, (terms, constant) in zip(group, offsets, strict=True):
            starts, width = self.registers(node.attr, BYTES[node.dtype])
            own = total([term for term in terms.items() if term not in shared], const(0, "i64"))
            reaches[own] += [constant + starts[0], constant + starts[-1] + width]
        low = reduce(minimum, [own + min(ends) for own, ends in reaches.items()])
        high = reduce(maximum, [own + max(ends) for own, ends in reaches.items()])
        return _check(_fits(total(shared, low), high - low, group[0].args[1]))

    def _guarded_scattered(self, node: Expr) -> Expr:
        offset, size, by_lane, *_ = node.args
        run, element_bytes = node.attr, BYTES[node.dtype]
        if by_lane.dtype == "i32":  # bounded, so that no sum wraps round into the buffer
            offset = maximum(cast(offset, "i32"), -NARROW_SIZE)
        if self.compact:  # these never load past the run, unless it is shorter than a word
            fits = _fits(by_lane + offset, run.length, size) & (size >= WORD // element_bytes)
        else:
            count = sum(self.chunks(run, element_bytes)) * WORD // element_bytes
            fits = _fits(by_lane + offset, count, size)
        return build("run", node.dtype, (offset, *node.args[1:], _check(fits)), run)


def is_dense(step: int, element_bytes: int) -> bool:
    """Whether lanes this far apart are cheaper to load as a block and sort, than one by one."""
    return abs(step) * element_bytes <= 32 or abs(step) <= 4


def _check(condition: Expr) -> Expr:
    return build("check", FLAG, (condition,))


def _fits(offset: Expr, count: Expr | int, size: Expr) -> Expr:
    return below(offset, cast(maximum(size - (count - 1), 0), offset.dtype))
