"""Making test arrays, and comparing them."""

import numpy as np
from numpy.testing import assert_array_equal

INTEGERS = {
    "u8": np.uint8, "i8": np.int8, "u16": np.uint16, "i16": np.int16,
    "u32": np.uint32, "i32": np.int32, "i64": np.int64,
}  # fmt: skip
FLOATS = {"f16": np.float16, "f32": np.float32, "f64": np.float64}
NUMBERS = INTEGERS | FLOATS
DTYPES = {"bool": np.bool_} | NUMBERS


def noise(shape, dtype="f32", seed=0):
    """Integers over their whole range, and floats in 0..1."""
    rng = np.random.default_rng(seed)
    if dtype in INTEGERS:
        limits = np.iinfo(INTEGERS[dtype])
        return rng.integers(limits.min, limits.max, shape, INTEGERS[dtype], endpoint=True)
    values = rng.random(shape)
    return values < 0.5 if dtype == "bool" else values.astype(FLOATS[dtype])


def identity_map(height, width):
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).astype(np.float32)


def scattered_map(shape, source, margin, seed=1):
    """Positions in and around a source of (height, width), on OpenCV's 1/32 pixel lattice."""
    high = np.array(source[::-1]) - 1 + margin
    positions = np.random.default_rng(seed).uniform(-margin, high, (*shape, 2))
    return (np.rint(positions * 32) / 32).astype(np.float32)


def row_map(xs, y=0, dtype=np.float32):
    """A map of one row."""
    return np.array([[(x, y) for x in xs]], dtype)


def full_scale(dtype):
    """The span of what `noise` gives."""
    dtype = np.dtype(dtype)
    return 1.0 if dtype.kind == "f" else 2.0 ** (8 * dtype.itemsize)


def blend_error(dtype, roundings):
    """What so many roundings can add to a blend of noise, in the type promised for its sums."""
    dtype = np.dtype(dtype)
    wide = dtype.itemsize == 8 or (dtype.itemsize == 4 and dtype.kind != "f")
    return roundings * 2.0 ** (-53 if wide else -24) * full_scale(dtype)


def assert_same(got, expected, note=""):
    """Equal shape, dtype and values. NaN equals NaN, and -0 equals 0."""
    expected = np.asarray(expected)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype), note
    if not ((got == expected) | ((got != got) & (expected != expected))).all():
        assert_array_equal(got, expected, err_msg=note)


def assert_within(got, expected, error):
    assert got.shape == expected.shape
    assert np.abs(got.astype(float) - expected).max() <= error


def assert_rounded_from(got, exact, error):
    """`got` is what its dtype makes of a value within `error` of the exact one."""
    assert got.shape == exact.shape
    if got.dtype.kind == "f":
        half_step = np.spacing(np.abs(got)).astype(float) / 2
    else:
        limits = np.iinfo(got.dtype)
        exact, half_step = exact.clip(float(limits.min), float(limits.max)), 0.5
    assert (np.abs(got.astype(float) - exact) - half_step).max() <= error
