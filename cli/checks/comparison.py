"""Comparing one pair of files."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import numpy as np

from ...ops.layouts import axes_of
from .causes import likely_cause
from .guesses import Cause
from .measure import Difference, Tolerance, measure
from .pairs import Operand

Result = Literal["identical", "within tolerance", "different", "missing", "unreadable"]


@dataclass(frozen=True)
class Rules:
    tolerance: Tolerance
    max_bad: int | Fraction  # a count, or a share of the values
    is_exact: bool  # no allowance was given, so the dtypes must be the same too

    def allowed(self, size: int) -> int | Fraction:
        return self.max_bad * size if isinstance(self.max_bad, Fraction) else self.max_bad


@dataclass(frozen=True)
class Comparison:
    """Holds no arrays, so that a folder's worth of them stays small."""

    result: Result
    problem: str | None = None  # whatever is wrong apart from the values
    shapes: tuple[tuple[int, ...], ...] = ()
    dtypes: tuple[np.dtype, ...] = ()
    layout: str | None = None
    difference: Difference | None = None
    worst_position: tuple[int, ...] | None = None  # on the axes of `layout`
    worst_values: tuple[np.generic, ...] = ()
    peak: float = 0
    cause: Cause | None = None

    @property
    def passed(self) -> bool:
        return self.result in ("identical", "within tolerance")


def compare(a: Operand, b: Operand, rules: Rules) -> Comparison:
    arrays = a.values, b.values
    shapes, dtypes = tuple(each.shape for each in arrays), tuple(each.dtype for each in arrays)
    if shapes[0] != shapes[1]:
        cause = likely_cause(*arrays, b.axes, rules.tolerance, None)
        return Comparison("different", "the shapes differ", shapes, dtypes, cause=cause)

    axes = b.axes
    found = measure(*arrays, rules.tolerance)
    too_many = found.bad > rules.allowed(found.size)
    problem = "the dtypes differ" if dtypes[0] != dtypes[1] else None
    result = "within tolerance" if found.unequal or problem else "identical"
    if too_many or (problem and rules.is_exact):
        result = "different"
    return Comparison(
        result,
        problem,
        shapes,
        dtypes,
        axes.layout and axes_of(axes.layout),
        found,
        found.index and axes.position(found.index),
        tuple(each[found.index] for each in arrays) if found.index else (),
        _peak(b.values.dtype, found),
        likely_cause(*arrays, axes, rules.tolerance, found) if too_many else None,
    )


def _peak(dtype: np.dtype, found: Difference) -> float:
    """What PSNR takes for full scale. Only small integer types are meant to be filled."""
    if dtype.kind in "iu" and dtype.itemsize <= 2:
        return 256**dtype.itemsize - 1
    return found.range_b.span or found.range_b.magnitude or 1
