"""What every warp promises about filters, borders and odd coordinates, shown through remap."""

import loops
import numpy as np
import pytest
from arrays import (
    DTYPES,
    FLOATS,
    NUMBERS,
    assert_rounded_from,
    assert_same,
    blend_error,
    identity_map,
    noise,
    row_map,
    scattered_map,
)
from loops import BORDERS, FILTERS

from warpmill import ops

pytestmark = pytest.mark.sweep(cpu=2, opencl=0)

# For each tap along an axis, its weight rounds a few times and the sum once.
ROUNDINGS = {"nearest": 0, "linear": 4, "cubic": 12, "lanczos4": 24}
ROW = np.array([[10, 20, 30, 40]], np.uint8)


def remapped(backend, image, positions, **options):
    return ops.remap(ops.tensor(image, "HWC"[: image.ndim]), positions, **options).numpy(backend)


@pytest.mark.parametrize(
    ("border", "expected"),
    [
        ("constant", [7, 7, 7, 1, 2, 3, 4, 7, 7, 7]),
        ("replicate", [1, 1, 1, 1, 2, 3, 4, 4, 4, 4]),
        ("reflect", [3, 2, 1, 1, 2, 3, 4, 4, 3, 2]),
        ("reflect101", [4, 3, 2, 1, 2, 3, 4, 3, 2, 1]),
        ("wrap", [2, 3, 4, 1, 2, 3, 4, 1, 2, 3]),
    ],
)
def test_borders_by_eye(backend, border, expected):
    got = remapped(backend, ROW // 10, row_map(range(-3, 7)), border=border, fill=7)
    assert got.tolist() == [expected]


def test_the_default_is_linear_with_a_constant_zero(backend):
    assert remapped(backend, ROW, row_map([-0.5, 0.3, 3.25, 4])).tolist() == [[5, 13, 30, 0]]


@pytest.mark.sweep(cpu=12, opencl=2)
@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("interp", FILTERS[1:])
def test_every_dtype_blends_in_the_promised_precision(backend, interp, dtype):
    image = noise((11, 14, 2), dtype)
    positions = noise((4, 35, 2), seed=1) * 18 + 0.5
    got = remapped(backend, image, positions, interp=interp, border="reflect")
    assert got.dtype == image.dtype
    exact = loops.sample(image, positions, interp, "reflect")
    assert_rounded_from(got, exact, blend_error(got.dtype, ROUNDINGS[interp]))


@pytest.mark.sweep(cpu=6, opencl=1)
@pytest.mark.parametrize("size", [(1, 1), (1, 2), (3, 1), (5, 7)], ids=str)
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("interp", FILTERS)
def test_tiny_sources_near_and_far_outside(backend, interp, border, size):
    image = noise(size)
    positions = np.vstack([scattered_map((1, 40), size, margin) for margin in (5, 50_000)])
    got = remapped(backend, image, positions, interp=interp, border=border, fill=0.5)
    exact = loops.sample(image, positions, interp, border, 0.5)
    assert_rounded_from(got, exact, blend_error(got.dtype, ROUNDINGS[interp]))


@pytest.mark.parametrize(
    "border", ["wrap,replicate", "constant,reflect", ("reflect101", "constant")]
)
def test_a_border_for_each_axis(backend, border):
    image, positions = noise((5, 7, 3), "u8"), scattered_map((6, 33), (5, 7), margin=9)
    got = remapped(backend, image, positions, border=border, fill=(1, 2, 3))
    names = border.split(",") if isinstance(border, str) else border
    assert_same(
        got, np.rint(loops.sample(image, positions, "linear", names, (1, 2, 3))).astype("u1")
    )


@pytest.mark.sweep(cpu=5, opencl=1)
@pytest.mark.parametrize("dtype", ["u8", "f32", "f64"])
@pytest.mark.parametrize("border", [*BORDERS, "undefined", "transparent"])
@pytest.mark.parametrize("interp", FILTERS)
def test_nan_and_infinity_give_the_fill_under_every_border(backend, interp, border, dtype):
    odd = row_map([np.nan, np.inf, -np.inf] * 11, y=4)
    positions = np.vstack([odd, odd[..., ::-1]])
    onto = noise((2, 33, 2), dtype) if border == "transparent" else None
    options = {"interp": interp, "border": border, "fill": (7, 9), "onto": onto}
    got = remapped(backend, noise((9, 9, 2), dtype), positions, **options)
    assert (got == (7, 9)).all()


@pytest.mark.sweep(cpu=5, opencl=1)
@pytest.mark.parametrize("map_type", [np.float32, np.float64])
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("interp", FILTERS)
def test_huge_coordinates_follow_the_border(backend, interp, border, map_type):
    image = noise((3, 7), "u8")
    huge = [32768, 40002, 2**24 + 2, 2**29, 2**31 - 128, 2**31, 1e10, 2**63, 1e30]
    huge += [np.finfo(map_type).max]
    along = row_map([*huge, *[-x for x in huge]], y=1, dtype=map_type)
    positions = np.vstack([along, along[..., ::-1]])
    got = remapped(backend, image, positions, interp=interp, border=border, fill=3)
    assert_same(got, loops.sample(image, positions, interp, border, 3).astype(np.uint8))


@pytest.mark.sweep(cpu=4, opencl=1)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("border", ["constant", "reflect"])
@pytest.mark.parametrize("interp", FILTERS)
def test_an_identity_map_returns_its_input_with_nan_and_infinity(backend, interp, border, dtype):
    image = noise((12, 70), dtype)
    image[::5, ::9], image[3, 20], image[6, 41] = np.nan, np.inf, -np.inf
    options = {"interp": interp, "border": border, "fill": np.nan}
    assert_same(remapped(backend, image, identity_map(12, 70), **options), image)


@pytest.mark.parametrize("dtype", ["u8", "i8", "u16", "i16", "u32", "i32"])
@pytest.mark.parametrize("interp", FILTERS)
def test_an_identity_map_returns_its_integers(backend, interp, dtype):
    image = noise((9, 40), dtype)
    assert_same(remapped(backend, image, identity_map(9, 40), interp=interp), image)


def test_nan_spreads_only_along_the_axis_that_blends(backend):
    image = np.ones((5, 6), np.float32)
    image[2, 3] = np.nan
    got = remapped(backend, image, identity_map(5, 6) + np.float32([0.5, 0]), border="replicate")
    assert np.argwhere(np.isnan(got)).tolist() == [[2, 2], [2, 3]]


@pytest.mark.sweep(cpu=11, opencl=1)
@pytest.mark.parametrize("dtype", DTYPES)
def test_nearest_is_exact(backend, dtype):
    image, positions = noise((6, 9, 3), dtype), scattered_map((5, 37), (6, 9), margin=0)
    x, y = np.rint(positions).astype(int).transpose(2, 0, 1)
    assert_same(remapped(backend, image, positions, interp="nearest"), image[y, x])


def test_nearest_ties_go_to_even(backend):
    got = remapped(backend, ROW, row_map([-0.5, 0.5, 1.5, 2.5, 3.5]), interp="nearest")
    assert got.tolist() == [[10, 10, 30, 30, 0]]


@pytest.mark.parametrize("dtype", ["i8", "i16", "i32", "i64"])
def test_blended_ties_go_to_even(backend, dtype):
    row = np.arange(-3, 4, dtype=DTYPES[dtype])[None]
    assert remapped(backend, row, row_map(np.arange(6) + 0.5)).tolist() == [[-2, -2, 0, 0, 2, 2]]


@pytest.mark.parametrize("dtype", ["u8", "i8", "u16", "i16", "u32", "i32", "i64"])
def test_overshoot_saturates(backend, dtype):
    low, high = np.iinfo(DTYPES[dtype]).min, np.iinfo(DTYPES[dtype]).max
    edge = np.array([[low] * 3 + [high] * 3], DTYPES[dtype])
    assert remapped(backend, edge, row_map([1.5, 3.5]), interp="cubic").tolist() == [[low, high]]


@pytest.mark.parametrize(
    ("dtype", "fill", "stored"),
    [
        ("u8", 300, 255), ("u8", -5, 0), ("u8", 2.5, 2), ("i8", -np.inf, -128), ("bool", 3, True),
        ("i64", 2**62 + 1, 2**62 + 1), ("i64", 10**400, 2**63 - 1), ("u32", 2**32 - 1, 2**32 - 1),
        ("f16", 1e9, np.inf), ("f32", -(10**400), -np.inf), ("f64", 0.1, 0.1),
    ],
    ids=lambda value: str(value)[:12],
)  # fmt: skip
def test_one_fill_is_stored_in_the_dtype_and_serves_every_channel(backend, dtype, fill, stored):
    got = remapped(backend, noise((2, 2, 5), dtype), row_map([-9]), interp="nearest", fill=fill)
    assert got.tolist() == [[[stored] * 5]]


@pytest.mark.parametrize("interp", FILTERS)
def test_undefined_is_repeatable_and_reads_only_the_source(backend, interp):
    surroundings = np.full((9, 11), 200, np.uint8)
    surroundings[2:7, 2:9] = 50
    positions = scattered_map((6, 33), (5, 7), margin=20)
    got = remapped(backend, surroundings[2:7, 2:9], positions, interp=interp, border="undefined")
    assert (got == 50).all()


@pytest.mark.sweep(cpu=2, opencl=1)
@pytest.mark.parametrize("interp", FILTERS)
def test_transparent_keeps_the_canvas_exactly_where_the_mask_is_clear(backend, interp):
    image, canvas = noise((6, 9, 3)), noise((8, 35, 3), seed=2)
    positions = scattered_map((8, 35), (6, 9), margin=2)
    options = {"interp": interp, "border": "transparent", "onto": canvas, "mask": True}
    got, mask = (t.numpy(backend) for t in ops.remap(ops.tensor(image), positions, **options))
    read_at = np.rint(positions) if interp == "nearest" else positions
    assert_same(mask, ((read_at >= 0) & (read_at <= (8, 5))).all(axis=-1))
    assert_same(got[~mask], canvas[~mask])
    exact = loops.sample(image, positions, interp, "reflect101")
    assert_rounded_from(got[mask], exact[mask], blend_error(got.dtype, ROUNDINGS[interp]))


def test_transparent_along_one_axis(backend):
    positions = np.float32([[(-1, 0), (1, -5), (4, 3)]])
    options = {"border": "transparent,replicate", "onto": np.uint8([[1, 2, 3]])}
    assert remapped(backend, ROW, positions, **options).tolist() == [[1, 20, 3]]


@pytest.mark.parametrize("border", BORDERS)
def test_the_mask_has_the_batch_and_ignores_the_border(backend, border):
    batch = ops.tensor(noise((2, 3, 1, 4)), "NCHW")
    positions = row_map([-0.01, 0, 3, 3.01, np.nan, np.inf])
    _, mask = ops.remap(batch, positions, border=border, mask=True)
    assert mask.layout == "NHW"
    assert_same(mask.numpy(backend), np.array([[[0, 1, 1, 0, 0, 0]]] * 2, bool))


def test_an_image_40000_pixels_wide(backend):
    image = noise((2, 40_000), "u8")
    positions = identity_map(2, 40_000) + np.float32([2.25, 0])
    exact = 0.75 * np.roll(image, -2, axis=1) + 0.25 * np.roll(image, -3, axis=1)
    assert_same(remapped(backend, image, positions, border="wrap"), np.rint(exact).astype(np.uint8))


def test_a_side_too_long_for_f32_coordinates(backend):
    row = np.broadcast_to(np.uint8([[0], [200]]), (2, 2**24 + 8)).T
    positions = np.array([[(1, 2**24 + 7), (1, 2**24 + 8)]], np.int32)
    assert remapped(backend, row, positions).tolist() == [[200, 0]]


def test_200_channels_with_cubic(backend):
    image, positions = noise((7, 9, 200), "u16"), scattered_map((3, 19), (7, 9), margin=3)
    got = remapped(backend, image, positions, interp="cubic", fill=range(200))
    exact = loops.sample(image, positions, "cubic", fill=range(200))
    assert_rounded_from(got, exact, blend_error(got.dtype, ROUNDINGS["cubic"]))


def test_i32_with_linear_keeps_every_bit(backend):
    row = np.int32([[2**31 - 1, 2**31 - 5, -(2**31), -(2**31) + 4]])
    got = remapped(backend, row, row_map([0.25, 2.75]))
    assert got.tolist() == [[2**31 - 2, -(2**31) + 3]]
