"""Expressions of an output index: the primitives that every back end translates.

Each primitive has one exact result, so all back ends agree to the bit. Equal expressions are the
same object, which makes sharing a sub-expression automatic.
"""

import operator
import struct
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from functools import reduce
from typing import Any
from weakref import WeakValueDictionary

from .dtypes import FLAG, FLOATS, INDEX, value_range

type Value = Expr | float


class Expr:
    """One node. `free` holds the variables that its value depends on."""

    __slots__ = ("__weakref__", "args", "attr", "dtype", "free", "op")
    __array_ufunc__ = None  # so that a NumPy scalar on the left defers to us

    def __init__(self, op: str, dtype: str, args: tuple[Expr, ...] = (), attr: Any = None) -> None:
        self.op, self.dtype, self.args, self.attr = op, dtype, args, attr
        free: frozenset[Expr] = frozenset((self,)) if op == "var" else _NO_VARIABLES
        for arg in args:
            if not arg.free <= free:
                free = free | arg.free if free else arg.free
        self.free = free.difference(args[: _BINDS[op]]) if op in _BINDS else free

    def __add__(self, other: Value) -> Expr:
        return _binary("add", self, other)

    def __sub__(self, other: Value) -> Expr:
        return _binary("sub", self, other)

    def __rsub__(self, other: Value) -> Expr:
        return _binary("sub", other, self)

    def __mul__(self, other: Value) -> Expr:
        return _binary("mul", self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Value) -> Expr:
        return _binary("div", self, other)

    def __rtruediv__(self, other: Value) -> Expr:
        return _binary("div", other, self)

    def __floordiv__(self, divisor: Value) -> Expr:
        """Integers, rounded down. The divisor must be positive."""
        return _binary("floordiv", self, divisor)

    def __mod__(self, divisor: Value) -> Expr:
        """Integers: 0 <= result < divisor."""
        return _binary("mod", self, divisor)

    def __lt__(self, other: Value) -> Expr:
        return _binary("lt", self, other)

    def __le__(self, other: Value) -> Expr:
        return _binary("le", self, other)

    def __gt__(self, other: Value) -> Expr:
        return _binary("lt", other, self)

    def __ge__(self, other: Value) -> Expr:
        return _binary("le", other, self)

    def __and__(self, other: Value) -> Expr:
        return _binary("and", self, other)

    def __or__(self, other: Value) -> Expr:
        return _binary("or", self, other)

    def __invert__(self) -> Expr:
        return build("not", FLAG, (self,))

    def __abs__(self) -> Expr:
        return build("abs", self.dtype, (self,))

    def __bool__(self) -> bool:
        raise TypeError("an expression has no value yet: use select()")

    def equals(self, other: Value) -> Expr:
        return _binary("eq", self, other)

    def with_args(self, args: tuple[Expr, ...]) -> Expr:
        return self if args == self.args else build(self.op, self.dtype, args, self.attr)


_NO_VARIABLES: frozenset[Expr] = frozenset()
_BINDS = {"fold": 1, "loop": 2}  # how many leading arguments are variables that the node binds
_COMPARISONS = frozenset({"lt", "le", "eq"})
_INTEGER_RULES: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "min": min,
    "max": max,
    "lt": operator.lt,
    "le": operator.le,
    "eq": operator.eq,
}
_interned: WeakValueDictionary[tuple, Expr] = WeakValueDictionary()


def _intern(op: str, dtype: str, args: tuple[Expr, ...], attr: Any, name: Any) -> Expr:
    key = (op, dtype, name, *map(id, args))
    node = _interned.get(key)
    if node is None:
        node = _interned[key] = Expr(op, dtype, args, attr)
    return node


def build(op: str, dtype: str, args: tuple[Expr, ...], attr: Any = None) -> Expr:
    """Make a node, folding what constants decide."""
    simpler = _folded(op, dtype, args)
    return _intern(op, dtype, args, attr, attr) if simpler is None else simpler


def _folded(op: str, dtype: str, args: tuple[Expr, ...]) -> Expr | None:
    if not args:
        return None
    first = args[0]
    if op == "cast":
        if first.dtype == dtype:
            return first
        if first.op == "const" and first.dtype == INDEX and dtype in ("i64", "f32", "f64"):
            return const(first.attr, dtype)
        if first.op == "cast" and first.args[0].dtype == dtype and first.dtype not in FLOATS:
            return first.args[0]  # exact, as a cast to an integer needs a value that fits
    elif op == "select":
        if first.op == "const":
            return args[1] if first.attr else args[2]
        if args[1] is args[2]:
            return args[1]
    elif op == "not" and first.op == "const":
        return const(not first.attr, FLAG)
    elif op in ("and", "or") and dtype == FLAG:
        for one, other in (args, args[::-1]):
            if one.op == "const":
                return other if one.attr == (op == "and") else one
    elif op in _INTEGER_RULES and first.dtype not in FLOATS:
        return _folded_integers(op, dtype, *args)
    elif op == "div" and args[1].op == "const" and args[1].attr in _POWERS_OF_TWO:
        return first * (1 / args[1].attr)
    return None


_POWERS_OF_TWO = frozenset(2**n for n in range(31))


def _folded_integers(op: str, dtype: str, left: Expr, right: Expr) -> Expr | None:
    if right.op != "const":
        commutes = left.op == "const" and op in ("add", "mul")
        return build(op, dtype, (right, left)) if commutes else None
    if left.op == "const":
        return const(_INTEGER_RULES[op](left.attr, right.attr), dtype)
    if (op, right.attr) in (("add", 0), ("sub", 0), ("mul", 1), ("floordiv", 1)):
        return left
    if (op, right.attr) in (("mul", 0), ("mod", 1)):
        return const(0, dtype)
    return None


def _typed(*values: Value) -> tuple[Expr, ...]:
    """Give plain numbers the type of the expressions beside them."""
    dtypes = {value.dtype for value in values if isinstance(value, Expr)}
    if len(dtypes) > 1:
        raise TypeError(f"mixed types {sorted(dtypes)}: cast one")
    dtype = dtypes.pop() if dtypes else INDEX
    return tuple([value if isinstance(value, Expr) else const(value, dtype) for value in values])


def _binary(op: str, left: Value, right: Value) -> Expr:
    args = _typed(left, right)
    return build(op, FLAG if op in _COMPARISONS else args[0].dtype, args)


def const(value: float, dtype: str = INDEX) -> Expr:
    """A number compiled into the kernel."""
    if dtype not in FLOATS:
        return _intern("const", dtype, (), int(value), int(value))
    if dtype == "f32":
        (value,) = struct.unpack("f", struct.pack("f", value))
    return _intern("const", dtype, (), float(value), float(value).hex())  # -0.0 is not 0.0


def param(value: float, dtype: str = INDEX) -> Expr:
    """A number passed at run time, so that other values reuse the compiled kernel."""
    return Expr("param", dtype, attr=value)


def variable(limit: int | None = None, dtype: str = INDEX) -> Expr:
    """A loop variable, known to lie in 0 <= value < limit if a limit is given."""
    return Expr("var", dtype, attr=limit)


def minimum(left: Value, right: Value) -> Expr:
    """left if left < right, else right: a NaN on either side gives right."""
    return _binary("min", left, right)


def maximum(left: Value, right: Value) -> Expr:
    """left if left > right, else right: a NaN on either side gives right."""
    return _binary("max", left, right)


def clamp(value: Expr, low: Value, high: Value) -> Expr:
    """NaN gives low."""
    return minimum(maximum(value, low), high)


def select(condition: Expr, if_true: Value, if_false: Value) -> Expr:
    choices = _typed(if_true, if_false)
    return build("select", choices[0].dtype, (condition, *choices))


def pick(index: Expr, options: Sequence[Expr]) -> Expr:
    """options[index]."""
    result = options[0]
    for position in range(1, len(options)):
        result = select(index.equals(position), options[position], result)
    return result


def options_of(node: Expr, index: Expr) -> list[Expr]:
    """Undo `pick`. Any other node is its own only option."""
    options, rest = [], node
    while rest.op == "select" and index in rest.args[0].args:
        options.insert(0, rest.args[1])
        rest = rest.args[2]
    return [rest, *options] if pick(index, [rest, *options]) is node else [node]


def all_of(conditions: Iterable[Expr]) -> Expr:
    return reduce(operator.and_, conditions, const(True, FLAG))


def any_of(conditions: Iterable[Expr]) -> Expr:
    return reduce(operator.or_, conditions, const(False, FLAG))


def below(index: Expr, size: Expr) -> Expr:
    """0 <= index < size, in one comparison. The size must not be negative."""
    return build("below", FLAG, (index, size))


def is_nan(*values: Expr) -> Expr:
    """Whether any of these is NaN. One comparison tests two."""
    if values[0].dtype not in FLOATS:
        return const(False, FLAG)
    pairs = [(values[i], values[min(i + 1, len(values) - 1)]) for i in range(0, len(values), 2)]
    return any_of(build("unordered", FLAG, pair) for pair in pairs)


def fma(left: Value, right: Value, addend: Value) -> Expr:
    """left * right + addend, rounded once in f32. NumPy cannot do that in f64, so none does."""
    args = _typed(left, right, addend)
    return build("fma", "f32", args) if args[0].dtype == "f32" else args[0] * args[1] + args[2]


def floor(value: Expr) -> Expr:
    return build("floor", value.dtype, (value,))


def rint(value: Expr) -> Expr:
    """The nearest whole number, ties to even."""
    return build("rint", value.dtype, (value,))


def sqrt(value: Expr) -> Expr:
    return build("sqrt", value.dtype, (value,))


def fmod(value: Expr, divisor: Value) -> Expr:
    """The exact remainder, with the sign of value. Slow: keep it behind a shortcut."""
    return _binary("fmod", value, divisor)


def cast(value: Expr, dtype: str) -> Expr:
    """Convert. To an integer type, a value that is not whole or does not fit gives any result.

    f16 is for storage: it has no arithmetic, and converts only to and from f32.
    """
    return build("cast", dtype, (value,))


def bitcast(value: Expr, dtype: str) -> Expr:
    return build("bitcast", dtype, (value,))


class Case(IntEnum):
    """When a back end tries a shortcut."""

    INTERIOR = 0  # first
    OUTSIDE = 1  # second
    USUAL = 2  # in every attempt but the last


def shortcut(condition: Expr, quick: Expr, general: Expr, case: Case = Case.INTERIOR) -> Expr:
    """The value is `general`. Where the condition holds, a back end may use `quick` instead."""
    if quick is general:
        return general
    return build("shortcut", general.dtype, (condition, quick, general), case)


def fold(kind: str, count: Value, term: Callable[[Expr], Expr | tuple[Expr, Expr]]) -> Expr:
    """Combine term(0), ..., term(count - 1) in that order: a window along one axis.

    The kind is "add", "min", "max" (NaN wins) or "dot", whose terms are (weight, value) pairs.
    The count, at least 1, is a constant or a parameter.
    """
    (extent,) = _typed(count)
    single = extent.op == "const" and extent.attr == 1
    tap = const(0) if single else variable()
    operands = term(tap)
    if isinstance(operands, Expr):
        operands = (operands,)
    if single:
        return fold_step(kind, None, operands)
    return build("fold", operands[0].dtype, (tap, extent, *operands), kind)


def fold_start(kind: str, dtype: str) -> Expr:
    """The value that leaves a fold's result alone."""
    least, greatest = value_range(dtype)
    return const({"max": least, "min": greatest}.get(kind, -0.0), dtype)


def fold_step(kind: str, so_far: Expr | None, operands: Sequence[Expr]) -> Expr:
    """One step of a fold; None stands for its start."""
    term = operands[-1]
    if kind == "dot":
        return operands[0] * term if so_far is None else fma(operands[0], term, so_far)
    if so_far is None:
        return term
    if kind == "max":
        return select(is_nan(term), term, maximum(term, so_far))
    return minimum(term, so_far) if kind == "min" else so_far + term


def walk(
    roots: Iterable[Expr], children: Callable[[Expr], Sequence[Expr]] = operator.attrgetter("args")
) -> list[Expr]:
    """Every node under the roots once, each after its arguments."""
    order: list[Expr] = []
    seen: set[Expr] = set()
    stack = [(None, iter(roots))]
    while stack:
        parent, pending = stack[-1]
        for node in pending:
            if node not in seen:
                seen.add(node)
                stack.append((node, iter(children(node))))  # pyright: ignore[reportArgumentType]
                break
        else:
            stack.pop()
            if parent is not None:
                order.append(parent)
    return order
