"""Writing LLVM IR as text, which is many times quicker than building llvmlite's objects."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ..dtypes import BYTES, FLAG

_SCALARS = {FLAG: "i1", "f32": "float", "f64": "double"}  # f16 travels as its 16 bits


def scalar_type(dtype: str) -> str:
    return _SCALARS.get(dtype) or f"i{8 * BYTES[dtype]}"


class Value(NamedTuple):
    name: str
    scalar: str
    lanes: int = 0  # 0 for a scalar

    @property
    def type(self) -> str:
        return vector_type(self.scalar, self.lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def vector_type(scalar: str, lanes: int) -> str:
    return f"<{lanes} x {scalar}>" if lanes else scalar


def bits(scalar: str) -> int:
    return {"float": 32, "double": 64}.get(scalar) or int(scalar[1:])


def literal(number: float, scalar: str, lanes: int = 0) -> Value:
    if scalar in ("float", "double"):
        text = "0x" + struct.pack(">d", number).hex()
    elif scalar == "i1":
        text = "true" if number else "false"
    else:
        half = 1 << bits(scalar) - 1
        text = str((int(number) + half) % (2 * half) - half)
    return Value(f"splat ({scalar} {text})" if lanes else text, scalar, lanes)


def constant(number: float, dtype: str, lanes: int = 0) -> Value:
    if dtype == "f16":
        number = int(np.float16(number).view(np.uint16))
    return literal(number, scalar_type(dtype), lanes)


def sequence(numbers: Sequence[int | None], scalar: str = "i32") -> Value:
    items = ", ".join(f"{scalar} {'poison' if each is None else each}" for each in numbers)
    return Value(f"<{items}>", scalar, len(numbers))


class Function:
    """One function's body. `declarations` is shared by the functions of a module."""

    def __init__(self, declarations: dict[str, None]) -> None:
        self._declarations = declarations
        self._allocations: list[str] = []
        self._lines: list[str] = []
        self._count = 0
        self.block = "entry"

    def text(self, signature: str) -> str:
        body = "\n".join([*self._allocations, *self._lines])
        return f"define {signature} {{\nentry:\n{body}\n}}\n"

    def fresh(self, prefix: str = "%v") -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def line(self, text: str) -> None:
        self._lines.append(text)

    def op(self, text: str, scalar: str, lanes: int = 0) -> Value:
        name = self.fresh()
        self._lines.append(f"{name} = {text}")
        return Value(name, scalar, lanes)

    def binary(self, op: str, left: Value, right: Value | int) -> Value:
        right = right if isinstance(right, Value) else literal(right, left.scalar, left.lanes)
        scalar = "i1" if op[1:4] == "cmp" else left.scalar
        return self.op(f"{op} {left}, {right.name}", scalar, left.lanes)

    def convert(self, op: str, value: Value, scalar: str) -> Value:
        if value.scalar == scalar:
            return value
        return self.op(f"{op} {value} to {vector_type(scalar, value.lanes)}", scalar, value.lanes)

    def reinterpret(self, value: Value, scalar: str) -> Value:
        """A vector's bytes as elements of another type."""
        if value.scalar == scalar:
            return value
        lanes = value.lanes * bits(value.scalar) // bits(scalar)
        return self.op(f"bitcast {value} to {vector_type(scalar, lanes)}", scalar, lanes)

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return self.op(f"select {condition}, {if_true}, {if_false}", if_true.scalar, if_true.lanes)

    def fenced(self, vector: Value) -> Value:
        """The same vector, but LLVM merges nothing that made it with anything that uses it."""
        fenced = self.intrinsic("arithmetic.fence", self.reinterpret(vector, "float"))
        return self.reinterpret(fenced, vector.scalar)

    def splat(self, value: Value, lanes: int) -> Value:
        kind = vector_type(value.scalar, lanes)
        first = self.op(f"insertelement {kind} poison, {value}, i32 0", value.scalar, lanes)
        zeros = f"<{lanes} x i32> zeroinitializer"
        return self.op(f"shufflevector {first}, {kind} poison, {zeros}", value.scalar, lanes)

    def shuffle(self, left: Value, right: Value | None, order: Sequence[int | None]) -> Value:
        other = f"{left.type} poison" if right is None else right
        return self.op(f"shufflevector {left}, {other}, {sequence(order)}", left.scalar, len(order))

    def intrinsic(self, name: str, *args: Value | int) -> Value:
        """Call one that takes and returns a single type."""
        first = args[0]
        assert isinstance(first, Value)
        values = [
            a if isinstance(a, Value) else literal(a, first.scalar, first.lanes) for a in args
        ]
        return self.call(f"llvm.{name}.{mangled(first)}", values, first.scalar, first.lanes)

    def call(self, name: str, args: Sequence[Value], scalar: str = "void", lanes: int = 0) -> Value:
        result = vector_type(scalar, lanes)
        if name.startswith("llvm."):
            types = ", ".join(arg.type for arg in args)
            self._declarations[f"declare {result} @{name}({types})"] = None
        text = f"call {result} @{name}({', '.join(map(str, args))})"
        if scalar != "void":
            return self.op(text, scalar, lanes)
        self.line(text)
        return Value("", scalar)

    def offset(self, base: Value, scalar: str, index: Value | int) -> Value:
        """The address of base[index]."""
        index = index if isinstance(index, Value) else literal(index, "i64")
        return self.op(f"getelementptr {scalar}, {base}, {index}", "ptr", index.lanes)

    def load(self, address: Value, scalar: str, lanes: int = 0) -> Value:
        return self.op(f"load {vector_type(scalar, lanes)}, {address}, align 1", scalar, lanes)

    def store(self, value: Value, address: Value) -> None:
        self.line(f"store {value}, {address}, align 1")

    def prefetch(self, place: Value, for_writing: bool = False, level: int = 3) -> None:
        """A hint, harmless at any address. Level 3 is the nearest cache."""
        hints = [literal(each, "i32") for each in (for_writing, level, 1)]
        self.call("llvm.prefetch.p0", [place, *hints])

    def stack(self, nbytes: int) -> Value:
        name = self.fresh()
        self._allocations.append(f"{name} = alloca [{nbytes} x i8], align 64")
        return Value(name, "ptr")

    def label(self, name: str) -> None:
        self._lines.append(f"{name}:")
        self.block = name

    def jump(self, label: str) -> None:
        self.line(f"br label %{label}")

    def require(self, condition: Value, otherwise: str) -> None:
        """Go on if the condition holds in every lane, as it usually does."""
        if condition.lanes:
            mask = self.op(f"bitcast {condition} to i{condition.lanes}", f"i{condition.lanes}")
            condition = self.binary("icmp eq", mask, -1)
        onwards = self.fresh("ok")
        self.line(f"br {condition}, label %{onwards}, label %{otherwise}, !prof !0")
        self.label(onwards)

    @contextmanager
    def unless(self, condition: Value) -> Iterator[None]:
        """A block for the rare case."""
        rare, onwards = self.fresh("rare"), self.fresh("on")
        self.line(f"br {condition}, label %{onwards}, label %{rare}, !prof !0")
        self.label(rare)
        yield
        self.jump(onwards)
        self.label(onwards)

    @contextmanager
    def loop(
        self, start: Value, stop: Value, carried: Sequence[Value] = ()
    ) -> Iterator[tuple[Value, list[Value]]]:
        """Run at least once, for start <= index < stop.

        Yields the index and a list of the carried values, which the body replaces with new ones.
        """
        before, head = self.block, self.fresh("loop")
        self.jump(head)
        self.label(head)
        place = len(self._lines)
        index = Value(self.fresh(), start.scalar)
        current = [value._replace(name=self.fresh()) for value in carried]
        updated = list(current)
        yield index, updated
        following = self.binary("add nsw", index, 1)
        more, after = self.binary("icmp slt", following, stop), self.fresh("done")
        self._lines[place:place] = [
            f"{now.name} = phi {now.type} [{first.name}, %{before}], [{then.name}, %{self.block}]"
            for now, first, then in zip(
                [index, *current], [start, *carried], [following, *updated], strict=True
            )
        ]
        self.line(f"br {more}, label %{head}, label %{after}")
        self.label(after)


def mangled(value: Value) -> str:
    scalar = {"float": "f32", "double": "f64", "ptr": "p0"}.get(value.scalar, value.scalar)
    return f"v{value.lanes}{scalar}" if value.lanes else scalar


def module(functions: Sequence[str], declarations: dict[str, None]) -> str:
    footer = (
        'attributes #0 = { nounwind noinline "min-legal-vector-width"="512" }',
        '!0 = !{!"branch_weights", i32 200, i32 1}',
    )
    return "\n".join([*functions, *declarations, *footer, ""])
