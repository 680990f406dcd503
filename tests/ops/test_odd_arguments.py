"""Whatever is passed, in any place: the outcome is a result or a WarpmillError, and no warning."""

import inspect
from fractions import Fraction
from math import prod

import numpy as np
import pytest
from arrays import noise
from chains import Chain

from warpmill import ops
from warpmill.ops.declare import OPERATIONS

pytestmark = pytest.mark.filterwarnings("error")

NUMBERS = [
    True, False, 0, 1, -1, 2.5, 2**29, -(2**29), 2**31, 2**64, 10**400, -(10**400), 1e300, 1e-320,
    np.nan, np.inf, 1j, Fraction(1, 3), np.float16(2), np.int64(2), np.uint8(200), np.True_,
]  # fmt: skip
STRANGERS = [
    None, "", "2", "x", "0x0", "9" * 30 + "x1", b"2", ..., object(), np.float32, int, len,
    slice(2), {}, {1},
]  # fmt: skip
SEQUENCES = [
    range(3), (), (None,), ("a", "b"), (2.0, 2.0), (2, [2]), ((1, 2), (3, 4)), (10**400,) * 4,
    (np.int64(2),) * 2, (np.ones(2),) * 2, (1e300,) * 6, (1e-300, 0, 0, 0, 1e-300, 0),
    (1, 0, 1e308, 0, 1, 1e308), (1e308, 0, 0, 0, 1e-308, 0, 1e-308, 0, 1), [], [[]], [2], [2, 2],
    [2, [2]], [None], ["wrap", "wrap"], [["a"]], [[1, 2], [3, 4]], [[10**400] * 4], [[0, 0, 1, 1]],
]  # fmt: skip
ARRAYS = [
    *map(np.array, [2, "x", None]),
    *map(np.zeros, [0, (0, 0), (0, 4), (0, 3, 2), (1, 3, 0, 2), (1,) * 12]),
    *[np.zeros((3, 4, 2), each) for each in (bool, complex, "u8", ">f4", object, "M8[s]", "i1,f4")],
    *[np.broadcast_to(np.float32(0), shape) for shape in [(3, 4, 2), (2**20, 2**20, 2)]],
    np.full((2, 3), np.nan),
    np.full(4, np.longdouble(0.5)),
    np.ma.zeros((3, 4, 2)),
    *[ops.tensor(np.zeros(shape)) for shape in [(), 4, (3, 4, 2)]],
    ops.flip(ops.tensor(np.eye(2, 3)), "x"),
]
ODD = NUMBERS + STRANGERS + SEQUENCES + ARRAYS


def escapes(call):
    """The odd values for which call(value) raises something else."""
    found = []
    for value in ODD:
        try:
            result = call(value)
            for each in result if isinstance(result, tuple) else (result,):
                if isinstance(each, ops.Tensor) and prod(each.shape) < 10**5:
                    each.numpy("numpy")
        except ops.WarpmillError as error:
            assert str(error)
        except Exception as error:
            found.append(f"{value!r:.40} gives {error!r}")
    return found


@pytest.mark.parametrize("dtype", ["u8", "f32"])
@pytest.mark.parametrize(
    ("name", "parameter"),
    [(name, each.name) for name, declared in OPERATIONS.items() for each in declared.parameters],
)
def test_each_parameter(name, parameter, dtype):
    """With bytes the other options are left out, and with floats they are random."""
    chain = Chain(0, names=[name], layout="NHWC", dtype=dtype)
    given = chain.steps[0].arguments
    if dtype == "u8":
        declared = OPERATIONS[name].parameters
        required = [each.name for each in declared if each.default is inspect.Parameter.empty]
        given = {key: given[key] for key in given if key in (*required, "map_y", "size")}
    if parameter == "onto":
        given = given | {"border": "transparent"}
    function = OPERATIONS[name].function
    assert not escapes(lambda value: function(chain.tensors[0], **given | {parameter: value}))


@pytest.mark.parametrize("name", OPERATIONS)
def test_the_source(name):
    (step,) = Chain(0, names=[name], layout="NHWC", dtype="f32").steps
    assert not escapes(step)
    assert not escapes(lambda value: step(ops.tensor(value)))


@pytest.mark.parametrize("parameter", ["layout", "channels", "alpha", "labels"])
@pytest.mark.parametrize(("layout", "shape"), [("HWC", (3, 4, 2)), ("NC4HW4", (1, 1, 2, 2, 4))])
def test_making_a_tensor(layout, shape, parameter):
    def flipped(value):
        return ops.flip(ops.tensor(noise(shape), **{"layout": layout, parameter: value}), "x")

    assert not escapes(flipped)


@pytest.mark.parametrize("parameter", ["backend", "out", "threads", "device"])
@pytest.mark.parametrize("backend", ["numpy", "cpu"])
def test_computing(backend, parameter):
    flipped = ops.flip(ops.tensor(noise((2, 5))), "x")
    assert not escapes(lambda value: flipped.numpy(**{"backend": backend, parameter: value}))
