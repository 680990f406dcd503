"""Sampling with OpenCV at given points, and where its answer cannot be trusted."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import cv2
import numpy as np

from ...ops.borders import borders_by_axis
from ...ops.engine.dtypes import NAMES
from ...ops.filters import FILTERS
from . import reference
from .reference import VERSION, Expected, NotComparable

Warp = Callable[..., np.ndarray]  # (image, filter flag, dst=, borderMode=, borderValue=)

STEPS = 32  # per pixel, where OpenCV snaps coordinates
_LONGEST_SIDE = 32766
_FAR_OUTSIDE = -1000
_FARTHEST = 3  # in sides: further out, the rounding of an f32 coordinate exceeds the tolerance
_NEAR_TIE = 2e-3
# Linear and cubic are polynomials within a pixel, which this many steps pin down exactly.
_STEPS_TO_FIT = {"linear": 2, "cubic": 4, "lanczos4": 5}


def on_steps(values: np.ndarray) -> bool:
    with np.errstate(invalid="ignore"):
        return not (np.abs(values - snapped(values)) > 1e-12).any()


def snapped(values: np.ndarray) -> np.ndarray:
    return (np.rint(values.astype(np.float64) * STEPS) / STEPS).astype(values.dtype)


@dataclass(frozen=True)
class Sampler:
    """Points are (N or 1, H, W, 2), in pixels and in x,y order."""

    images: np.ndarray
    interp: str
    border: Any
    fill: Any = 0
    onto: np.ndarray | None = None

    @cached_property
    def borders(self) -> tuple[str, str]:
        names = borders_by_axis(self.border, "HW")
        return names["W"], names["H"]

    @property
    def size(self) -> np.ndarray:
        return np.array([self.images.shape[2], self.images.shape[1]])

    @property
    def fills(self) -> np.ndarray:
        """OpenCV subtracts the fill under any border, which costs precision if it is large."""
        return reference.channel_fills(self.fill if "constant" in self.borders else 0, self.images)

    @property
    def snaps(self) -> bool:
        """Whether OpenCV would round coordinates to its steps."""
        if self.interp == "nearest":
            return False
        if VERSION < (5, 0) or self.interp == "lanczos4":
            return True
        usual = NAMES[self.images.dtype] in ("u8", "u16", "f32") and self.images.shape[-1] != 2
        return self.interp == "linear" and not usual

    def at_exact(
        self, points: np.ndarray, method: str = "cv2.remap", warp: Warp | None = None
    ) -> Expected:
        """For points that both sides hold exactly, and that OpenCV will not move."""
        share = reference.TABLE_WEIGHTS if self.snaps else reference.FLOAT_WEIGHTS
        return self._expected(self._sample(points, warp), points, method, share)

    def at_computed(
        self,
        points: np.ndarray,
        method: str = "cv2.remap",
        warp: Warp | None = None,
        terms: np.ndarray | None = None,
    ) -> Expected:
        """For points that each side works out. `terms` is how large the sums behind them get."""
        side = int(max(*self.size, *points.shape[1:3]))
        share = max(reference.PER_PIXEL_OF_SIDE * side, reference.TABLE_WEIGHTS)
        if self.snaps:
            values, method = self._between_steps(points), "cv2.remap, fitted between 1/32 px steps"
        else:
            values = self._sample(points, warp)
        expected = self._expected(values, points, method, share)
        with np.errstate(invalid="ignore"):
            rough = _any_axis(~((np.abs(points) if terms is None else terms) <= _FARTHEST * side))
            if self.borders == ("constant", "constant"):
                rough &= ~self._outside(points, margin=1)
            expected.leave_out("coordinates too large for f32", rough)
            if self.interp == "nearest":
                ties = np.abs(points % 1 - 0.5) < max(_NEAR_TIE, 2 * share)
                expected.leave_out("near a tie", _any_axis(ties))
        return expected

    def _check(self, points: np.ndarray) -> None:
        nearest = self.interp == "nearest"
        dtypes = reference.MOVED_DTYPES if nearest else reference.BLENDED_DTYPES
        reference.require_dtype(self.images.dtype, dtypes)
        if max(*self.size, *points.shape[1:3]) > _LONGEST_SIDE:
            raise NotComparable(f"OpenCV refuses sides above {_LONGEST_SIDE:,}")
        mirrors = self.borders[0] in ("reflect101", "transparent")
        if VERSION == (5, 0) and self.interp == "cubic" and mirrors and 1 in self.size:
            raise NotComparable("OpenCV 5.0 hangs on cubic with this border and a side of 1")

    def _sample(self, points: np.ndarray, warp: Warp | None = None) -> np.ndarray:
        self._check(points)
        maps = _tamed(points).astype(np.float32)

        def call(image: np.ndarray, item: int, channels: slice) -> np.ndarray:
            run = warp or partial(_remap, maps[item % len(maps)])
            return run(
                image,
                reference.FILTER_FLAGS[self.interp],
                dst=None if self.onto is None else self.onto[item, ..., channels].copy(),
                borderMode=reference.BORDER_FLAGS[self.borders[0]],
                borderValue=self.fills[channels].tolist(),
            )

        return reference.each_image(self.images, call)

    def _between_steps(self, points: np.ndarray) -> np.ndarray:
        """Sample at the steps around each point, and fit a polynomial through those values."""
        self._check(points)
        dtype = np.result_type(self.images.dtype, np.float32)
        onto = None if self.onto is None else self.onto.astype(dtype)
        floats = replace(self, images=self.images.astype(dtype), fill=self.fills, onto=onto)

        count = _STEPS_TO_FIT[self.interp]
        points = _tamed(points)
        pixel = np.floor(points)
        place = (points - pixel) * STEPS
        first = np.floor(place + 1 - count / 2).clip(0, STEPS + 1 - count)  # all in this pixel
        weights = [_lagrange(place - first, node, count) for node in range(count)]
        total = np.zeros(())
        with np.errstate(invalid="ignore"):
            for i, j in product(range(count), repeat=2):
                values = floats._sample(pixel + np.add(first, (i, j)) / STEPS)
                total = total + values * (weights[i][..., :1] * weights[j][..., 1:])
        return reference.stored(total, self.images.dtype)

    def _expected(
        self, values: np.ndarray, points: np.ndarray, method: str, share: float
    ) -> Expected:
        expected = Expected(values, method)
        if self.interp != "nearest":
            expected.tolerance = reference.blend_tolerance(share, self.images, self.fills)
            expected.leave_out_spread_nan()
        for reason, places in self._untrusted(points).items():
            expected.leave_out(reason, places)
        return expected

    def _untrusted(self, points: np.ndarray) -> dict[str, np.ndarray]:
        across, down = self.borders
        inside = self._inside(points)
        at_border = _any_axis(~inside)
        found = {}
        if self.borders != ("constant", "constant"):
            huge = _any_axis(~(np.abs(points) < _LONGEST_SIDE - 8))
            found["NaN or huge coordinates, which OpenCV mishandles"] = huge
        if across != down:
            found["the y border, as OpenCV takes one for both axes"] = ~inside[..., 1:]
        if across == "undefined":
            found["the undefined border"] = at_border
        if across == "transparent" and self.interp != "nearest":
            found["the edge, where OpenCV's versions disagree"] = at_border & ~self._outside(points)
            if self.interp == "cubic" and not self.snaps:
                found["outside, where OpenCV 5's cubic smears what it should keep"] = at_border
        if VERSION >= (5, 0) and self.interp == "cubic":
            reach = np.maximum(self.size, 16)
            if across in ("wrap", "reflect", "reflect101"):
                clamped = _any_axis((points < -reach) | (points > 2 * reach))
                found["far outside, where OpenCV 5's cubic is wrong"] = clamped
            if VERSION == (5, 0) and self.images.dtype == np.float64:
                found["the border, where OpenCV 5.0's f64 cubic is wrong"] = at_border
        return found

    def _inside(self, points: np.ndarray) -> np.ndarray:
        """By axis, whether every tap is in the source, even from a few steps away."""
        margin = FILTERS[self.interp].before + max(_STEPS_TO_FIT.values()) / STEPS
        return (points >= margin) & (points <= self.size - 1 - margin)

    def _outside(self, points: np.ndarray, margin: int = 0) -> np.ndarray:
        """Whether no tap is in the source."""
        reach = FILTERS[self.interp].before + 1 + margin
        return _any_axis((points < -reach) | (points > self.size - 1 + reach))


def _any_axis(flags: np.ndarray) -> np.ndarray:
    """Of x and y, in a shape that covers every channel."""
    return flags[..., :1] | flags[..., 1:]


def _tamed(points: np.ndarray) -> np.ndarray:
    """Only a constant border is compared at such points, and to that all outside is alike."""
    return np.where(np.abs(points) < _LONGEST_SIDE, points, _FAR_OUTSIDE)


def _remap(map_xy: np.ndarray, image: np.ndarray, flag: int, **options: Any) -> np.ndarray:
    return cv2.remap(image, map_xy[..., 0], map_xy[..., 1], flag, **options)


def _lagrange(x: np.ndarray, node: int, count: int) -> np.ndarray:
    """The polynomial that is 1 at this node and 0 at the other whole numbers below `count`."""
    return np.asarray(math.prod((x - n) / (node - n) for n in range(count) if n != node))
