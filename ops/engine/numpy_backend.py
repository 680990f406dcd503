"""The `numpy` back end: the readable definition of each primitive."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .dtypes import FLAG, NUMPY, in_expressions
from .expr import Expr, walk
from .lower import Instantiator, take_shortcuts
from .plan import last_uses, plan_for
from .resources import allocate
from .shapes import boxes
from .stage import Computed, Input, Stage, Table

CHUNK = 2**15  # output elements at a time, as every node of the expression holds as many


def _fma(left: Any, right: Any, addend: Any) -> Any:
    """The f32 product is exact in f64. Rounding the sum to odd keeps it from rounding twice."""
    product = np.multiply(left, right, dtype=np.float64)
    total = np.asarray(product + addend)
    absorbed = total - product
    error = (product - (total - absorbed)) + (addend - absorbed)
    needs_odd = (np.abs(error) > 0) & (total.view(np.int64) & 1 == 0)
    return np.where(needs_odd, np.nextafter(total, error * np.inf), total).astype(np.float32)


_PRIMITIVES: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.mod,
    "fmod": np.fmod,
    "fma": _fma,
    "min": lambda left, right: np.where(left < right, left, right),
    "max": lambda left, right: np.where(left > right, left, right),
    "floor": np.floor,
    "rint": np.rint,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "below": lambda index, size: (index >= 0) & (index < size),
    "unordered": lambda left, right: np.isnan(left) | np.isnan(right),
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "not": np.logical_not,
    "select": np.where,
}
_TYPES = NUMPY | {FLAG: NUMPY["bool"]}


class Program:
    def __init__(self, result: Computed) -> None:
        self._plan = plan_for(result, "numpy")
        self._bodies = [Instantiator()(take_shortcuts(each.body, ()), {}) for each in self._plan]
        self._spent = last_uses([kernel.sources for kernel in self._plan])

    def run(self, arrays: Sequence[np.ndarray], out: np.ndarray, threads: int | None) -> None:
        stored: dict[Stage, np.ndarray] = {}
        for kernel, body, spent in zip(self._plan, self._bodies, self._spent, strict=True):
            for source in kernel.sources:
                if isinstance(source, Input):
                    stored[source] = arrays[source.slot]
                elif isinstance(source, Table):
                    stored[source] = source.array
            stage = kernel.output
            if kernel is not self._plan[-1]:
                stored[stage] = allocate(stage.shape, NUMPY[stage.dtype], stage.nbytes)
            _fill(stored.get(stage, out), stage.indices, body, stored)
            for source in spent:
                del stored[source]


def _fill(
    out: np.ndarray, indices: Sequence[Expr], body: Expr, stored: Mapping[Stage, np.ndarray]
) -> None:
    nodes = walk([body])
    for chunk in boxes(out.shape, CHUNK):
        positions = np.ix_(*[np.arange(part.start, part.stop, dtype=np.int32) for part in chunk])
        values: dict[Expr, Any] = dict(zip(indices, positions, strict=True))
        with np.errstate(all="ignore"):
            _evaluate(nodes, values, stored)
        out[chunk] = values[body]


def _evaluate(
    nodes: Sequence[Expr], values: dict[Expr, Any], stored: Mapping[Stage, np.ndarray]
) -> None:
    """Add to `values` every node whose variables have values."""
    for node in nodes:
        if node in values or not all(each in values for each in node.free):
            continue
        if node.op == "loop":
            tap, so_far, count, start, step = node.args
            inner_nodes = walk([step], lambda each: () if each in values else each.args)
            result = values[start]
            for position in range(values[count]):
                inner = {each: values[each] for each in inner_nodes if each in values}
                inner |= {each: values[each] for each in node.free}
                inner |= {tap: np.int32(position), so_far: result}
                _evaluate(inner_nodes, inner, stored)
                result = inner[step]
            values[node] = result
        else:
            values[node] = apply(node, [values[arg] for arg in node.args], stored)


def apply(node: Expr, args: list[Any], stored: Mapping[Stage, np.ndarray]) -> Any:
    if node.op in ("const", "param"):
        return _TYPES[node.dtype].type(node.attr)
    if node.op == "cast":
        return np.asarray(args[0]).astype(_TYPES[node.dtype])
    if node.op == "bitcast":
        return np.asarray(args[0]).view(_TYPES[node.dtype])
    if node.op == "read":
        array = stored[node.attr].view(NUMPY[in_expressions(node.attr.dtype)])
        return array[tuple(np.clip(at, 0, n - 1) for at, n in zip(args, array.shape, strict=True))]
    return _PRIMITIVES[node.op](*args)
