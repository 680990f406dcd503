"""The back ends that tests run on, and how much of a sweep each compiled one takes."""

import os
import shutil
import tempfile
import zlib
from collections import defaultdict
from functools import cache

import pytest

pytest.register_assert_rewrite("arrays")


def pytest_addoption(parser):
    parser.addoption(
        "--whole-sweeps", action="store_true", help="run every case on cpu and opencl too"
    )


def pytest_configure(config):
    config.addinivalue_line(
        "markers",
        "sweep(cpu, opencl): numpy runs every case of this test, and each back end that must"
        " compile runs only so many",
    )
    folder = tempfile.mkdtemp(prefix="warpmill-cache-")
    environment = pytest.MonkeyPatch()
    environment.setenv("XDG_CACHE_HOME", folder)
    config.add_cleanup(environment.undo)
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


def pytest_collection_modifyitems(config, items):
    if config.getoption("--whole-sweeps"):
        return
    taken, spare = defaultdict(int), set()
    for item in sorted(items, key=lambda item: zlib.crc32(item.name.encode())):  # a fixed shuffle
        marker = item.get_closest_marker("sweep")
        name = item.callspec.params.get("backend") if hasattr(item, "callspec") else None
        if marker and name in marker.kwargs:
            taken[item.function, name] += 1
            if taken[item.function, name] > marker.kwargs[name]:
                spare.add(item)
    config.hook.pytest_deselected(items=list(spare))
    items[:] = [item for item in items if item not in spare]


@cache
def _why_no_opencl():
    from warpmill.ops import WarpmillError

    try:
        from warpmill.ops.engine.opencl.devices import list_devices

        list_devices()
    except (ImportError, WarpmillError) as error:
        return str(error)
    return None


@pytest.fixture
def opencl():
    """The back end's name. With no device this skips, or fails if WARPMILL_REQUIRE_OPENCL=1."""
    if reason := _why_no_opencl():
        if os.environ.get("WARPMILL_REQUIRE_OPENCL") == "1":
            pytest.fail(f"OpenCL is required: {reason}")
        pytest.skip(f"no OpenCL: {reason}")
    return "opencl"


@pytest.fixture(params=["numpy", "cpu", "opencl"])
def backend(request):
    return request.getfixturevalue("opencl") if request.param == "opencl" else request.param
