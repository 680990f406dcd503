"""Stages that their one reader can take a few rows at a time, so that none is stored whole."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

from ..addresses import Region, Ring
from ..expr import Expr, const
from ..linear import linear, total
from ..lower import take_shortcuts
from ..plan import Kernel
from ..schedule import Axes
from ..stage import Stage

_MAX_BYTES = 2**21
_MIN_ROWS = 8  # with fewer, storing the stage whole leaves more for threads to share
_MAX_DEPTH = 16


class Band(NamedTuple):
    """`depth` neighbouring rows of a stage. `first` has the leading indices of the first."""

    first: Sequence[Expr]
    depth: int
    followed: Sequence[int]  # the reader's axes that move it

    def region(self, stage: Stage, whole: Region) -> Region:
        """Rows take turns in a ring, so that those which two bands share are computed once."""
        axis, places = len(self.first) - 1, 1 << (self.depth - 1).bit_length()
        size = places * prod(stage.shape[axis + 1 :]) + 2 * whole.origin
        strides = (*[0] * axis, *whole.strides[axis:])
        return Region(whole.origin, size, strides, Ring(axis, places))


def band_of(stage: Stage, reader: Kernel, axes: Axes) -> Band | None:
    """None unless the band fits in cache, and the reader's loops go through the stage once."""
    indices = reader.output.indices
    loops = {indices[axis]: axis for axis in axes.outer}
    known = loops.keys() | {i for i, n in zip(indices, reader.output.shape, strict=True) if n == 1}
    counts = {node.args[0]: node.args[1].attr for node in reader.nodes if node.op == "fold"}
    reads = [read.args for read in reader.reads if read.attr is stage]
    first, depth = [], 1
    for positions in list(zip(*reads, strict=True))[:-1]:
        start, reach = _window(positions, counts)
        if start is None or not start.free <= known or reach > _MAX_DEPTH:
            break
        first.append(take_shortcuts(start, ()))
        if (depth := reach) > 1:
            break
    followed = sorted({loops[index] for each in first for index in each.free if index in loops})
    if not followed:
        return None
    rows, moves = prod(stage.shape[: len(first)]), prod(axes.shape[: followed[-1] + 1])
    if depth == 1:
        goes_once = moves <= rows
    else:  # it slides, perhaps by less than a row at a time
        goes_once = prod(axes.shape[: followed[-1]]) <= prod(stage.shape[: len(first) - 1])
    fits = depth * stage.nbytes <= rows * _MAX_BYTES
    enough = min(moves, rows // depth) >= _MIN_ROWS
    return Band(first, depth, followed) if goes_once and fits and enough else None


def _window(positions: Sequence[Expr], counts: Mapping[Expr, int]) -> tuple[Expr | None, int]:
    """If the positions differ only by taps and constants: the least, and how many they span."""
    bases, ends = [], []
    for terms, constant in map(linear, positions):
        bases.append({term: factor for term, factor in terms.items() if term not in counts})
        moves = [factor * (counts[tap] - 1) for tap, factor in terms.items() if tap in counts]
        ends += [constant + sum(bound(move, 0) for move in moves) for bound in (min, max)]
    if any(each != bases[0] for each in bases):
        return None, 0
    return total(bases[0].items(), const(0)) + min(ends), max(ends) - min(ends) + 1
