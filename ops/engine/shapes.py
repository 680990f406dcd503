"""Arithmetic on shapes."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod


def c_strides(shape: Sequence[int], item: int = 1) -> tuple[int, ...]:
    """The strides of C order, for elements of this size."""
    return tuple(prod(shape[axis + 1 :]) * item for axis in range(len(shape)))


def boxes(shape: Sequence[int], room: int) -> Iterator[tuple[slice, ...]]:
    """Boxes of at most `room` elements that cover the shape, in C order."""
    parts = []
    for side in reversed(shape):
        step = max(min(side, room), 1)
        parts.append([slice(at, min(at + step, side)) for at in range(0, side, step)])
        room //= step
    return product(*reversed(parts))
