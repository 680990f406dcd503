"""What one unit of a schedule computes and stores, as expressions of its loop variables."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .addresses import Addresser, LoadRules
from .expr import Expr, const, minimum, variable
from .lower import Instantiator, taps_to_unroll
from .schedule import Schedule
from .stage import Computed


class Store(NamedTuple):
    """Values that lie side by side in the output, for one lane."""

    offset: Expr
    values: list[Expr]


class Unit:
    """`loops` has a variable for each axis that is not unrolled, from the outermost inwards.

    The vector axis's counts units, and the inner axis's counts groups of `jam`.
    """

    def __init__(self, output: Computed, schedule: Schedule, extents: Sequence[Expr]) -> None:
        self._output, self._schedule = output, schedule
        self.loops = {
            axis: variable(1 if schedule.single_vector and axis == schedule.vector else None)
            for axis in (*schedule.outer, schedule.vector, schedule.inner)
            if axis is not None
        }
        self.lane = variable(schedule.lanes)
        self.length = schedule.lanes * schedule.phases
        self._corner = [self.loops.get(axis, const(0)) for axis in range(len(extents))]
        self._corner[schedule.vector] *= self.length
        if schedule.inner is not None and schedule.jam > 1:
            # The last group overlaps the one before.
            start = self._corner[schedule.inner] * schedule.jam
            self._corner[schedule.inner] = minimum(start, extents[schedule.inner] - schedule.jam)
        self._left = extents[schedule.vector] - self._corner[schedule.vector]

    def lower(
        self,
        body: Expr,
        addresser: Addresser,
        rules: LoadRules | None,
        unrolled_reads: int,
        extras: Sequence[Expr] = (),
    ) -> tuple[list[Store], Expr, list[Expr]]:
        """The stores; how many positions are left along the vector axis; the extras, lowered."""
        schedule = self._schedule
        instantiate = Instantiator(taps_to_unroll(body, unrolled_reads), schedule.lanes > 1)
        apart = [(axis, side) for axis, side in schedule.unrolled if axis < schedule.vector]
        apart += [] if schedule.inner is None else [(schedule.inner, schedule.jam)]
        together = [(axis, side) for axis, side in schedule.unrolled if axis > schedule.vector]
        together.insert(0, (schedule.vector, schedule.phases))

        stores = []
        for start in _box(self._corner, apart):
            address = addresser.address(self._output, start)
            if schedule.lanes > 1:
                start[schedule.vector] += self.lane * schedule.phases
            values = [instantiate(body, self._named(at)) for at in _box(start, together)]
            stores.append(Store(address.shared + address.constant, values))
        extras = [instantiate(each, self._named(self._corner)) for each in extras]
        roots = [*extras, *[value for store in stores for value in store.values]]
        bound = addresser.bind(roots, rules, self.loops[schedule.vector])
        stores = [Store(offset, [bound[each] for each in values]) for offset, values in stores]
        return stores, self._left, [bound[each] for each in extras]

    def _named(self, position: Sequence[Expr]) -> Mapping[Expr, Expr]:
        return dict(zip(self._output.indices, position, strict=True))


def roots_of(stores: Sequence[Store]) -> list[Expr]:
    return [each for store in stores for each in (*store.values, store.offset)]


def _box(corner: Sequence[Expr], sides: Sequence[tuple[int, int]]) -> list[list[Expr]]:
    """Every position in a box at this corner, in row order."""
    positions = [list(corner)]
    for axis, side in sides:
        positions = [
            [*at[:axis], at[axis] + step, *at[axis + 1 :]]
            for at in positions
            for step in range(side)
        ]
    return positions
