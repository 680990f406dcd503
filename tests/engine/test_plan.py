"""What is fused and what is stored. Counting kernels and nodes needs no stopwatch."""

from itertools import cycle, islice

import numpy as np
import pytest
from arrays import assert_same, identity_map, noise

from warpmill import ops
from warpmill.ops.engine.plan import MAX_NODES, plan_for

each_planner = pytest.mark.parametrize("planner", ["cpu", "numpy", "opencl"])

WARP = identity_map(24, 40) * np.float32(0.97) + np.float32(0.4)
ROUND_TRIP = [  # five steps that keep the shape, two of them resamples
    lambda t: ops.remap(t, WARP, border="reflect"),
    lambda t: ops.flip(t, "x"),
    lambda t: ops.pad(t, 2, border="wrap"),
    lambda t: ops.rotate(t, 7, border="replicate"),
    lambda t: ops.crop(t, 40, 24, 1, 3),
]


def stages(t, steps):
    chain = [t]
    for step in steps:
        chain.append(step(chain[-1]))
    return chain


def blank(*shape, layout=None):
    return ops.tensor(np.broadcast_to(np.uint8(0), shape), layout)


def plan(t, planner="cpu"):
    return plan_for(t.form.result, planner)


@each_planner
def test_the_main_chain_is_one_kernel(planner):
    steps = [
        lambda t: ops.remap(t, np.empty((1080, 1920, 2), np.float32), border="reflect"),
        lambda t: ops.crop(t, 1280, 720, 40, 30),
        lambda t: ops.flip(t, "x"),
        lambda t: ops.pool(t, "avg", 2),
    ]
    chain = stages(blank(1080, 1920, 3), steps)
    assert ops.kernel_numbers(chain, planner) == [None, 1, 1, 1, 1]


@each_planner
def test_movement_always_fuses(planner):
    steps = [
        lambda t: ops.pad(t, 40, border="reflect"),
        lambda t: ops.space_to_batch(t, 2),
        lambda t: ops.layout(t, "NC4HW4"),
        lambda t: ops.crop_box(t, (1, 0.1, 0, 0.9)),
        lambda t: ops.batch_to_space(t, 2),
        lambda t: ops.space_to_depth(t, 2),
        lambda t: ops.flip(t, "xy"),
        lambda t: ops.depth_to_space(t, 2, order="crd"),
        lambda t: ops.crop(t, 500, 500, fill=3),
    ]
    assert ops.kernel_numbers(stages(blank(24, 40, 3), steps), planner) == [None] + [1] * 9


@each_planner
def test_movement_fuses_on_both_sides_of_a_resample(planner):
    steps = [
        lambda t: ops.flip(t, "y"),
        lambda t: ops.pad(t, 3, border="replicate"),
        lambda t: ops.rotate(t, 10, interp="cubic"),
        lambda t: ops.normalize(t, mean=128, std=64),
        lambda t: ops.layout(t, "NCHW"),
    ]
    assert ops.kernel_numbers(stages(blank(240, 400, 3), steps), planner) == [None] + [1] * 5


@each_planner
@pytest.mark.parametrize(
    "second",
    [
        lambda t: ops.rotate(t, 20),
        lambda t: ops.remap(t, WARP, interp="cubic"),
        lambda t: ops.pool(t, "max", 3, stride=1),
    ],
    ids=["rotate", "remap", "overlapping pool"],
)
def test_a_resample_that_is_read_many_times_is_stored_once_in_its_own_dtype(planner, second):
    chain = stages(blank(24, 40, 3), [lambda t: ops.rotate(t, 10), second])
    assert ops.kernel_numbers(chain, planner) == [None, 1, 2]
    assert plan(chain[-1], planner)[0].output.dtype == "u8"


def test_a_small_crop_of_a_large_warp_stores_no_large_picture():
    t = ops.crop(ops.rotate(blank(4000, 6000, 3), 10), 32, 32)
    assert max(kernel.output.size for kernel in plan(ops.rotate(t, 10))) == 32 * 32 * 3


def test_other_sizes_and_numbers_share_a_kernel():
    def structure(height, width, corner, fill):
        t = ops.remap(blank(height, width, 3), identity_map(height, width), fill=fill)
        (kernel,) = plan(ops.crop(t, width - 9, height - 9, corner, corner))
        return kernel.structure

    assert structure(40, 50, 2, 0) == structure(77, 123, 5, 9)


@pytest.mark.sweep(cpu=1, opencl=1)
def test_fifty_steps_give_what_they_give_one_at_a_time(backend):
    expected = image = noise((24, 40, 3), "u8")
    for step in ROUND_TRIP * 10:
        expected = step(ops.tensor(expected)).numpy("numpy")
    assert_same(stages(ops.tensor(image), ROUND_TRIP * 10)[-1].numpy(backend), expected)


@each_planner
def test_the_code_grows_linearly_with_the_chain(planner):
    chain = stages(blank(24, 40, 3), ROUND_TRIP * 20)
    short, medium, long = (
        sum(len(kernel.nodes) for kernel in plan(chain[steps], planner)) for steps in (10, 50, 100)
    )
    assert (long - medium) / 50 == (medium - short) / 40
    assert max(len(kernel.nodes) for kernel in plan(chain[-1], planner)) <= MAX_NODES


@pytest.mark.sweep(cpu=1, opencl=0)
def test_a_thousand_steps_stay_under_the_recursion_limit(backend):
    steps = [
        lambda t: ops.flip(t, "x"),
        lambda t: ops.crop(t, 11, 5, 1, 2, border="wrap"),
        lambda t: ops.flip(t, "x"),
        lambda t: ops.cast(t, "i32", scale=-1),
    ]
    image = noise((5, 11), "i16").astype(np.int32)
    chain = stages(ops.tensor(image), islice(cycle(steps), 1000))
    assert_same(chain[-1].numpy(backend), np.roll(image, (-500, 250), (0, 1)))
