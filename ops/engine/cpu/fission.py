"""Splitting a loop with scattered loads in two: first the addresses, then the data.

From coordinates through addresses to a blended pixel is too long a chain for a processor to
overlap with the next one. Two short loops, joined by a small buffer, run twice as fast.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ..expr import Expr, walk
from ..placement import Loops, Statement
from .ir import Value, literal
from .statements import Printer

_BATCH = 16  # units whose addresses are worked out before their data is loaded


class Halves(NamedTuple):
    early: list[Expr]
    late: list[Statement]
    handed_over: list[Expr]  # vectors that the early half computes, and the late half uses

    @contextmanager
    def loop(self, printer: Printer, index: Expr, start: Value, stop: Value) -> Iterator[tuple]:
        """Run the early half for a batch of units, then open the loop of the late half."""
        f, size = printer.function, _BATCH
        record_bytes = printer.record_bytes(self.handed_over)
        records, passed = f.stack(size * record_bytes), f.stack(size)
        batches = f.binary("udiv", f.binary("add", f.binary("sub", stop, start), size - 1), size)
        with f.loop(literal(0, "i32"), batches) as (batch, _):
            first = f.binary("add", start, f.binary("mul", batch, size))
            count = f.intrinsic("smin", f.binary("sub", stop, first), size)

            def open_unit(member: Value) -> tuple[Value, Value, Value]:
                record = f.offset(records, "i8", f.binary("mul nsw", member, record_bytes))
                return f.binary("add nsw", first, member), record, f.offset(passed, "i8", member)

            late_fail, printer.fail = printer.fail, f.fresh("skip")
            with f.loop(literal(0, "i32"), count) as (member, _):
                block, record, flag = open_unit(member)
                f.store(literal(0, "i8"), flag)
                printer.define(index, block)
                printer.hand_over(self.handed_over, record)
                printer.print(self.early, joins_checks=False)  # leave at the first that fails
                f.store(literal(1, "i8"), flag)
                f.jump(printer.fail)
                f.label(printer.fail)
            printer.fail = late_fail
            with f.loop(literal(0, "i32"), count) as (member, _):
                block, record, flag = open_unit(member)
                f.require(f.binary("icmp ne", f.load(flag, "i8"), 0), late_fail)
                printer.take_over(self.handed_over, record)
                yield block, []


def split(
    levels: Sequence[Sequence[Statement]], roots: Sequence[Expr], lane: Expr
) -> Halves | None:
    """Split the last level, the vector loop's, unless no scattered address is ready in it."""
    *before, statements = levels
    outside = {
        node
        for each in itertools.chain(*before)
        for node in (each.members if isinstance(each, Loops) else [each])
    }
    nodes = walk(roots)
    scattered = [node for node in nodes if node.op == "run" and node.attr.step is None]
    needed = set(walk([run.args[2] for run in scattered]))
    here = {each for each in statements if isinstance(each, Expr)}
    early: set[Expr] = set()
    late = set(scattered)
    for node in nodes:
        if node in outside or node.op in ("const", "var"):
            continue
        is_data = node.op == "run" and lane in node.free and node not in needed
        if node not in here or is_data or not late.isdisjoint(node.args):
            late.add(node)
        elif lane in node.free and node not in late:
            early.add(node)
    if not any(run.args[2] in early for run in scattered):
        return None
    users = [node.args for node in nodes if node not in early]
    used = dict.fromkeys(arg for args in (roots, *users) for arg in args)
    first = [each for each in statements if isinstance(each, Expr) and each not in late]
    done = early | {each for each in first if each.op == "check"}  # other scalars are redone
    return Halves(
        first,
        [each for each in statements if each not in done],
        [node for node in used if node in early and node.op != "check"],
    )
