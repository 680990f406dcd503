import math

import numpy as np
import pytest
from arrays import DTYPES, FLOATS, INTEGERS, assert_rounded_from, assert_same, noise

from warpmill import ops

pytestmark = pytest.mark.sweep(cpu=3, opencl=0)

LIMITS = [sign * 2**bits for bits in (7, 8, 11, 15, 16, 24, 31, 32, 53, 63) for sign in (1, -1)]
WHOLE = [0, 1, 2, -1, 65504, 65519, 65520, *[edge + step for edge in LIMITS for step in (-1, 0, 1)]]
WHOLE += [2**53 + 2**29 + 1]  # a tie for f32, but only if first rounded to f64
FRACTIONS = [0.5, 1.5, 2.5, 0.49999997, 0.51, 126.5, 127.5, 254.5, 255.5, 2**31 - 0.5, 2**31 - 128]
FRACTIONS += [1 + 2**-11 + 2**-40, 2**-25 + 2**-60, 6e-8, 1e-40, 1e-300, 1e30, 1e300, math.inf]


def awkward_values(dtype):
    if dtype in INTEGERS:
        limits = np.iinfo(INTEGERS[dtype])
        return np.array([x for x in WHOLE if limits.min <= x <= limits.max], INTEGERS[dtype])
    with np.errstate(over="ignore"):
        values = [*map(float, WHOLE), *FRACTIONS, *[-x for x in FRACTIONS], math.nan]
        return np.array(values).astype(DTYPES[dtype])


def plainly_cast(values, dtype):
    if dtype not in INTEGERS:
        with np.errstate(over="ignore"):
            return values.astype(DTYPES[dtype])
    limits = np.iinfo(INTEGERS[dtype])
    held = [0 if x != x else min(max(x, limits.min), limits.max) for x in values.tolist()]
    return np.array([round(x) for x in held], INTEGERS[dtype])


def cast_row(backend, row, *args, **options):
    return ops.cast(ops.tensor(row[None]), *args, **options).numpy(backend)[0]


@pytest.mark.sweep(cpu=40, opencl=4)
@pytest.mark.parametrize("new", DTYPES)
@pytest.mark.parametrize("old", DTYPES)
def test_every_pair_rounds_once_and_saturates(backend, old, new):
    values = awkward_values(old)
    assert_same(cast_row(backend, values, new), plainly_cast(values, new))


def test_every_f16_widens_and_comes_back(backend):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    singles = cast_row(backend, halves, "f32")
    assert_same(singles, halves.astype(np.float32))
    assert_same(cast_row(backend, singles, "f16"), halves)


@pytest.mark.parametrize(
    ("old", "values", "new", "expected"),
    [
        ("u8", [0, 1, 255], "u16", [0, 257, 65535]),
        ("u16", [128, 129, 65535], "u8", [0, 1, 255]),
        ("u8", [0, 51, 255], "f32", [0, 0.2, 1]),
        ("f32", [-1, 0.5, 1, 2], "u8", [0, 128, 255, 255]),
        ("i16", [-32767, 32767], "f64", [-1, 1]),
        ("u8", [1, 255], "u32", [0x01010101, 2**32 - 1]),
        ("f64", [1], "i64", [2**63 - 1]),
        ("bool", [0, 1], "u8", [0, 255]),
    ],
    ids=str,
)
def test_scale_maps_full_range_to_full_range(backend, old, values, new, expected):
    got = cast_row(backend, np.array(values, DTYPES[old]), new, scale=True)
    assert_same(got, np.array(expected, DTYPES[new]))


@pytest.mark.parametrize("through", ["u16", "i32", *FLOATS])
def test_scaled_bytes_come_back(backend, through):
    every = np.arange(256, dtype=np.uint8)
    wide = cast_row(backend, every, through, scale=True)
    assert_same(cast_row(backend, wide, "u8", scale=True), every)


@pytest.mark.parametrize(
    ("values", "factor", "expected"),
    [
        ([1, 3, 5], 0.5, [0.5, 1.5, 2.5]),
        ([1, 3], 1, [1, 3]),
        ([1, 3], 0, [0, 0]),
        ([2.0**-100], 2.0**200, [2.0**100]),
        ([2.0**100], 2.0**-200, [2.0**-100]),
    ],
    ids=str,
)
def test_scale_by_a_factor(backend, values, factor, expected):
    assert_same(cast_row(backend, np.float32(values), "f32", scale=factor), np.float32(expected))


@pytest.mark.parametrize("name", ["u8", "uint8", np.uint8, np.dtype("uint8")], ids=repr)
def test_the_names_of_a_dtype(name):
    assert ops.cast(ops.tensor(noise((2, 2))), name).dtype == np.uint8


@pytest.mark.parametrize("shape", [(), (5,), (2, 3, 2, 3, 2, 3)], ids=str)
def test_cast_needs_no_layout(backend, shape):
    values = np.asarray(noise(shape, "i16"))
    assert_same(ops.cast(ops.tensor(values), "f32").numpy(backend), values.astype(np.float32))


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
@pytest.mark.parametrize("dtype", ["u8", "i32", "f16", "f64"])
def test_normalize(backend, dtype, layout):
    image, mean, std = noise((3, 37, 3), dtype), np.array([124, 0.5, -3]), np.array([58, 0.25, -2])
    order = (0, 1, 2) if layout == "HWC" else (2, 0, 1)
    src = ops.tensor(image.transpose(order), layout)
    got = ops.normalize(src, mean=mean, std=std).numpy(backend)
    exact = ((image - mean) / std).transpose(order)
    assert got.dtype == np.float32
    assert_rounded_from(got, exact, 2.0**-24 * np.abs(exact).max())  # the difference rounds too


def test_normalize_takes_a_spread_too_small_for_f32(backend):
    got = ops.normalize(ops.tensor(np.float32([[0, 2.0**-100]])), std=2.0**-160)
    assert got.numpy(backend).tolist() == [[0, 2.0**60]]


def test_normalize_subtracts_before_it_narrows(backend):
    got = ops.normalize(ops.tensor(np.int32([[2**30 + 1]])), mean=2**30)
    assert got.numpy(backend).tolist() == [[1]]
