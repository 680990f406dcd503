"""Seeded properties of random chains. tests/fuzz_chains.py runs the same chains at length."""

from itertools import cycle
from unittest.mock import Mock

import numpy as np
import pytest
from arrays import DTYPES, assert_same
from chains import Chain

from warpmill.ops.declare import OPERATIONS
from warpmill.ops.engine.cpu import program
from warpmill.ops.layouts import LAYOUTS

SEEDS = range(400)


def assert_equals_numpy(chain, backend, fillings=3):
    for filling in range(fillings):
        chain.refill(filling)
        assert_same(
            chain.run(backend), chain.result.numpy("numpy"), f"filling {filling} of {chain}"
        )


def changes_something(chain):
    before, after = chain.tensors[0].numpy("numpy"), chain.result.numpy("numpy")
    return before.dtype != after.dtype or not np.array_equal(before, after, equal_nan=True)


def working_chain(**wanted):
    """The first chain that has what is wanted and does some work."""
    chains = (Chain(seed, **wanted) for seed in range(100))
    return next(chain for chain in chains if chain.steps and changes_something(chain))


def test_the_seeds_reach_every_operation_option_layout_and_dtype():
    chains = [Chain(seed) for seed in SEEDS]
    assert {chain.tensors[0].layout for chain in chains} == set(LAYOUTS)
    assert {chain.tensors[0].element for chain in chains} == set(DTYPES)
    assert any(chain.tensors[0].alpha for chain in chains)
    assert any(min(chain.array.strides) < 0 for chain in chains)
    assert any(0 in chain.array.strides for chain in chains)
    reached = {
        (step.name, name)
        for chain in chains
        for step in chain.steps
        for name, value in step.arguments.items()
        if value is not None
    }
    declared = {(op.name, each.name) for op in OPERATIONS.values() for each in op.parameters}
    assert declared - reached == set()


def test_a_seed_always_gives_the_same_chain():
    first, second = Chain(5, 2), Chain(5, 2)
    assert str(first) == str(second)
    assert_same(first.run("numpy"), second.run("numpy"))


@pytest.mark.parametrize("seed", SEEDS)
def test_fused_equals_step_by_step(seed):
    chain = Chain(seed)
    assert_same(chain.run("numpy"), chain.run_step_by_step("numpy"), str(chain))


@pytest.mark.parametrize("backend", ["cpu", "opencl"], indirect=True)
@pytest.mark.parametrize("name", OPERATIONS)
def test_each_operation_equals_numpy(backend, name):
    assert_equals_numpy(working_chain(names=[name]), backend)


@pytest.mark.parametrize("backend", ["cpu", "opencl"], indirect=True)
@pytest.mark.parametrize(("layout", "dtype"), list(zip(LAYOUTS, cycle(DTYPES))))
def test_each_layout_and_dtype_equals_numpy(backend, layout, dtype):
    assert_equals_numpy(working_chain(names=["pad", "resize"], layout=layout, dtype=dtype), backend)


@pytest.mark.sweep(cpu=50, opencl=8)
@pytest.mark.parametrize("backend", ["cpu", "opencl"], indirect=True)
@pytest.mark.parametrize("seed", SEEDS)
def test_chains_equal_numpy(backend, seed):
    assert_equals_numpy(Chain(seed), backend)


@pytest.mark.parametrize(
    ("names", "layout", "dtype"),
    [
        (["remap", "crop", "flip", "pool"], "HWC", "u8"),
        (["resize"], "NCHW", "f32"),
        (["grid-warp"], "NDHWC", "f32"),
        (["pool", "pad"], "NC4HW4", "f16"),
        (["flip", "layout"], "NHWC", "i16"),
        (["pool"], "NCW", "f64"),
    ],
    ids=str,
)
def test_the_thread_count_changes_nothing(names, layout, dtype, monkeypatch):
    chains = (Chain(seed, names=names, layout=layout, dtype=dtype, large=True) for seed in SEEDS)
    chain = next(chain for chain in chains if len(chain.steps) == len(names))
    expected = chain.run("numpy")
    monkeypatch.setattr(program, "share_out", start := Mock(wraps=program.share_out))
    for threads in (1, 2, 3, 7, None):
        assert_same(chain.run("cpu", threads), expected, f"{threads} threads in {chain}")
    assert start.called, "too small to be shared among threads"
