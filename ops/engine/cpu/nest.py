"""A job as LLVM functions: the loops of each attempt, which passes its failures on."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

from ..expr import Expr
from ..placement import Statement
from .attempts import Attempt, attempts_for
from .ir import Function, Value, literal, scalar_type
from .jobs import NO_ROW, SCRATCH, Job
from .statements import Printer
from .stores import Storer
from .target import Target

# `held` points at the indices of the first row that is in the scratch buffer.
SHARED = tuple(Value(f"%{name}", "ptr") for name in ("constants", "buffers", "scratch", "held"))
Bounds = tuple[Value, Value]  # start and stop


def functions_for(job: Job, name: str, first: int, target: Target, declared: dict) -> list[str]:
    """Each takes SHARED, then a start and a stop for every axis; `name` + 0 is the one to call.

    `first` is the place of the job's numbers among the constants.
    """
    bounds = [
        (Value(f"%start{n}", "i32"), Value(f"%stop{n}", "i32")) for n in range(len(job.shape))
    ]
    args = ", ".join(map(str, [*SHARED, *itertools.chain(*bounds)]))
    texts = []
    for number, attempt in enumerate(attempts_for(job, target)):
        function = Function(declared)
        _Nest(job, attempt, first, target, function).print(list(bounds), f"{name}{number + 1}")
        texts.append(function.text(f"internal void @{name}{number}({args}) #0"))
    return texts


class _Nest:
    def __init__(
        self, job: Job, attempt: Attempt, first: int, target: Target, function: Function
    ) -> None:
        self._job, self._attempt, self._function = job, attempt, function
        self._schedule, self._unit = attempt.schedule, attempt.unit
        self._places = {field: number for number, field in enumerate(attempt.fields, first)}
        self._feeder_first = first + len(attempt.fields)
        self._storer = Storer(function, target)
        self._printer = Printer(function, attempt.roots, attempt.unit.lane, attempt.loads)

    def print(self, bounds: list[Bounds], then: str) -> None:
        """`bounds` are narrowed, loop by loop, to the unit in hand."""
        f, schedule = self._function, self._schedule
        self._printer.bases = {
            slot: SHARED[2] if slot == SCRATCH else f.load(f.offset(SHARED[1], "i64", slot), "ptr")
            for slot in self._job.slots.values()
        }
        self._statements(self._attempt.levels[0])
        steps = {schedule.vector: self._unit.length, schedule.inner: schedule.jam}
        ranges = {}
        for axis in self._unit.loops:
            (start, stop), step = bounds[axis], steps.get(axis, 1)
            stop = f.binary("udiv", f.binary("add", stop, step - 1), step)
            ranges[axis] = f.binary("udiv", start, step), stop
        levels = iter(self._attempt.levels[1:])
        with ExitStack() as loops:

            def enter(axis: int, loop: AbstractContextManager, body: Sequence[Statement]) -> Value:
                index, _ = loops.enter_context(loop)
                self._printer.define(self._unit.loops[axis], index)
                self._statements(body)
                return index

            for axis in schedule.outer:
                index = enter(axis, f.loop(*ranges[axis]), next(levels))
                bounds[axis] = index, f.binary("add", index, 1)
            axis, body = schedule.vector, next(levels)
            can_fail = schedule.lanes > 1
            end_unit = loops.enter_context(self._failures(then, bounds)) if can_fail else None
            loop, halves = f.loop(*ranges[axis]), self._attempt.halves
            if halves is not None:
                loop = halves.loop(self._printer, self._unit.loops[axis], *ranges[axis])
            block = enter(axis, loop, body if halves is None else halves.late)
            if end_unit:
                loops.callback(end_unit, block)
            if schedule.inner is not None:
                enter(schedule.inner, f.loop(*ranges[schedule.inner]), next(levels))
            self._store()
        f.line("ret void")

    def _number(self, place: int, scalar: str) -> Value:
        return self._function.load(self._function.offset(SHARED[0], "i64", place), scalar)

    def _statements(self, statements: Sequence[Statement]) -> None:
        pending: list[Statement] = []
        for each in statements:
            if isinstance(each, Expr) and each.op == "refill":
                self._printer.print(pending)
                pending.clear()
                self._feed(each.args)
            elif isinstance(each, Expr) and each.op == "param":
                self._printer.define(
                    each, self._number(self._places[each], scalar_type(each.dtype))
                )
            else:
                pending.append(each)
        self._printer.print(pending)

    def _feed(self, first: Sequence[Expr]) -> None:
        """Compute the rows of a band that lie in the stage and were not in the last band."""
        f, feeder, band = self._function, self._job.feeder, self._job.band
        assert feeder is not None and band is not None
        zero, last = literal(0, "i32"), len(first) - 1
        sides = [self._number(self._feeder_first + n, "i32") for n in range(len(feeder.shape))]
        *leading, top = map(self._printer.value, first)
        top = f.intrinsic("smax", f.intrinsic("smin", top, sides[last]), -band.depth)
        before, bounds = self._exchange(0, top), []
        for axis, index in enumerate(leading):
            same = f.binary("icmp eq", self._exchange(axis + 1, index), index)
            before = f.select(same, before, literal(NO_ROW, "i32"))
            start = f.intrinsic("umin", index, sides[axis])  # if outside, its loop must still end
            bounds += [start, f.binary("add", start, 1)]
        goes_on, end = f.binary("icmp sle", before, top), f.binary("add", top, band.depth)
        start = f.select(
            goes_on, f.intrinsic("smax", f.binary("add", before, band.depth), top), top
        )
        stop = f.select(goes_on, end, f.intrinsic("smin", before, end))
        start, stop = f.intrinsic("smax", start, 0), f.intrinsic("smin", stop, sides[last])
        bounds += [start, stop, *itertools.chain(*[(zero, side) for side in sides[last + 1 :]])]
        with f.unless(f.binary("icmp sge", start, stop)):
            f.call("feed0", [*SHARED, *bounds])

    def _exchange(self, number: int, index: Value) -> Value:
        place = self._function.offset(SHARED[3], "i32", number)
        old = self._function.load(place, "i32")
        self._function.store(index, place)
        return old

    def _store(self) -> None:
        f, printer, schedule = self._function, self._printer, self._schedule
        output = self._job.kernel.output
        scalar, base = scalar_type(output.dtype), printer.bases[self._job.slots[output]]
        stores = []
        for offset, values in self._attempt.stores:
            place = f.offset(base, scalar, printer.value(offset))
            if schedule.lanes == 1:
                f.store(printer.value(values[0]), place)
                return
            registers = self._storer.interleaved(list(map(printer.lanes_of, values)), scalar)
            stores.append((registers, place))
        partial, done = f.fresh("partial"), f.fresh("stored")
        left = printer.value(self._attempt.left)
        f.require(f.binary("icmp sge", left, self._unit.length), partial)
        for registers, place in stores:
            self._storer.store(registers, place)
        f.jump(done)
        f.label(partial)
        count = f.binary("mul", left, len(self._attempt.stores[0].values) // schedule.phases)
        for registers, place in stores:
            self._storer.store_first(registers, place, count)
        f.jump(done)
        f.label(done)

    @contextmanager
    def _failures(self, then: str, bounds: list[Bounds]) -> Iterator[Callable[[Value], None]]:
        """Around the vector loop. Units that fail in a row go to the next attempt in one call."""
        f, axis, length = self._function, self._schedule.vector, self._unit.length
        first, after = f.stack(4), f.stack(4)
        for each in (first, after):
            f.store(literal(0, "i32"), each)

        def pass_on() -> None:
            start, stop = (f.binary("mul", f.load(each, "i32"), length) for each in (first, after))
            stop = f.intrinsic("smin", stop, bounds[axis][1])
            with f.unless(f.binary("icmp eq", f.load(first, "i32"), f.load(after, "i32"))):
                ranges = [*bounds[:axis], (start, stop), *bounds[axis + 1 :]]
                f.call(then, [*SHARED, *itertools.chain(*ranges)])

        def end_unit(block: Value) -> None:
            onwards = f.fresh("next")
            f.jump(onwards)
            f.label(self._printer.fail)
            with f.unless(f.binary("icmp eq", f.load(after, "i32"), block)):
                pass_on()
                f.store(block, first)
            f.store(f.binary("add", block, 1), after)
            f.jump(onwards)
            f.label(onwards)

        yield end_unit
        pass_on()
