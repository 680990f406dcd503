"""The usual mistakes of a port, each as a way to make A out of B. Nothing is copied."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np

from ...ops.layouts import show
from .axes import Axes, Plane
from .measure import Tolerance, errors_between
from .pieces import Piece, along, box_around, pieces

_LONGEST_SHIFT = 8
_NEAR_VALUES = 2048
_HIGHEST_PERMUTED_RANK = 5
_SCALES = (255, 256, 257, 65535)
_LAYOUT_CHANGES = {
    (1, 0): "rows and columns are exchanged",
    (1, 0, 2): "rows and columns are exchanged",
    (2, 0, 1): "CHW against HWC",
    (1, 2, 0): "HWC against CHW",
    (0, 3, 1, 2): "NCHW against NHWC",
    (0, 2, 3, 1): "NHWC against NCHW",
    (0, 4, 1, 2, 3): "NCDHW against NDHWC",
    (0, 2, 3, 4, 1): "NDHWC against NCDHW",
}


@dataclass(frozen=True)
class Cause:
    kind: str  # a word for scripts
    text: str


@dataclass(frozen=True)
class _Reordered:
    """An order that no view can give, applied to one piece at a time."""

    array: np.ndarray
    axis: int
    order: tuple[int, ...]

    def __getitem__(self, piece: Piece) -> np.ndarray:
        whole_axis = (*piece[: self.axis], slice(None), *piece[self.axis + 1 :])
        return self.array[whole_axis].take(self.order[piece[self.axis]], self.axis)


@dataclass(frozen=True)
class Guess:
    """That `actual` is the mean of `terms`, times `scale`. `part` is all that it speaks for."""

    cause: Cause
    actual: np.ndarray
    terms: tuple[np.ndarray | _Reordered, ...]
    scale: float = 1
    part: Piece = ()

    def holds(self, tolerance: Tolerance) -> bool:
        return all(self._holds_in(piece, tolerance) for piece in pieces(self.actual.shape))

    def holds_near(self, index: tuple[int, ...] | None, tolerance: Tolerance) -> bool:
        """A quick first test, around an index of the whole array or else in the middle."""
        shape = self.actual.shape
        if index is None or len(index) != len(shape):
            index = tuple(size // 2 for size in shape)
        starts = [each.start or 0 for each in self.part] or [0] * len(shape)
        centre = [place - start for place, start in zip(index, starts, strict=True)]
        longest = sorted(range(len(shape)), key=lambda axis: -shape[axis])
        near = box_around(shape, centre, longest, 2 * _LONGEST_SHIFT + 1, _NEAR_VALUES)
        return self._holds_in(near, tolerance)

    def _holds_in(self, piece: Piece, tolerance: Tolerance) -> bool:
        expected = self.terms[0][piece]
        if len(self.terms) > 1 or self.scale != 1:
            with np.errstate(all="ignore"):
                total = np.array([term[piece] for term in self.terms], np.float64).sum(axis=0)
                expected = total * (self.scale / len(self.terms))
        return not tolerance.exceeded(errors_between(self.actual[piece], expected), expected).any()


def guesses(a: np.ndarray, b: np.ndarray, axes: Axes) -> Iterator[Guess]:
    """The simplest come first. `axes` are those of B."""
    if a.shape == b.shape:
        yield from _channel_orders(a, b, axes)
        yield from _flips(a, b, axes)
    if a.size == b.size:
        yield from _quarter_turns(a, b, axes)
        yield from _axis_orders(a, b, "AB")
        yield from _axis_orders(b, a, "BA")
    if a.shape == b.shape:
        yield from _scales(a, b)
        for plane in axes.planes:
            yield from _shifts(a, b, axes, plane)
    elif a.ndim == b.ndim:
        common = tuple(map(min, a.shape, b.shape, strict=True))
        corner = tuple(map(slice, common))
        text = f"they agree in the {show(common)} that both have, so only the size is wrong"
        yield Guess(Cause("size", text), a[corner], (b[corner],))


def shift_text(axes: Axes, plane: Plane, distances: tuple[float, ...]) -> str:
    moves = zip(distances[::-1], plane[::-1], strict=True)
    return " and ".join(f"{far:+g} px along {axes.name(axis)}" for far, axis in moves if far)


def _channel_orders(a: np.ndarray, b: np.ndarray, axes: Axes) -> Iterator[Guess]:
    for axis in axes.colour_axes:
        for order in list(permutations(range(b.shape[axis])))[1:]:
            text = f"channels swapped: A has {axes.name(axis)} of B in the order {order}"
            if order in ((2, 1, 0), (2, 1, 0, 3)):
                text += ", as between RGB and BGR"
            yield Guess(Cause("channels", text), a, (_Reordered(b, axis, order),))


def _flips(a: np.ndarray, b: np.ndarray, axes: Axes) -> Iterator[Guess]:
    for flipped in [*[(axis,) for axis in range(b.ndim)], *axes.planes]:
        text = f"A is B flipped along {' and '.join(map(axes.name, flipped[::-1]))}"
        yield Guess(Cause("flipped", text), a, (np.flip(b, flipped),))


def _quarter_turns(a: np.ndarray, b: np.ndarray, axes: Axes) -> Iterator[Guess]:
    for plane, (turns, way) in product(axes.planes, [(1, "anticlockwise"), (-1, "clockwise")]):
        turned = np.rot90(b, turns, plane)
        if turned.shape == a.shape:
            yield Guess(Cause("turned", f"A is B turned 90 degrees {way}"), a, (turned,))


def _axis_orders(one: np.ndarray, other: np.ndarray, names: str) -> Iterator[Guess]:
    """That `one` is a transpose of `other`, or at least holds its values in that order."""
    orders = [tuple(range(other.ndim))]
    if other.ndim <= _HIGHEST_PERMUTED_RANK:
        orders = list(permutations(orders[0]))
    # With axes of length 1 several orders do the same, and those with a name say it best.
    orders[1:] = sorted(orders[1:], key=lambda order: order not in _LAYOUT_CHANGES)
    for order in orders:
        moved = other.transpose(order)
        same_shape = moved.squeeze().shape == one.squeeze().shape
        if not (same_shape or one.flags.c_contiguous):
            continue  # reshaping would copy it
        how = f"{names[1]} with its axes in the order {order}"
        how += f" ({_LAYOUT_CHANGES[order]})" if order in _LAYOUT_CHANGES else ""
        if order == orders[0]:
            cause = Cause("reshaped", "the same values in the same order, in another shape")
        elif same_shape:
            cause = Cause("transposed", f"transposed: {names[0]} is {how}")
        else:
            cause = Cause("layout", f"another layout: the memory of {names[0]} holds {how}")
        yield Guess(cause, one.reshape(moved.shape), (moved,))


def _scales(a: np.ndarray, b: np.ndarray) -> Iterator[Guess]:
    for scale in _SCALES:
        yield Guess(Cause("scaled", f"A is B scaled by {scale}"), a, (b,), scale)
        yield Guess(Cause("scaled", f"A is B scaled by 1/{scale}"), a, (b,), 1 / scale)


def _shifts(a: np.ndarray, b: np.ndarray, axes: Axes, plane: Plane) -> Iterator[Guess]:
    reaches = [min(_LONGEST_SHIFT, b.shape[axis] // 4) for axis in plane]
    whole = product(*[range(-reach, reach + 1) for reach in reaches])
    halves = product(*[(-0.5, 0, 0.5) if reach else (0,) for reach in reaches])
    for distances in sorted(filter(any, [*whole, *halves]), key=lambda each: math.hypot(*each)):
        part, sources = {}, []
        for axis, far in zip(plane, distances, strict=True):
            taps = {math.floor(far), math.ceil(far)}
            start, stop = max(*taps, 0), b.shape[axis] + min(*taps, 0)
            part[axis] = slice(start, stop)
            sources.append([(axis, slice(start - tap, stop - tap)) for tap in taps])
        terms = tuple(b[along(b.ndim, dict(source))] for source in product(*sources))
        cause = Cause("shifted", f"A is B shifted by {shift_text(axes, plane, distances)}")
        overlap = along(b.ndim, part)
        yield Guess(cause, a[overlap], terms, part=overlap)
