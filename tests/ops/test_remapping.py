"""The options of remap and grid-warp that no installed library shares."""

import loops
import numpy as np
import pytest
from arrays import (
    assert_rounded_from,
    assert_same,
    blend_error,
    identity_map,
    noise,
    row_map,
    scattered_map,
)

from warpmill import ops

pytestmark = pytest.mark.sweep(cpu=2, opencl=0)

ROW = np.array([[10, 20, 30, 40]], np.uint8)


@pytest.mark.sweep(cpu=4, opencl=1)
@pytest.mark.parametrize("planes", [False, True])
@pytest.mark.parametrize("coords", ["pixel", "offset", "normalized", "st"])
def test_each_convention_names_the_same_pixels(backend, coords, planes):
    image = noise((8, 16, 3), "u8")  # powers of two, so that converting is exact
    pixels = scattered_map((5, 37), (8, 16), margin=3)
    unit = (pixels + 0.5) / np.float32([16, 8])
    given = {
        "pixel": pixels,
        "offset": pixels - identity_map(5, 37),
        "normalized": 2 * unit - 1,
        "st": np.dstack([unit[..., 0], 1 - unit[..., 1]]),
    }[coords]
    maps = {"map_xy": given[..., 0], "map_y": given[..., 1]} if planes else {"map_xy": given}
    got = ops.remap(ops.tensor(image), coords=coords, **maps).numpy(backend)
    assert_same(got, np.rint(loops.sample(image, pixels)).astype(np.uint8))


@pytest.mark.parametrize("coords", ["offset", "normalized", "st"])
def test_a_coordinate_that_overflows_when_scaled_is_still_finite(backend, coords):
    positions = row_map([3e38, -3e38, np.inf, np.nan])
    got = ops.remap(ops.tensor(ROW), positions, coords=coords, border="replicate", fill=7)
    assert got.numpy(backend).tolist() == [[40, 10, 7, 7]]


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, np.float16, np.float64])
def test_a_map_of_any_dtype(backend, dtype):
    got = ops.remap(ops.tensor(ROW), row_map([3, 0, 9], dtype=dtype))
    assert got.numpy(backend).tolist() == [[40, 10, 0]]


def test_an_f64_map_is_used_as_given(backend):
    positions = row_map([0.5 + 1e-12, 1.5 - 1e-12], dtype=np.float64)
    got = ops.remap(ops.tensor(ROW), positions, interp="nearest")
    assert got.numpy(backend).tolist() == [[20, 20]]


def test_acl_rounds_nearest_ties_up(backend):
    positions = row_map([-0.51, -0.5, np.nextafter(np.float32(0.5), 0), 0.5, 1.5, 2.5, 3.5])
    got = ops.remap(ops.tensor(ROW), positions, interp="nearest", like="acl")
    assert got.numpy(backend).tolist() == [[0, 10, 10, 20, 30, 40, 0]]


@pytest.mark.parametrize("dtype", ["u8", "i16"])
@pytest.mark.parametrize("border", ["constant", "replicate"])
def test_acl_truncates_blends(backend, border, dtype):
    image, positions = noise((9, 12), dtype), scattered_map((8, 35), (9, 12), margin=3)
    planes = {"map_xy": positions[..., 0], "map_y": positions[..., 1]}
    got = ops.remap(ops.tensor(image), **planes, border=border, fill=5, like="acl")
    exact = loops.sample(image, positions, "linear", border, 5)
    assert_same(got.numpy(backend), np.trunc(exact).astype(image.dtype))


def test_acl_keeps_a_flat_area_flat(backend):
    """Arm's f32 sum gives 254 at a sixth of these positions."""
    flat = ops.tensor(np.full((9, 9), 255, np.uint8))
    positions = noise((40, 50, 2)) ** 4 * 8
    assert (ops.remap(flat, positions, like="acl").numpy(backend) == 255).all()


@pytest.mark.sweep(cpu=2, opencl=1)
@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_cubic_in_three_dimensions(backend, padding, align):
    volume, grid = noise((4, 5, 7, 2), "f64"), noise((2, 3, 11, 3), "f64", seed=1) * 4 - 2
    options = {"interp": "cubic", "padding": padding, "align_corners": align}
    got = ops.grid_warp(ops.tensor(volume[None], "NDHWC"), grid, **options).numpy(backend)
    size = np.array([7, 5, 4])
    points = (grid + 1) * (size - 1) / 2 if align else ((grid + 1) * size - 1) / 2
    reflection = "reflect101" if align else "reflect"
    border = {"zeros": "constant", "border": "replicate", "reflection": reflection}[padding]
    exact = loops.sample(volume, points, "cubic", border)
    assert_rounded_from(got[0], exact, blend_error(got.dtype, 3 * 12))  # 12 for each axis


@pytest.mark.parametrize("layout", ["HW", "DHW"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("interp", ["nearest", "linear", "cubic"])
def test_a_grid_that_is_not_finite_gives_zero(backend, interp, padding, layout):
    rank = len(layout)
    odd = np.concatenate([np.diag([x] * rank) for x in (np.nan, np.inf, -np.inf)])
    grid = odd.astype(np.float32).reshape((1,) * (rank - 1) + odd.shape)
    src = ops.tensor(np.ones((4,) * rank, np.float32), layout)
    assert (ops.grid_warp(src, grid, interp=interp, padding=padding).numpy(backend) == 0).all()


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("interp", ["nearest", "linear", "cubic"])
def test_a_huge_grid_reads_the_edge(backend, interp, align):
    options = {"interp": interp, "padding": "border", "align_corners": align}
    got = ops.grid_warp(ops.tensor(ROW), row_map([1e7, -1e7, 3e38, -3e38]), **options)
    assert got.numpy(backend).tolist() == [[40, 10, 40, 10]]


def test_a_huge_grid_reflects_into_the_source(backend):
    grid = row_map([1e7, -1e7, 1e20, 3e38, -3e38])
    got = ops.grid_warp(ops.tensor(ROW), grid, interp="nearest", padding="reflection")
    assert np.isin(got.numpy(backend), ROW).all()


def test_nearest_ties_go_to_even_in_three_dimensions(backend):
    """Older Paddle truncated here."""
    column = ops.tensor(ROW.reshape(4, 1, 1), "DHW")
    grid = np.float32([[[(0, 0, z) for z in (-0.5, -0.3, 0, 0.5)]]])
    got = ops.grid_warp(column, grid, interp="nearest")
    assert got.numpy(backend).tolist() == [[[10, 20, 30, 30]]]


def test_a_theta_for_one_aligned_pixel_reads_the_centre(backend):
    """Paddle gives NaN, and the two ONNX implementations opposite corners."""
    got = ops.grid_warp(ops.tensor(ROW), np.eye(2, 3), size=1, align_corners=True)
    assert got.numpy(backend).tolist() == [[25]]


@pytest.mark.parametrize("batch_axes", [(), (1,)], ids=str)
def test_one_grid_serves_the_whole_batch(backend, batch_axes):
    batch, grid = ops.tensor(noise((3, 5, 7)), "NHW"), noise((4, 9, 2), seed=1) * 2 - 1
    expected = ops.grid_warp(batch, np.stack([grid] * 3)).numpy("numpy")
    assert_same(ops.grid_warp(batch, grid.reshape(*batch_axes, 4, 9, 2)).numpy(backend), expected)
