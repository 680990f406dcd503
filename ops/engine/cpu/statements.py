"""Printing placed statements as LLVM IR, for one attempt."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

from ..addresses import Run
from ..dtypes import BYTES, FLOATS
from ..expr import Expr, options_of, walk
from ..placement import Loops, Statement
from . import arithmetic
from .bounds import Loads
from .ir import Function, Value, constant, literal, scalar_type, sequence
from .loads import Loader, Spilled
from .shuffles import Picked, Shuffler


class Printer:
    """A node is a vector if it depends on `lane`, and a scalar otherwise."""

    def __init__(
        self,
        function: Function,
        roots: Sequence[Expr],
        lane: Expr,
        loads: Loads,
    ) -> None:
        lanes, compact = loads.lanes, loads.compact
        self.function, self.fail = function, function.fresh("fail")
        self._loader = Loader(function, loads)
        self.bases: Mapping[int, Value] = {}
        self._shuffler = Shuffler(function, loads.register_bytes)
        self._lanes, self._compact = lanes, compact
        self._values: dict[Expr, Value | Picked] = {lane: sequence(range(lanes))}
        self._splats: dict[Expr, Value] = {}
        self._runs: dict[Expr, Sequence[Value | Picked]] = {}
        nodes = walk(roots)
        self._vectors = {node for node in nodes if lane in node.free}
        for node in nodes:  # a running result is a vector if its loop's is
            if node.op == "loop" and lane in node.free:
                so_far = node.args[1]
                self._vectors.update(each for each in walk(node.args[4:]) if so_far in each.free)
        self._spilled: dict[Expr, Value] = {}
        runs = [node for node in nodes if node.op == "run" and node.attr.step is None]
        self._needs_spill = set() if compact else {run.args[2] for run in runs}
        users = [n for n in self._vectors if n.op not in ("run", "checked", "check", "loop")]
        self._needs_splat = {arg for node in users for arg in node.args} - self._vectors
        self._needs_sorting = {arg for node in users if node.op != "cast" for arg in node.args}
        self._tables: dict[Expr, Callable[[], Value]] = {}
        self._outgoing: dict[Expr, Value] = {}
        self._incoming: dict[Expr, Value] = {}

    def define(self, node: Expr, value: Value | Picked) -> None:
        if isinstance(value, Picked) and node in self._needs_sorting:  # once, and not at each use
            value = self._shuffler.vector(value, scalar_type(node.dtype))
        self._values[node] = value
        if node in self._needs_splat:  # here, and not in the inner loop that uses it
            assert isinstance(value, Value)
            self._splats[node] = self.function.splat(value, self._lanes)
        if node in self._outgoing:
            self._spill(node, self._outgoing.pop(node))
        elif node in self._needs_spill and node in self._vectors:
            self._spilled[node] = self._spill(node, self.function.stack(8 * self._lanes))

    def _spill(self, node: Expr, place: Value) -> Value:
        self.function.line(f"store volatile {self.value(node, as_vector=True)}, {place}, align 4")
        return place

    def hand_over(self, nodes: Sequence[Expr], record: Value) -> None:
        """Store each of these as soon as it is computed, which frees its register."""
        self._outgoing = dict(self._places(nodes, record))

    def take_over(self, nodes: Sequence[Expr], record: Value) -> None:
        """Values that `hand_over` stored in an earlier loop. Each is loaded where it is used."""
        self._incoming = dict(self._places(nodes, record))
        self._spilled |= self._incoming
        for node in nodes:
            del self._values[node]

    def record_bytes(self, nodes: Sequence[Expr]) -> int:
        return sum(max(BYTES.get(node.dtype, 4), 4) * self._lanes for node in nodes)

    def _places(self, nodes: Sequence[Expr], record: Value) -> list[tuple[Expr, Value]]:
        starts = [self.record_bytes(nodes[:n]) for n in range(len(nodes))]
        return [
            (n, self.function.offset(record, "i8", at)) for n, at in zip(nodes, starts, strict=True)
        ]

    def value(self, node: Expr, as_vector: bool = False) -> Value:
        as_vector = as_vector or node in self._vectors
        value = self.lanes_of(node) if as_vector else self._values.get(node)
        if value is None:
            assert node.op == "const", node.op
            return constant(node.attr, node.dtype)
        if isinstance(value, Picked):
            return self._shuffler.vector(value, scalar_type(node.dtype))
        return value

    def lanes_of(self, node: Expr) -> Value | Picked:
        if node.op == "const":
            return constant(node.attr, node.dtype, self._lanes)
        if node in self._incoming:
            return self.function.load(self._incoming[node], scalar_type(node.dtype), self._lanes)
        if node in self._vectors:
            return self._values[node]
        return self._splats.get(node) or self.function.splat(self.value(node), self._lanes)

    def print(self, statements: Sequence[Statement], joins_checks: bool = True) -> None:
        """Checks after the last load become one: LLVM puts work off past each, and spills."""
        f, joined = self.function, []
        loads = [n for n, s in enumerate(statements) if isinstance(s, Loops) or s.op == "run"]
        last_load = loads[-1] if loads and joins_checks else len(statements)
        for number, statement in enumerate(statements):
            if isinstance(statement, Loops):
                self._loops(statement)
            elif statement.op == "run":
                self._runs[statement] = self._load(statement)
            elif statement.op != "check":
                self.define(statement, self._compute(statement))
            elif number > last_load and statement.args[0] in self._vectors:
                joined.append(self.value(statement.args[0]))
            else:
                f.require(self.value(statement.args[0]), self.fail)
        if joined:
            f.require(reduce(partial(f.binary, "and"), joined), self.fail)

    def _compute(self, node: Expr) -> Value | Picked:
        is_vector = node in self._vectors
        if node in self._tables:
            return self._tables[node]()
        if node.op == "element":
            return self._runs[node.args[0]][node.attr]
        if node.op == "checked":
            return self.lanes_of(node.args[-1]) if is_vector else self.value(node.args[-1])
        if node.op == "cast" and is_vector and (moved := self._cast_by_moving(node)):
            return moved
        args = [self.value(arg, is_vector) for arg in node.args]
        return arithmetic.compute(self.function, node, args)

    def _cast_by_moving(self, node: Expr) -> Value | Picked | None:
        """Casts of small integers join the shuffles that load or store them."""
        f, (source,) = self.function, node.args
        value = self._values.get(source)
        if source.dtype in ("u8", "u16") and isinstance(value, Picked) and BYTES[node.dtype] >= 4:
            wide = self._shuffler.zero_extended(value, scalar_type(source.dtype), "i32")
            return arithmetic.convert(f, wide, "i32", node.dtype)
        if source.dtype == "f32" and node.dtype not in FLOATS and BYTES[node.dtype] < 4:
            unrounded = source.args[0] if source.op == "rint" else source
            rounded = arithmetic.low_bits_rounded(f, self.value(unrounded))
            return self._shuffler.truncated(rounded, scalar_type(node.dtype))
        return None

    def _load(self, node: Expr) -> Sequence[Value | Picked]:
        run: Run = node.attr
        base, scalar = self.bases[run.slot], scalar_type(node.dtype)
        offset, size = self.value(node.args[0]), self.value(node.args[1])
        if run.step == 0:
            return [self._loader.scalar(base, size, offset, scalar)]
        if run.step is not None:
            return self._loader.dense(base, offset, scalar, run)
        by_lane, f = node.args[2], self.function
        narrow = scalar_type(by_lane.dtype)
        if self._compact:
            shared = f.splat(f.convert("trunc", offset, narrow), self._lanes)
            offsets = f.binary("add", self.value(by_lane, True), shared)
            return self._loader.gathered(base, size, offsets, scalar, run)
        spilled = self._spilled.get(by_lane) or self._spill(by_lane, f.stack(8 * self._lanes))
        first, row = f.offset(base, scalar, offset), self.value(node.args[3])
        return self._loader.transposed(first, Spilled(spilled, narrow), row, scalar, run)

    def _loops(self, loops: Loops) -> None:
        members = loops.members
        tap, _, count, *_ = members[0].args
        is_vector = members[0] in self._vectors
        for node in loops.body:
            if isinstance(node, Expr) and count.op == "const":
                options = options_of(node, tap)
                if len(options) == count.attr > 2 and all(tap not in each.free for each in options):
                    self._tables[node] = self._table(options, tap, node in self._vectors)
        starts = [self.value(member.args[3], is_vector) for member in members]
        with self.function.loop(literal(0, "i32"), self.value(count), starts) as (index, running):
            self.define(tap, index)
            for member, value in zip(members, running, strict=True):
                self.define(member.args[1], value)
            self.print(loops.body)
            running[:] = [self.value(member.args[4], is_vector) for member in members]
        for member, value in zip(members, running, strict=True):
            self.define(member, value)

    def _table(self, options: Sequence[Expr], index: Expr, is_vector: bool) -> Callable[[], Value]:
        """Store the options now, so that picking one in a loop is a load, not a row of blends."""
        f, values = self.function, [self.value(option, is_vector) for option in options]
        table, first = f.stack(self.record_bytes(options)), values[0]
        for number, value in enumerate(values):
            f.store(value, f.offset(table, first.type, number))
        return lambda: f.load(
            f.offset(table, first.type, self.value(index)), first.scalar, first.lanes
        )
