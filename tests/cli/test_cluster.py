"""--cluster, on a real Dask scheduler and workers on the loopback address."""

import os
import socket
import subprocess
import sys

import numpy as np
import pytest

distributed = pytest.importorskip("distributed")

WORKER = """
import asyncio, os, sys
from distributed import Worker
from warpmill.cli import formats

def die_in_mid_write(picture, file, *rest):
    file.write(b"half")
    file.flush()
    os._exit(9)

async def serve():
    options = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with Worker(sys.argv[1], nthreads=1, **options) as worker:
        await worker.finished()

if sys.argv[2] == "doomed":
    formats.write = die_in_mid_write
asyncio.run(serve())
"""


@pytest.fixture
def scheduler():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=0, protocol="tcp", scheduler_kwargs={"dashboard": False}, **loopback
    ) as local:
        yield local


@pytest.fixture
def cluster(scheduler, tmp_path):
    """The address, and two workers in another folder. The first dies in its first write."""
    address = scheduler.scheduler_address
    workers = [
        subprocess.Popen([sys.executable, "-c", WORKER, address, fate], cwd=tmp_path)
        for fate in ("doomed", "sound")
    ]
    try:
        scheduler.wait_for_workers(2, timeout=120)
        yield address, workers
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def test_a_cluster_that_loses_a_worker_writes_the_same_files(
    cluster, warpmill, make, shift_map, tree
):
    address, (doomed, _) = cluster
    for i in range(16):
        make(f"in/{i}.png")
    os.truncate("in/5.png", 60)
    np.save("m.npy", shift_map(0.5))
    chain = "--json load in {0} remap m.npy --mask '{1}/masks/{{name}}' flip x save {1}/"
    remote = warpmill(chain.format(f"--cluster {address}", "remote"))
    local = warpmill(chain.format("", "local"))
    assert doomed.wait(timeout=60) == 9
    assert (remote.status, remote.json["done"]) == (local.status, 15)
    assert tree("remote") == tree("local")


def test_a_lost_scheduler_ends_the_run_with_one_message(scheduler, start, make):
    make("a.png")
    process = start(f"--cluster {scheduler.scheduler_address} load a.png save b.png")
    assert process.stderr.readline().startswith(b"waiting for workers")
    scheduler.close()
    _, said = process.communicate(timeout=120)
    assert (process.returncode, said.count(b"\n"), b"--skip-existing" in said) == (2, 1, True)


def test_a_scheduler_that_does_not_answer(refused, make, monkeypatch):
    make("a.png")
    monkeypatch.setattr("warpmill.cli.jobs.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert "no Dask scheduler" in refused(f"--cluster {address} load a.png save b.png")
        assert "not safe" in refused(f"--cluster {address} load a.png save a.png --in-place")
