"""A kernel as OpenCL C. Each work item fills one unit, trying the quickest attempt first."""

from math import prod

import numpy as np

from ..access import Access
from ..addresses import Addresser, Buffer, Region
from ..dtypes import BYTES, FLAG, NUMPY
from ..expr import Case, Expr, param, walk
from ..lower import take_shortcuts
from ..placement import place
from ..plan import Kernel
from ..schedule import Axes, Schedule
from ..shapes import c_strides
from ..stage import Stage
from ..unit import Store, Unit, roots_of
from . import tuning
from .arithmetic import PRELUDE, TYPES
from .memory import WIDEST, store_run
from .session import SLACK_BYTES
from .statements import Printer

_FIRST_READS = 32  # how many reads an attempt may unroll
_LATER_READS = 12


def _region(stage: Stage) -> Region:
    """On a device every array is in C order, between two margins."""
    slack = SLACK_BYTES // BYTES[stage.dtype]
    size = (stage.size + WIDEST - 1) // WIDEST * WIDEST + 2 * slack
    return Region(slack, size, c_strides(stage.shape))


class Source:
    """`text` takes the buffers of `stages`, then `arguments`, and runs over `items`."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._printer = kernel, Printer()
        self.stages = [*kernel.sources, kernel.output]
        regions = {stage: _region(stage) for stage in self.stages}
        offset_type = "i32" if all(r.size < 2**31 for r in regions.values()) else "i64"
        self._buffers = {
            stage: Buffer(slot, stage, region, offset_type)
            for slot, (stage, region) in enumerate(regions.items())
        }
        axes = Axes(Access(kernel, regions))
        self._shape, self._schedule = axes.shape, tuning.schedule_for(axes)
        self.group_width = tuning.group_width(axes)
        self._extents = [param(side) for side in axes.shape]
        self._positions = self._locate_item()

        bodies = self._attempts(axes)
        self._attempt(bodies[0], self._schedule, _FIRST_READS)
        for body in bodies[1:]:
            single = self._schedule._replace(phases=1, jam=1, single_vector=False)
            self._attempt(body, single, _LATER_READS)
        self.text, self.arguments = self._assembled()

    def _attempts(self, axes: Axes) -> list[Expr]:
        """The last one has no checks. Branching pays only if it saves work in the inner loop."""
        body = self._kernel.body
        usual, general = take_shortcuts(body, (Case.USUAL,)), take_shortcuts(body, ())
        last = general if any(node.op == "check" for node in walk([usual])) else usual
        quick = take_shortcuts(body, (Case.INTERIOR, Case.USUAL))
        if quick is usual or (self._schedule.inner is not None and axes.scatters):
            return [last]
        return [quick, last]

    def _given(self, number: int, dtype: str = "i32") -> str:
        node = param(number, dtype)
        self._printer.print([node])
        return self._printer.name(node)

    def _locate_item(self) -> dict[int, str]:
        """Dimension 0 is the vector axis, 1 the nearest outer one, and 2 all the rest."""
        schedule, printer = self._schedule, self._printer
        counts = {schedule.vector: -(-self._shape[schedule.vector] // schedule.phases)}
        counts |= {axis: self._shape[axis] for axis in reversed(schedule.outer)}
        if schedule.inner is not None:
            tile = tuning.inner_tile(schedule, self._shape[schedule.inner] * prod(counts.values()))
            self._inner_tile, counts[schedule.inner] = tile, -(-self._shape[schedule.inner] // tile)
        order, sides = list(counts), [*counts.values(), 1, 1]
        self.items = (sides[0], sides[1], prod(sides[2:]))
        ids = [printer.declare("uint", f"get_global_id({n})") for n in range(3)]
        past = [f"{name} >= {self._given(n)}" for name, n in zip(ids, self.items, strict=True)]
        printer.lines.append(f"if ({' || '.join(past)}) return;")
        positions, rest = dict(zip(order[:2], ids, strict=False)), ids[2]
        for axis in order[2:-1]:
            # Granlund and Montgomery's division by a multiplication, exact below 2**31.
            shift = (counts[axis] - 1).bit_length()
            factor = self._given((1 << 32 + shift) // counts[axis] - 2**32 + 1, "u32")
            quotient = f"(mul_hi({rest}, {factor}) + {rest}) >> {self._given(shift)}"
            quotient = printer.declare("uint", quotient)
            positions[axis] = printer.declare(
                "uint", f"{rest} - {quotient} * {self._given(counts[axis])}"
            )
            rest = quotient
        if len(order) > 2:
            positions[order[-1]] = rest
        return {axis: printer.declare("int", name) for axis, name in positions.items()}

    def _attempt(self, body: Expr, schedule: Schedule, unrolled_reads: int) -> None:
        printer, lines = self._printer, self._printer.lines
        unit = Unit(self._kernel.output, schedule, self._extents)
        addresser = Addresser(self._buffers, list(unit.loops.values()))
        stores, left, _ = unit.lower(body, addresser, None, unrolled_reads)
        levels = place([left, *roots_of(stores)], [{index} for index in unit.loops.values()])
        lines.append("{ bool ok = true;")
        printer.print(levels[0])
        opened = 0
        for (axis, index), statements in zip(unit.loops.items(), levels[1:], strict=True):
            position, count = self._positions[axis], 1
            if axis == schedule.inner:
                count, step = self._inner_tile // schedule.jam, schedule.jam
            else:
                step = 1
                count = self._schedule.phases // schedule.phases if axis == schedule.vector else 1
            if count == 1:
                printer.define(index, position)
            else:
                end = self._given(-(-self._shape[axis] // step))
                printer.open_loop(
                    index, f"{position} * {count}", f"min(({position} + 1) * {count}, {end}) && ok"
                )
                opened += 1
            printer.print(statements)
        lines.append("if (ok) {")
        for store in stores:
            self._store(store, schedule, printer.name(left))
        lines.append("}" * (opened + 1) + " if (ok) return; }")

    def _store(self, store: Store, schedule: Schedule, left: str) -> None:
        printer, dtype = self._printer, self._kernel.output.dtype
        start = f"buffer{len(self.stages) - 1} + {printer.name(store.offset)}"
        start = printer.declare(f"__global {TYPES[dtype]} *", start)
        values = [printer.declare(TYPES[dtype], printer.name(value)) for value in store.values]
        whole = store_run(start, values, dtype, printer.alignment(store.offset))
        if self._shape[schedule.vector] % schedule.phases == 0:
            printer.lines += whole
            return
        per_phase = len(values) // schedule.phases
        part = [f"if ({left} > {n // per_phase}) {start}[{n}] = {v};" for n, v in enumerate(values)]
        printer.lines += [f"if ({left} >= {schedule.phases}) {{", *whole, "} else {", *part, "}"]

    def _assembled(self) -> tuple[str, bytes]:
        given = self._printer.arguments
        dtypes = ["i32" if node.dtype == FLAG else node.dtype for node in given]
        fields = " ".join(f"{TYPES[dtype]} a{n};" for n, dtype in enumerate(dtypes))
        record = np.dtype([("", NUMPY[dtype]) for dtype in dtypes], align=True)
        buffers = [
            f"__global {'' if stage is self._kernel.output else 'const '}{TYPES[stage.dtype]}"
            f" *restrict buffer{slot}"
            for slot, stage in enumerate(self.stages)
        ]
        lines = [
            f"typedef struct {{ {fields} }} Given;",
            f"__kernel void fill({', '.join(buffers)}, const Given given) {{",
            *self._printer.lines,
            "}",
        ]
        return PRELUDE + "\n".join(lines), np.array(tuple(given.values()), record).tobytes()
