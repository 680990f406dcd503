"""A picture of where two arrays differ."""

import numpy as np

from .axes import Axes
from .measure import Tolerance, errors_between
from .pieces import pieces

_LONGEST_SIDE = 4096
_TOLERATED = (30, 50, 130)
_RAMP = np.array([(150, 0, 0), (255, 90, 0), (255, 240, 60)])  # from the least error to the largest
_NOT_FINITE = (255, 255, 255)


def draw_heatmap(a: np.ndarray, b: np.ndarray, axes: Axes, tolerance: Tolerance) -> np.ndarray:
    """RGB u8. A pixel shows its worst value over all other axes; black means equal."""
    if axes.planes:
        plane = axes.planes[0]
    else:
        a, b, plane = a[None], b[None], (0, 1)
    others = tuple(axis for axis in range(a.ndim) if axis not in plane)
    blocks = [-(-a.shape[axis] // _LONGEST_SIDE) for axis in plane]
    size = [-(-a.shape[axis] // block) for axis, block in zip(plane, blocks, strict=True)]

    unequal, worst = np.zeros(size, bool), np.zeros(size)
    for piece in pieces(a.shape):
        errors = errors_between(a[piece], b[piece])
        if not errors.any():
            continue
        bad = np.where(tolerance.exceeded(errors, b[piece]), errors, 0).max(others)
        rows, columns = np.nonzero(errors.any(others))
        y, x = (piece[axis].start for axis in plane)
        pixels = (y + rows) // blocks[0], (x + columns) // blocks[1]
        unequal[pixels] = True
        np.maximum.at(worst, pixels, bad[rows, columns])
    return _coloured(unequal, worst)


def _coloured(unequal: np.ndarray, worst: np.ndarray) -> np.ndarray:
    picture = np.zeros((*worst.shape, 3), np.uint8)
    largest = worst.max(where=np.isfinite(worst), initial=0) or 1
    stops = np.linspace(0, largest, len(_RAMP))
    for piece in pieces(worst.shape):
        part, errors = picture[piece], worst[piece]
        part[unequal[piece]] = _TOLERATED
        colours = [np.interp(errors[errors > 0], stops, levels) for levels in _RAMP.T]
        part[errors > 0] = np.stack(colours, axis=-1)
        part[np.isinf(errors)] = _NOT_FINITE
    return picture
