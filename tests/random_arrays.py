"""Awkward arrays for random chains: their sizes, their strides and their contents."""

import numpy as np
from arrays import DTYPES, FLOATS, noise

VIEWS = ("plain", "reversed", "strided", "transposed", "window", "broadcast")

_SHORT = (1, 2, 3, 4, 5, 6, 7, 9, 12)
_AROUND_VECTORS = (7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65)
_WIDE = (77, 96, 130, 141)  # whole vectors clear of both borders
_ODD_VALUES = (np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-42, 65504, 3e38, -3e38, 2.0**31, 2.0**63, 0.5)
_ODD_COORDINATES = (
    np.nan, np.inf, -np.inf, 3e38, -3e38, 1e300, 1e10, -1e10, 2.0**31, -(2.0**31), 2.0**31 - 128,
    2.0**29, 2.0**24, 32767, -32768, 65536, -1e-30, -1,
)  # fmt: skip


def one_of(rng, options):
    options = list(options)
    return options[rng.integers(len(options))]


def side(rng, axis):
    """A length for a spatial axis. One axis in a few is long, as kernels may run along any."""
    long = rng.random() < (0.7 if axis == "W" else 0.1)
    return one_of(rng, _AROUND_VECTORS + _WIDE if long else _SHORT)


def empty_view(rng, shape, dtype, view, allocate):
    """An array whose lowest and highest elements are the very ends of allocate(byte count)."""
    order = rng.permutation(len(shape)) if view == "transposed" else range(len(shape))
    chosen = rng.integers(len(shape))
    others = rng.random(len(shape)) < 0.3
    strides, step = np.zeros(len(shape), int), np.dtype(dtype).itemsize
    for axis in reversed(order):
        special = axis == chosen or others[axis]
        if special and view == "broadcast":
            continue
        step *= 2 if special and view == "strided" else 1
        strides[axis] = -step if special and view == "reversed" else step
        step *= shape[axis] + (special and view == "window")
    reaches = strides * (np.array(shape) - 1)
    memory = allocate(int(np.abs(reaches).sum()) + np.dtype(dtype).itemsize)
    memory[:] = 0xFF  # NaN between the elements
    return np.ndarray(shape, dtype, memory, -reaches.clip(max=0).sum(), tuple(strides))


def values(rng, shape, dtype):
    style = rng.integers(4)
    if style == 0 and dtype != "bool":  # ties, and clear pixels
        return rng.integers(0, 4, shape).astype(DTYPES[dtype])
    if style == 1 or dtype not in FLOATS:
        return noise(shape, dtype, rng)
    signed = rng.normal(0, 200, shape)
    return _sprinkled(rng, signed, _ODD_VALUES) if style == 2 else signed


def coordinates(rng, shape, source):
    """Pixel positions shaped (*shape, axes), for a source whose sides are in x, y, z order."""
    source, rank = np.array(source), len(source)
    style = one_of(rng, ("smooth", "inside", "shifted", "random", "ties", "far"))
    if style in ("smooth", "inside", "shifted"):
        grid = np.moveaxis(np.indices(shape)[::-1][:rank], 0, -1)
        unit = (grid + 0.5) / shape[::-1][:rank] - 0.5
        turn = np.eye(rank) + rng.normal(0, 0.1, (rank, rank))
        zoom = 0.6 if style == "inside" else rng.uniform(-1.5, 1.5)
        points = (unit @ turn * zoom + 0.5) * source - 0.5
        if style == "shifted":
            points = grid + rng.integers(-4, 5, rank) / 2
    else:
        margin = 5 * source + 50 if style == "far" else 5
        points = rng.uniform(-margin, source + margin, (*shape, rank))
        points = np.rint(points * 2) / 2 if style == "ties" else points
    return _sprinkled(rng, points, _ODD_COORDINATES) if rng.random() < 0.4 else points


def _sprinkled(rng, array, oddities):
    odd = rng.random(array.shape) < one_of(rng, (0.003, 0.03, 0.5))
    return np.where(odd, rng.choice(oddities, array.shape), array)
