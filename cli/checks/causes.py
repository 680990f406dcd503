"""Naming the likely cause of a mismatch, only when chance could hardly have made it fit."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from .axes import Axes, Plane
from .guesses import Cause, Guess, guesses, shift_text
from .measure import Difference, Range, Tolerance, errors_between, measure
from .pieces import Piece, along, box_around, pieces

_LOG_CHANCE = math.log(1e-6)  # a fit that is likelier than this may be luck
_SMALL_SHARE = 1 / 16  # of the values' span: a wider allowance would let unrelated data fit
_FEWEST_VALUES = 32
_FEWEST_MENDED = 7  # mending fewer could always be luck
_WIDEST_BORDER = 8
_VALUES_TO_TRY, _PASSES_TO_TRY = 1 << 24, 4  # guessing stops once both are spent
_FIT_SIDE, _FIT_VALUES = 128, 1 << 16


def likely_cause(
    a: np.ndarray, b: np.ndarray, axes: Axes, tolerance: Tolerance, difference: Difference | None
) -> Cause | None:
    """`difference` is that of A from B, or None if their shapes differ."""
    if difference is None:
        return _cause_of_shapes(a, b, axes, tolerance)
    mismatch = _Mismatch(a, b, axes, tolerance, difference)
    plane = next(iter(axes.planes), None)
    return (
        mismatch.offset()
        or mismatch.rounding()
        or mismatch.mistake()
        or (plane and mismatch.border(plane))
        or mismatch.fill()
        or (plane and mismatch.fractional_shift(plane))
    )


def _cause_of_shapes(a: np.ndarray, b: np.ndarray, axes: Axes, given: Tolerance) -> Cause | None:
    values = measure(b, b, given).range_b
    noise = max(_rounding_error(each.dtype, values) for each in (a, b))
    tolerance = _for_guesses(given, noise, values)
    for guess in _promising(guesses(a, b, axes), lambda _: tolerance, None):
        if _is_hard_to_match(guess.actual, tolerance) and guess.holds(tolerance):
            return guess.cause
    return None


def _is_hard_to_match(values: np.ndarray, tolerance: Tolerance) -> bool:
    """By luck, that is: judged by how often a sample of the values match each other."""
    sample = values.flat[np.linspace(0, values.size - 1, min(values.size, 251), dtype=int)]
    agreement = 1 - tolerance.exceeded(errors_between(sample[:, None], sample), sample).mean()
    return values.size * math.log(agreement) < _LOG_CHANCE


def _rounding_error(dtype: np.dtype, values: Range) -> float:
    """How far apart two sound ways to compute these values may come out."""
    if dtype.kind != "f":
        return 1
    return max(2 * float(np.finfo(dtype).eps), 1e-5) * values.magnitude


def _for_guesses(given: Tolerance, noise: float, values: Range) -> Tolerance:
    """A mistake seldom comes without a little rounding on top, but too much would fit anything."""
    limit = values.span * _SMALL_SHARE
    rtol = min(given.rtol, limit / values.magnitude) if limit else 0
    return Tolerance(min(max(given.atol, noise), limit), rtol)


def _promising(
    every: Iterator[Guess], tolerance: Callable[[Guess], Tolerance], suspect: tuple[int, ...] | None
) -> Iterator[Guess]:
    """Those that hold near the suspect index, until they would take too many passes to test."""
    room = _VALUES_TO_TRY
    for tried, guess in enumerate(
        each for each in every if each.holds_near(suspect, tolerance(each))
    ):
        room -= guess.actual.size
        if room < 0 and tried >= _PASSES_TO_TRY:
            return
        yield guess


def _border_cause(pixels: np.ndarray, size: tuple[int, int], width: int) -> Cause | None:
    """Names the fewest edges that hold all these pixels, if luck would not put them there."""
    (y, x), (rows, columns) = pixels.T, size
    near = {
        "top": y < width,
        "bottom": y >= rows - width,
        "left": x < width,
        "right": x >= columns - width,
    }
    choices = [edges for count in range(1, 5) for edges in combinations(near, count)]
    edges = next(each for each in choices if np.any([near[edge] for edge in each], axis=0).all())
    across = len({"top", "bottom"}.intersection(edges))
    frame = rows * columns - (rows - across * width) * (columns - (len(edges) - across) * width)
    drawn = np.arange(len(pixels))  # one at a time, without replacement
    log_chance = np.log((frame - drawn) / (rows * columns - drawn)).sum()
    # Any of the choices might have fitted, but the whole frame is expected beforehand.
    if log_chance + math.log(len(choices) if len(edges) < 4 else 1) >= _LOG_CHANCE:
        return None
    where = "edges" if len(edges) == 4 else f"edge at the {' and '.join(edges)}"
    return Cause("border", f"border only: they agree from {width} px inside the {where}")


@dataclass
class _Mismatch:
    a: np.ndarray
    b: np.ndarray
    axes: Axes
    given: Tolerance
    difference: Difference

    @cached_property
    def worst(self) -> tuple[int, ...]:
        return self.difference.index or (0,) * self.a.ndim

    @cached_property
    def noise(self) -> float:
        found = self.difference
        return max(
            _rounding_error(self.a.dtype, found.range_a),
            _rounding_error(self.b.dtype, found.range_b),
        )

    @cached_property
    def tolerance(self) -> Tolerance:
        """The user's, with room for rounding."""
        usual = _for_guesses(Tolerance(), self.noise, self.difference.range_b)
        return Tolerance(max(self.given.atol, usual.atol), self.given.rtol)

    def tolerance_for(self, guess: Guess) -> Tolerance:
        found, scale = self.difference, guess.scale
        scaled = Range(found.range_b.low * scale, found.range_b.high * scale)
        values = min(found.range_a, scaled, key=lambda each: each.span)
        if scale == 1:
            return _for_guesses(self.given, self.noise, values)
        # Half a step of B at most, or 255 could not be told from 256.
        noise = 0.501 * scale * _rounding_error(self.b.dtype, found.range_b)
        return _for_guesses(Tolerance(), max(noise, _rounding_error(self.a.dtype, scaled)), values)

    @cached_property
    def is_telling(self) -> bool:
        """Whether there are enough finite values, and they differ enough, to judge an error by."""
        found = self.difference
        return found.finite >= 8 and found.range_b.span > 0 and math.isfinite(found.largest)

    def offset(self) -> Cause | None:
        errors = self.difference.range_of_errors
        noise = self.tolerance.atol if self.a.dtype.kind == self.b.dtype.kind == "f" else 0
        steady = errors.span <= min(noise, errors.magnitude * _SMALL_SHARE)
        if self.is_telling and steady and self.difference.finite >= _FEWEST_VALUES:
            return Cause("offset", f"A is B {(errors.low + errors.high) / 2:+.4g} everywhere")
        return None

    def rounding(self) -> Cause | None:
        found = self.difference
        limit = min(self.noise, found.range_b.span * _SMALL_SHARE)
        if not self.is_telling or found.largest > limit:
            return None
        if self.a.dtype.kind == self.b.dtype.kind == "f":
            return Cause("rounding", "floating-point rounding: only the last digits differ")
        text, errors = "rounding: no value is off by more than 1", found.range_of_errors
        if found.unequal >= _FEWEST_VALUES and errors.low * errors.high >= 0:
            text += f", and {'A' if errors.low < 0 else 'B'} is always the lower"
            text += " (truncation, or another rule for ties)"
        return Cause("rounding", text)

    def mistake(self) -> Cause | None:
        if self.difference.unequal < _FEWEST_MENDED:
            return None
        every = guesses(self.a, self.b, self.axes)
        fitting = filter(self._fits, _promising(every, self.tolerance_for, self.worst))
        return next((guess.cause for guess in fitting), None)

    def _fits(self, guess: Guess) -> bool:
        """It must hold everywhere, and mend so many values that this is no accident."""
        tolerance = self.tolerance_for(guess)
        if not guess.holds(tolerance):
            return False
        before = measure(self.a[guess.part], self.b[guess.part], tolerance)
        agreement = (before.size - before.bad + 1) / (before.size + 2)  # never quite 0 or 1
        return before.size * math.log(agreement) < _LOG_CHANCE

    def border(self, plane: Plane) -> Cause | None:
        shape, tolerance = self.a.shape, self.tolerance
        for width in range(1, min(_WIDEST_BORDER, *[shape[axis] // 4 for axis in plane]) + 1):
            inner = along(len(shape), dict.fromkeys(plane, slice(width, -width)))
            guess = Guess(Cause("border", ""), self.a[inner], (self.b[inner],), part=inner)
            if guess.holds_near(self.worst, tolerance) and guess.holds(tolerance):
                size = shape[plane[0]], shape[plane[1]]
                return _border_cause(self._bad_pixels(plane, tolerance), size, width)
        return None

    def _bad_pixels(self, plane: Plane, tolerance: Tolerance) -> np.ndarray:
        """Rows of y, x. The channels of one pixel go wrong together, so they count once."""
        others = tuple(axis for axis in range(self.a.ndim) if axis not in plane)
        found = set()
        for piece in pieces(self.a.shape):
            places = np.argwhere(self._bad(piece, tolerance).any(others))
            found.update(map(tuple, (places + [piece[axis].start for axis in plane]).tolist()))
        return np.array(list(found)).reshape(-1, 2)

    def _bad(self, piece: Piece, tolerance: Tolerance) -> np.ndarray:
        return tolerance.exceeded(errors_between(self.a[piece], self.b[piece]), self.b[piece])

    def fill(self) -> Cause | None:
        for name, array in (("A", self.a), ("B", self.b)):
            value, count = np.atleast_1d(array[self.worst]), 0
            for piece in pieces(array.shape):
                wrong = array[piece][self._bad(piece, self.tolerance)]
                if errors_between(wrong, value).any():
                    break
                count += wrong.size
            else:
                if count >= _FEWEST_VALUES:
                    text = (
                        f"{name} is {value[0]} wherever they differ: a fill, or a part not written"
                    )
                    return Cause("fill", text)
        return None

    def fractional_shift(self, plane: Plane) -> Cause | None:
        """A small shift leaves the gradient times the shift as the error, whatever the filter."""
        a, b = (self._window(each, plane) for each in (self.a, self.b))
        if min(a.shape[:2]) < 16 or not (np.abs([a, b]) < 1e100).all():
            return None
        gradients = [np.gradient((a + b) / 2, axis=axis) for axis in (0, 1)]
        slopes = np.stack([g[2:-2, 2:-2].ravel() for g in gradients], 1)
        errors = (b - a)[2:-2, 2:-2].ravel()
        slopes, errors = slopes - slopes.mean(axis=0), errors - errors.mean()
        shift = np.linalg.lstsq(slopes, errors)[0]
        explained = np.var(errors - slopes @ shift) < 0.3 * np.var(errors)
        if not explained or not 0.1 <= np.abs(shift).max() <= 1.25:
            return None
        distances = tuple(shift.round(1).tolist())
        return Cause(
            "shifted", f"A is B shifted by about {shift_text(self.axes, plane, distances)}"
        )

    def _window(self, array: np.ndarray, plane: Plane) -> np.ndarray:
        """A bounded part around the largest error, as f64 with the plane's axes first."""
        axes = [*plane, *[axis for axis in range(array.ndim)[::-1] if axis not in plane]]
        box = box_around(array.shape, self.worst, axes, _FIT_SIDE, _FIT_VALUES)
        return np.moveaxis(array[box], plane, (0, 1)).astype(np.float64)
