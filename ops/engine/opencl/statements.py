"""Printing placed statements as OpenCL C."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..addresses import Run
from ..dtypes import BYTES, FLAG, FLOATS
from ..expr import Expr
from ..numpy_backend import apply
from ..placement import Loops, Statement
from . import arithmetic, memory
from .arithmetic import TYPES, UNSIGNED
from .memory import WIDEST, Alignment


class Printer:
    """Whatever depends on parameters alone is worked out here, and passed in `arguments`.

    A check clears the variable `ok` without branching, so that all loads can be in flight at once.
    """

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.arguments: dict[Expr, Any] = {}
        self._count = 0
        self._known: dict[Expr, Any] = {}
        self._names: dict[Expr, str] = {}
        self._runs: dict[Expr, list[str]] = {}
        self._alignments: dict[Expr, Alignment] = {}

    def fresh(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def declare(self, kind: str, value: str) -> str:
        name = self.fresh()
        self.lines.append(f"{kind} {name} = {value};")
        return name

    def define(self, node: Expr, name: str) -> None:
        self._names[node] = name

    def name(self, node: Expr) -> str:
        if node.op == "const":
            return arithmetic.literal(node.attr, node.dtype)
        if node in self._known:
            self.arguments[node] = self._known[node]
            field = f"given.a{list(self.arguments).index(node)}"
            return f"({field} != 0)" if node.dtype == FLAG else field
        return self._names[node]

    def alignment(self, node: Expr) -> Alignment:
        value = node.attr if node.op == "const" else self._known.get(node)
        if value is None:
            return self._alignments.get(node, Alignment(1, 0))
        return Alignment(WIDEST, int(value) % WIDEST)

    def print(self, statements: Sequence[Statement]) -> None:
        for node in statements:
            if isinstance(node, Loops):
                self._loops(node)
            elif node.op == "run":
                self._runs[node] = self._load(node)
            elif node.op == "element":
                self.define(node, self._runs[node.args[0]][node.attr])
            elif node.op == "check":
                self.lines.append(f"ok &= {self.name(node.args[0])};")
            elif node.op == "checked":
                self.define(node, self.name(node.args[-1]))
            elif all(arg.op == "const" or arg in self._known for arg in node.args):
                args = [self._known[a] if a in self._known else apply(a, [], {}) for a in node.args]
                with np.errstate(all="ignore"):
                    self._known[node] = apply(node, args, {})
            else:
                self._compute(node)

    def _compute(self, node: Expr) -> None:
        args = node.args
        if node.op == "cast" and args[0].op == "rint" and node.dtype not in FLOATS:
            narrow = args[0].dtype == "f32" and BYTES[node.dtype] < 4
            args = args[0].args if narrow else args  # that conversion rounds by itself
        value = arithmetic.compute(node, [self.name(arg) for arg in args])
        self.define(node, self.declare(TYPES[node.dtype], value))
        if node.op in ("add", "sub", "mul", "cast") and {node.dtype, args[0].dtype} <= {
            "i32",
            "i64",
        }:
            self._alignments[node] = _aligned(node.op, *map(self.alignment, args))

    def _load(self, node: Expr) -> list[str]:
        run: Run = node.attr
        offset, size = (f"({UNSIGNED[BYTES[arg.dtype]]}){self.name(arg)}" for arg in node.args)
        known = self.alignment(node.args[0])
        return memory.load_run(
            self.declare, f"buffer{run.slot}", size, offset, node.dtype, run.length, known
        )

    def _loops(self, loops: Loops) -> None:
        tap, _, count, *_ = loops.members[0].args
        results = [self.declare(TYPES[m.dtype], self.name(m.args[3])) for m in loops.members]
        for member, result in zip(loops.members, results, strict=True):
            self.define(member.args[1], result)
            self.define(member, result)
        self.open_loop(tap, "0", self.name(count))
        self.print(loops.body)
        for member, result in zip(loops.members, results, strict=True):
            self.lines.append(f"{result} = {self.name(member.args[4])};")
        self.lines.append("}")

    def open_loop(self, index: Expr, start: str, stop: str) -> None:
        name = self.fresh()
        self.define(index, name)
        self.lines.append(f"for (int {name} = {start}; {name} < {stop}; {name}++) {{")


def _aligned(op: str, left: Alignment, right: Alignment | None = None) -> Alignment:
    if right is None:
        return left
    if op == "mul":
        parts = (left.modulus * right.remainder, right.modulus * left.remainder)
        multiple = parts[0] | parts[1] | left.modulus * right.modulus | WIDEST
        modulus = multiple & -multiple
        return Alignment(modulus, left.remainder * right.remainder % modulus)
    modulus = min(left.modulus, right.modulus)
    sign = 1 if op == "add" else -1
    return Alignment(modulus, (left.remainder + sign * right.remainder) % modulus)
