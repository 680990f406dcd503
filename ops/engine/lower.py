"""From a kernel's expression to what one attempt at a group of outputs computes.

Adds three nodes that only back ends see: `check` abandons the attempt unless its condition holds,
`checked` is a value that follows some checks, and `loop` is a fold that was not unrolled.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from math import nan, prod

from .dtypes import FLAG, FLOATS
from .expr import (
    Case,
    Expr,
    any_of,
    build,
    const,
    fold_start,
    fold_step,
    is_nan,
    maximum,
    select,
    variable,
    walk,
)
from .linear import divided, linear

MAX_UNROLL = 16


def versions(body: Expr, varying: Expr | None = None) -> list[Expr]:
    """The versions of a body to try in turn, quickest first. The last always succeeds."""
    taken = {case: take_shortcuts(body, (case, Case.USUAL), varying) for case in Case}
    distinct = [taken[case] for case in Case if taken[case] is not taken[Case.USUAL]]
    return [*distinct, taken[Case.USUAL], take_shortcuts(body, ())]


def take_shortcuts(body: Expr, cases: Collection[Case], varying: Expr | None = None) -> Expr:
    """Take the shortcuts of these cases, behind checks, and drop the others.

    Given a variable, drop also those that do not depend on it: they run outside the hot loop.
    """

    def children(node: Expr) -> Sequence[Expr]:
        if node.op != "shortcut":
            return node.args
        taken = node.attr in cases and (varying is None or varying in node.free)
        return node.args[:2] if taken else node.args[2:]

    new: dict[Expr, Expr] = {}
    owed: dict[Expr, dict[Expr, None]] = {}  # the checks that each node's new value relies on
    for node in walk([body], children):
        used = children(node)
        args = tuple([new[arg] for arg in used])
        checks = {check: None for arg in used for check in owed[arg]}
        if node.op == "shortcut":
            if len(args) == 2 and args[0] is not const(True, FLAG):
                checks = owed[used[0]] | {build("check", FLAG, args[:1]): None} | checks
            new[node] = args[-1]
        else:
            if node.op == "fold":
                inside = [check for check in checks if args[0] in check.free]
                checks = {check: None for check in checks if args[0] not in check.free}
                args = (*args[:-1], _checked(args[-1], inside))
            new[node] = node.with_args(args)
        owed[node] = checks
    return _checked(new[body], list(owed[body]))


def _checked(value: Expr, checks: Sequence[Expr]) -> Expr:
    return build("checked", value.dtype, (*checks, value)) if checks else value


def count_reads(body: Expr) -> int:
    """How many elements one value of the expression reads."""
    nodes = walk([body])
    counts = {node.args[0]: node.args[1].attr for node in nodes if node.op == "fold"}
    reads = [node for node in nodes if node.op == "read"]
    return sum(prod(counts.get(tap, 1) for tap in read.free) for read in reads)


def taps_to_unroll(body: Expr, max_reads: int) -> set[Expr]:
    """Choose folds to unroll, first those that step through neighbouring elements."""
    nodes = walk([body])
    reads = [node for node in nodes if node.op == "read"]
    counts = {
        node.args[0]: node.args[1].attr
        for node in nodes
        if node.op == "fold" and node.args[1].op == "const" and node.args[1].attr <= MAX_UNROLL
    }
    steps = dict.fromkeys(counts, len(nodes))  # the rank of the nearest axis that a tap moves along
    for read in reads:
        order = sorted(range(len(read.args)), key=lambda axis: abs(read.attr.strides[axis]))
        for rank, axis in enumerate(order):
            for term in linear(read.args[axis]).terms.keys() & counts.keys():
                steps[term] = min(steps[term], rank)
    chosen: set[Expr] = set()
    for tap in sorted(counts, key=steps.__getitem__):
        trial = chosen | {tap}
        if sum(prod(counts[each] for each in read.free & trial) for read in reads) <= max_reads:
            chosen = trial
    return chosen


class Instantiator:
    """Substitutes for the variables of an expression, and turns folds into loops or plain code."""

    def __init__(self, unrolled: Collection[Expr] = (), for_vectors: bool = False) -> None:
        self._unrolled, self._for_vectors = unrolled, for_vectors
        self._done: dict[tuple, Expr] = {}

    def __call__(self, node: Expr, values: Mapping[Expr, Expr]) -> Expr:
        if not node.args:
            return values.get(node, node)
        key = (node, *map(values.get, node.free))
        if key not in self._done:
            if node.op == "fold":
                self._done[key] = self._fold(node, values)
            else:
                self._done[key] = _rebuilt(node, tuple([self(arg, values) for arg in node.args]))
        return self._done[key]

    def _fold(self, node: Expr, values: Mapping[Expr, Expr]) -> Expr:
        tap, count, *operands = node.args
        if tap not in self._unrolled:
            so_far = variable(dtype=node.dtype)
            step = fold_step(node.attr, so_far, [self(each, values) for each in operands])
            return build(
                "loop", node.dtype, (tap, so_far, count, fold_start(node.attr, node.dtype), step)
            )
        terms = [
            [self(each, {**values, tap: const(position)}) for each in operands]
            for position in range(count.attr)
        ]
        # In scalar code this form gains nothing, and its many flags crash the compiler of PoCL 3.
        if node.attr == "max" and self._for_vectors:
            return _greatest([term for (term,) in terms])
        result = fold_step(node.attr, None, terms[0])
        for term in terms[1:]:
            result = fold_step(node.attr, result, term)
        return result


def _greatest(terms: Sequence[Expr]) -> Expr:
    """What a fold gives, but with NaN put back once at the end, even across nested folds."""
    parts = [_nan_apart(term) for term in terms]
    greatest = reduce(maximum, [value for _, value in parts])
    if greatest.dtype not in FLOATS:
        return greatest
    untested = [value for flag, value in parts if flag is None]
    flags = [flag for flag, _ in parts if flag is not None]
    return select(any_of([*flags, is_nan(*untested)] if untested else flags), nan, greatest)


def _nan_apart(term: Expr) -> tuple[Expr | None, Expr]:
    """For a term from `_greatest`, perhaps masked: whether it is NaN, and its value if not."""
    if term.op == "select" and term.dtype in FLOATS:
        condition, if_true, if_false = term.args
        if if_true is const(nan, term.dtype) and if_false.op == "max":
            return condition, if_false
        flag, value = _nan_apart(if_true)
        if flag is not None and if_false is fold_start("max", term.dtype):
            return condition & flag, select(condition, value, if_false)
    return None, term


def _rebuilt(node: Expr, args: tuple[Expr, ...]) -> Expr:
    if node.op in ("floordiv", "mod") and args[1].op == "const":
        return divided(args[0], args[1].attr)[node.op == "mod"]
    return node.with_args(args)
