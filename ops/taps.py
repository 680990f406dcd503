"""The taps around one position: which pixels they read, and how those are blended."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .borders import BORDERS, discarded_outside
from .engine.dtypes import INDEX
from .engine.expr import (
    Case,
    Expr,
    all_of,
    any_of,
    below,
    cast,
    clamp,
    floor,
    fmod,
    fold,
    is_nan,
    maximum,
    minimum,
    pick,
    select,
    shortcut,
)
from .engine.stage import MAX_SIDE
from .filters import Filter
from .tensors import At, Tensor


def is_finite(value: Expr) -> Expr:
    return abs(value) < float("inf")


def weighted_sum(
    count: Expr | int, tap: Callable[[Expr], tuple[Expr, Expr]], skip_zeros: bool
) -> Expr:
    """The sum of weight * value over taps. Skipping zero weights keeps a NaN from spreading."""

    def term(index: Expr) -> tuple[Expr, Expr]:
        weight, value = tap(index)
        return weight, select(weight.equals(0), 0, value) if skip_zeros else value

    return fold("dot", count, term)


def unless_nan(quick: Expr, general: Expr) -> Expr:
    """A sum that did not skip zero weights is right unless it is NaN."""
    return shortcut(~is_nan(quick), quick, general)


@dataclass
class Taps:
    values: Tensor
    fill: Tensor
    filter: Filter
    borders: dict[str, str]
    has_nan: bool  # whether the values may hold NaN or infinity

    def sample(self, at: At, point: Mapping[str, Expr]) -> Expr:
        whole, weights, interior, lost = {}, {}, [], []
        for axis, x in point.items():
            whole[axis], fraction, is_interior, is_lost = self._place(axis, x)
            if self.filter.taps > 1:
                weights[axis] = self.filter.weights(cast(fraction, self.values.element))
            interior.append(is_interior)
            lost.append(is_lost)

        first = {axis: self._first_tap(axis, x, any_of(lost)) for axis, x in whole.items()}
        general = self._blend(at, first, weights, self._read_with_border, self.has_nan)
        general = select(any_of(lost), self.fill[at], general)
        if "constant" in self.borders.values():
            general = shortcut(any_of(lost), self.fill[at], general, Case.OUTSIDE)

        first = {axis: cast(x, INDEX) - self.filter.before for axis, x in whole.items()}
        quick = self._blend(at, first, weights, self.values.__getitem__, False)
        quick = unless_nan(quick, general) if self.has_nan else quick
        return shortcut(all_of(interior), quick, general)

    def _place(self, axis: str, x: Expr) -> tuple[Expr, Expr, Expr, Expr]:
        """A coordinate's pixel and fraction; whether all taps are inside; whether it is fill."""
        before, after = self.filter.before, self.filter.taps - 1 - self.filter.before
        last = cast(self.values.extent(axis) - 1, x.dtype)
        if self.borders[axis] in ("replicate", "undefined") and self.filter.taps <= 2:
            # These taps would all read the edge pixel: going there leaves no edge case.
            near = clamp(x, 0, last)
            whole = minimum(floor(near), maximum(last - 1, 0)) if after else near
            return whole, near - whole, is_finite(x) & (last >= after), ~is_finite(x)
        whole = floor(x) if after else x
        found = is_finite(x)
        if self.borders[axis] == "constant":
            found = (whole >= -after) & (whole <= last + before)
        return whole, x - whole, (whole >= before) & (whole <= last - after), ~found

    def _first_tap(self, axis: str, whole: Expr, lost: Expr) -> Expr:
        """An index that the border treats like this coordinate's, however large that is."""
        size, period = self.values.extent(axis), BORDERS[self.borders[axis]].period
        whole = select(lost, self.filter.before, whole)
        if period is not None:
            reduced = fmod(whole, cast(period(size), whole.dtype))
            whole = shortcut(abs(whole) < MAX_SIDE, whole, reduced, Case.USUAL)
        elif self.borders[axis] != "constant":
            whole = clamp(whole, -self.filter.taps, cast(size + self.filter.taps, whole.dtype))
        return cast(whole, INDEX) - self.filter.before

    def _read_with_border(self, at: At) -> Expr:
        moved, present = {}, []
        for axis, name in self.borders.items():
            index, size = at[axis], self.values.extent(axis)
            in_one_run = name == "constant" and axis == "W"
            moved[axis] = (discarded_outside if in_one_run else BORDERS[name].stand_in)(index, size)
            present += [below(index, size)] if name == "constant" else []
        return select(all_of(present), self.values[at.moved(moved)], self.fill[at])

    def _blend(
        self,
        at: At,
        first: Mapping[str, Expr],
        weights: Mapping[str, list[Expr]],
        read: Callable[[At], Expr],
        skip_zeros: bool,
    ) -> Expr:
        if self.filter.taps == 1:
            return read(at.moved(first))

        def along(axes: str, at: At) -> Expr:
            if not axes:
                return read(at)
            axis = axes[0]

            def tap(index: Expr) -> tuple[Expr, Expr]:
                inner = along(axes[1:], at.moved({axis: first[axis] + index}))
                return pick(index, weights[axis]), inner

            return weighted_sum(self.filter.taps, tap, skip_zeros)

        return along(self.values.spatial, at)
