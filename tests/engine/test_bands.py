"""Stages that the cpu back end holds a few rows at a time."""

import numpy as np
import pytest
from arrays import assert_same, noise
from numpy.testing import assert_allclose

from warpmill import ops
from warpmill.ops.engine.cpu.jobs import passes_for
from warpmill.ops.engine.cpu.target import host
from warpmill.ops.engine.plan import plan_for


def depths(t):
    passes = passes_for(plan_for(t.form.result, "cpu"), host())
    return [each.job.band and each.job.band.depth for each in passes]


@pytest.mark.parametrize(("interp", "taps"), [("linear", 2), ("cubic", 4), ("lanczos4", 8)])
def test_enlarging_holds_only_the_rows_under_its_filter(interp, taps):
    t = ops.resize(ops.tensor(noise((90, 70, 3), "u8")), (250, 170), interp=interp)
    assert depths(t) == [taps]


@pytest.mark.parametrize(
    "after",
    [
        lambda t: t,
        lambda t: ops.flip(t, "y"),
        lambda t: ops.resize(t, (40, 400), interp="nearest"),
        lambda t: ops.crop(t, 400, 300, 0, -40, border="wrap"),
        lambda t: ops.crop(t, 400, 300, 0, -40, fill=1),
    ],
    ids=["down", "up", "in leaps", "round again", "past the ends"],
)
def test_a_band_is_right_however_it_moves(after):
    """Each plane starts again at the rows where the last one may have ended."""
    planes = ops.tensor(noise((5, 40, 150)), "NHW")
    t = after(ops.resize(planes, (240, 400), interp="cubic"))
    assert 4 in depths(t)
    expected = t.numpy("numpy")
    for threads in (1, 3):
        assert_same(t.numpy("cpu", threads=threads), expected)


def test_planes_that_need_the_same_rows_do_not_share_them():
    t = ops.resize(ops.tensor(noise((9, 20, 70)), "NHW"), (400, 100), interp="cubic")
    t = ops.crop(t, 100, 10, 0, 200)
    assert_same(t.numpy("cpu"), t.numpy("numpy"))


def test_a_valid_pool_takes_a_warp_through_a_band():
    turned = ops.rotate(ops.tensor(noise((60, 90, 3), "u8")), 10)
    t = ops.pool(turned, "max", 3, stride=1)
    assert depths(t) == [3]
    assert_same(t.numpy("cpu"), ops.pool(ops.tensor(turned.numpy()), "max", 3, stride=1).numpy())


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("dtype", ["u8", "f32"])
def test_a_read_at_a_fixed_place_in_the_ring_sees_each_new_row(width, dtype):
    """Each plane's one value is spread over it, so no loop moves the address that is read."""
    array = noise((36, 12, 8), dtype)
    greatest = ops.pool(ops.tensor(array, "NHW"), "max", "global")
    t = ops.resize(greatest, (5, width), antialias=False)
    expected = np.broadcast_to(array.max(axis=(1, 2), keepdims=True), t.shape)
    assert_allclose(t.numpy("cpu"), expected, rtol=1e-6)
