"""The Python API from several threads, and in forked workers."""

import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from arrays import assert_same, noise
from chains import Chain

from warpmill import ops
from warpmill.ops.engine.cpu import team

# A worker that hangs fails the test after this many seconds. It is no measure of speed.
PATIENCE = 300


@pytest.fixture
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def in_threads(count, work):
    together = threading.Barrier(count)

    def start(number):
        together.wait(PATIENCE)
        return work(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(start, range(count)))


def warped(seed, backend="cpu", interp="linear"):
    """Two kernels, each large enough to be shared among threads."""
    t = ops.rotate(ops.tensor(noise((300, 400), "u8", seed)), 10 + seed, interp=interp)
    return ops.pool(t, "max", 3, stride=1).numpy(backend, threads=2)


def test_threads_share_one_form_without_mixing_their_arrays(backend, frequent_switches):
    results = in_threads(4, lambda seed: [warped(seed, backend) for _ in range(3)])
    for seed, repeats in enumerate(results):
        assert_same(np.array(repeats), [warped(seed, "numpy")] * 3)


def test_threads_trace_and_compile_at_once(frequent_switches):
    """Pairs of threads race for the same new kernels, beside pairs that make others."""

    def work(number):
        return [Chain(seed).run("cpu") for seed in range(5000 + number // 2, 5009, 3)]

    for number, results in enumerate(in_threads(6, work)):
        for seed, got in zip(range(5000 + number // 2, 5009, 3), results, strict=True):
            assert_same(got, Chain(seed).run("numpy"))


def test_a_helper_that_dozes_off_as_a_job_comes_joins_it(monkeypatch):
    offered, joined = threading.Event(), threading.Event()
    visits = []

    def serve(mailbox, own):
        visits.append(own)
        if len(visits) == 1:  # its alert time ends just after the leader has looked for sleepers
            offered.wait(PATIENCE)
        else:
            joined.set()

    def lead(*job):
        offered.set()
        joined.wait(PATIENCE / 10)

    monkeypatch.setattr(team, "_native", lambda: (lead, serve))
    team._Team().run(0, b"", None, shares=2)
    assert joined.is_set()


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_forked_workers_reuse_kernels_and_compile_new_ones():
    warped(0)  # the parent's own threads now exist, and a fork does not copy them
    jobs = [(1, "cpu", "linear"), (2, "cpu", "linear"), (3, "cpu", "cubic")]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        results = pool.starmap_async(warped, jobs, chunksize=1).get(PATIENCE)
    for (seed, _, interp), got in zip(jobs, results, strict=True):
        assert_same(got, warped(seed, "numpy", interp))
    assert_same(warped(1), results[0])
