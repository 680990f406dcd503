"""From reads by index to loads by offset, with neighbouring elements gathered into runs.

Adds two nodes. `run` is some consecutive elements of a buffer, and `element` is one of them.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from .dtypes import BYTES, in_expressions
from .expr import Expr, build, cast, const, param, walk
from .linear import linear
from .stage import Stage, Table

COMPILED_STRIDE = 16  # strides up to this are compiled in, so that neighbours can be seen
MAX_RUN_BYTES = 128
_MAX_WINDOW = 16  # taps that are shuffled out of the same registers
_MAX_GAP = 4  # elements between members of a run


class Ring(NamedTuple):
    """Along this axis, memory has only so many places, and an index wraps round them."""

    axis: int
    places: int


class Region(NamedTuple):
    """Where a stage lies in its buffer, in elements."""

    origin: int
    size: int
    strides: tuple[int, ...]
    ring: Ring | None = None

    def compiled_strides(self, shape: Sequence[int]) -> tuple[int | None, ...]:
        """None for those that are passed at run time."""
        return tuple(
            0 if side == 1 else stride if 0 < abs(stride) <= COMPILED_STRIDE else None
            for side, stride in zip(shape, self.strides, strict=True)
        )

    def numbers(self) -> list[int]:
        return [self.origin, self.size, *self.strides]


class Buffer:
    """A region as a kernel sees it. `fields` are the parameters for `Region.numbers`."""

    def __init__(self, slot: int, stage: Stage, region: Region, offset_type: str) -> None:
        self.slot, self.ring = slot, region.ring
        self.fields = [param(number, offset_type) for number in region.numbers()]
        self.origin, self.size, *given = self.fields
        self.strides = [
            field if known is None else const(known, offset_type)
            for field, known in zip(given, region.compiled_strides(stage.shape), strict=True)
        ]


class Address(NamedTuple):
    """shared + constant + lane * step + scattered, where only the last two differ by lane."""

    shared: Expr
    constant: int
    step: int
    scattered: Expr | None
    row: Expr  # the stride between the rows that scattered lanes move over, or 0


class Run(NamedTuple):
    """A run's arguments are its first offset and its buffer's size.

    If it differs by lane, the lane follows, which goes `step` elements at a time. If step is None,
    each lane's further offset and the row stride come before that.
    """

    slot: int
    length: int
    step: int | None
    streams: bool  # whether to fetch ahead: not for a table, or if a run beside this one does


class LoadRules(Protocol):
    """How a vector back end loads its runs."""

    def is_dense(self, step: int, element_bytes: int) -> bool:
        """Whether lanes this far apart are loaded as one block."""
        ...

    def guarded(self, runs: Collection[Expr]) -> Mapping[Expr, Expr]:
        """Each run, made safe."""
        ...


class Addresser:
    """`variables` go from the outermost loop inwards, so that sums hoist out of inner loops."""

    def __init__(
        self,
        buffers: Mapping[Stage, Buffer],
        variables: Sequence[Expr],
        lane: Expr | None = None,
        lane_type: str = "i32",
    ) -> None:
        self._buffers, self._lane, self._lane_type = buffers, lane, lane_type
        self._depths = {variable: depth for depth, variable in enumerate(variables, 1)}

    def address(self, stage: Stage, indices: Sequence[Expr]) -> Address:
        buffer = self._buffers[stage]
        wide = buffer.origin.dtype
        shared, scattered = [buffer.origin], []
        constant = step = 0
        scattered_strides: dict[Expr, None] = {}
        for axis, (index, stride) in enumerate(zip(indices, buffer.strides, strict=True)):
            if buffer.ring and axis == buffer.ring.axis:
                index %= buffer.ring.places
            terms, offset = linear(index)
            if stride.op == "const":
                constant += offset * stride.attr
            else:
                shared.append(stride * offset)
            for term, factor in terms.items():
                scale = stride * factor
                if self._lane not in term.free or scale is const(0, wide):
                    shared.append(cast(term, wide) * scale)
                elif term is self._lane and scale.op == "const":
                    step += scale.attr
                else:
                    scattered_strides[stride] = None
                    scattered.append(cast(term, self._lane_type) * self._narrowed(scale))
        row = [const(0, wide), const(0, wide), *scattered_strides][-2]
        by_lane = self._sum(scattered) if scattered else None
        return Address(self._sum(shared), constant, step, by_lane, row)

    def _narrowed(self, offset: Expr) -> Expr:
        if offset.op == "const" and abs(offset.attr) < 2**31:
            return const(offset.attr, self._lane_type)
        return cast(offset, self._lane_type)

    def _sum(self, terms: list[Expr]) -> Expr:
        def depth(term: Expr) -> int:
            return max([self._depths.get(each, 99) for each in term.free], default=0)

        first, *others = sorted(terms, key=depth)
        return sum(others, first)

    def bind(
        self, roots: Sequence[Expr], rules: LoadRules | None, anchor: Expr
    ) -> dict[Expr, Expr]:
        """Each node under the roots, with its reads replaced.

        Checks are made to depend on the anchor, so that none is hoisted out of its attempt.
        """
        nodes = walk(roots)
        places = {node: self.address(node.attr, node.args) for node in nodes if node.op == "read"}
        groups: dict[tuple, set[int]] = defaultdict(set)
        for node, place in places.items():
            groups[node.attr, place._replace(constant=0)].add(place.constant)

        members_of: dict[Expr, list[tuple]] = {}
        for (stage, place), constants in groups.items():
            width = BYTES[stage.dtype]
            dense = bool(rules and place.scattered is None and rules.is_dense(place.step, width))
            reach = max(abs(place.step) * _MAX_WINDOW, 1) if dense else MAX_RUN_BYTES // width
            for number, members in enumerate(_runs(sorted(constants), reach)):
                run = self._run(stage, place, members, dense, leads=number == 0)
                members_of.setdefault(run, []).extend(
                    ((stage, place._replace(constant=each)), each - members[0]) for each in members
                )
        safe = rules.guarded(members_of) if rules else {}
        loads = {
            key: build("element", run.dtype, (safe.get(run, run),), member)
            for run, members in members_of.items()
            for key, member in members
        }

        def inputs(node: Expr) -> Sequence[Expr]:
            return [loads[node.attr, places[node]]] if node.op == "read" else node.args

        new: dict[Expr, Expr] = {}
        for node in walk(roots, inputs):  # an offset may itself hold reads
            args = tuple([new[arg] for arg in inputs(node)])
            if node.op == "check":
                args += (anchor,)
            new[node] = args[0] if node.op == "read" else node.with_args(args)
        return new

    def _run(
        self, stage: Stage, place: Address, members: Sequence[int], dense: bool, leads: bool
    ) -> Expr:
        buffer, lane = self._buffers[stage], self._lane
        step, by_lane = place.step, ()
        if lane is not None and not dense:
            offsets = cast(lane, self._lane_type) * step
            offsets = offsets if place.scattered is None else place.scattered + offsets
            step, by_lane = None, (offsets, place.row, lane)
        elif lane is not None and step:
            by_lane = (lane,)
        # Lanes that follow one row through a window's taps would each ask for the same lines.
        in_window = not place.shared.free <= self._depths.keys()
        repeats = step is None and in_window and place.row.op == "const" and not place.row.attr
        streams = leads and not repeats and not isinstance(stage, Table)
        run = Run(buffer.slot, members[-1] - members[0] + 1, step, streams)
        dtype = in_expressions(stage.dtype)
        return build("run", dtype, (place.shared + members[0], buffer.size, *by_lane), run)


def _runs(constants: Sequence[int], reach: int) -> list[list[int]]:
    runs: list[list[int]] = []
    for constant in constants:
        if runs and constant - runs[-1][0] < reach and constant - runs[-1][-1] <= _MAX_GAP:
            runs[-1].append(constant)
        else:
            runs.append([constant])
    return runs
