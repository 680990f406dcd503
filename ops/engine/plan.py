"""The fusion plan: which stages are stored, and the one expression that computes each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any

from .dtypes import BYTES, FLAG, FLOATS, INDEX
from .expr import Expr, walk
from .stage import Computed, Stage

# Costs are in arithmetic operations. A spill stores an element and reads it again.
SPILL_COST = 20
DEVICE_SPILL_COST = 60
GATHER_COST = 4
# Compile time and recursion depth grow with a kernel, so a long chain is cut into bounded ones.
MAX_NODES = 900
MAX_DEPTH = 220


@dataclass(eq=False)
class Kernel:
    """One pass: fills `output` with `body`, which reads only stored stages."""

    output: Computed
    body: Expr
    fused: set[Stage]

    @cached_property
    def nodes(self) -> list[Expr]:
        return walk([self.body])

    @cached_property
    def reads(self) -> list[Expr]:
        return [node for node in self.nodes if node.op == "read"]

    @cached_property
    def sources(self) -> list[Stage]:
        return list(dict.fromkeys(node.attr for node in self.reads))

    @cached_property
    def params(self) -> list[Expr]:
        return [node for node in self.nodes if node.op == "param"]

    @cached_property
    def structure(self) -> tuple:
        """Equal for kernels that differ only in their run-time parameters and buffers."""
        nodes = dict.fromkeys([*self.output.indices, *self.nodes])
        numbers = {node: number for number, node in enumerate(nodes)}

        def detail(node: Expr) -> Any:
            if node.op == "read":
                return self.sources.index(node.attr)
            return None if node.op == "param" else repr(node.attr)

        return tuple(
            (node.op, node.dtype, detail(node), *[numbers[arg] for arg in node.args])
            for node in nodes
        )


Plan = list[Kernel]  # in running order, so the last one gives the result


def last_uses(reads: Sequence[Iterable[Stage]]) -> list[list[Stage]]:
    """Given the stages that each pass reads, those that can be freed after it."""
    last = {stage: number for number, stages in enumerate(reads) for stage in stages}
    spent: list[list[Stage]] = [[] for _ in reads]
    for stage, number in last.items():
        spent[number].append(stage)
    return spent


@dataclass
class Profile:
    """What one element of an expression costs, on its quickest path."""

    work: float = 0
    moves_only: bool = True  # no window, and no position computed from data
    nodes: int = 0
    depth: int = 0
    reads: Counter[Stage] = field(default_factory=Counter)  # per element
    sites: Counter[Stage] = field(default_factory=Counter)  # places in the code


def profile(body: Expr) -> Profile:
    result = Profile()
    depths: dict[Expr, int] = {}
    from_data: set[Expr] = set()
    for node in walk([body]):
        depths[node] = 1 + max([depths[arg] for arg in node.args], default=0)
        if node.op == "read" or node.dtype in FLOATS or not from_data.isdisjoint(node.args):
            from_data.add(node)
        if node.op == "read":
            result.sites[node.attr] += 1
    result.nodes, result.depth = len(depths), depths[body]

    quick = walk([body], lambda node: node.args[1:2] if node.op == "shortcut" else node.args)
    counts = {node.args[0]: node.args[1].attr for node in quick if node.op == "fold"}
    result.moves_only = not counts
    for node in quick:
        times = prod([counts.get(tap, 1) for tap in node.free])
        if node.op == "read":
            gathers = not from_data.isdisjoint(node.args)
            result.moves_only &= not gathers
            result.work += times * (GATHER_COST if gathers else 1)
            result.reads[node.attr] = max(result.reads[node.attr], times)
        elif node.op == "fold":
            result.work += times * node.args[1].attr
        elif node.free and node.dtype not in (INDEX, FLAG):
            result.work += times
    return result


def plan_for(result: Computed, backend: str) -> Plan:
    """Fuse everything, except where that would recompute more than storing costs."""
    spill_cost = DEVICE_SPILL_COST if backend == "opencl" else SPILL_COST
    profiles = _profiles(result)
    demands: dict[Stage, _Demand] = {}
    sizes: Counter[Stage] = Counter()  # nodes so far in the kernel of each stored stage
    stored: list[Computed] = []
    for stage, own in reversed(profiles.items()):  # readers before what they read
        demand = demands.get(stage)
        if (
            demand is None
            or stage.keep
            or demand.depth + own.depth > MAX_DEPTH
            or sizes[demand.kernel] + demand.copies * own.nodes > MAX_NODES
            or (demand.count - stage.size) * _redo_cost(stage, profiles) > stage.size * spill_cost
        ):
            stored.append(stage)
            demand = _Demand(stage, count=stage.size, copies=1)
        sizes[demand.kernel] += demand.copies * own.nodes
        for source, sites in own.sites.items():
            theirs = demands.setdefault(source, _Demand(demand.kernel))
            theirs.count += demand.count * max(own.reads[source], 1)
            theirs.copies += demand.copies * sites
            theirs.depth = max(theirs.depth, demand.depth + own.depth)
    unfused = set(stored)
    return [_fuse(stage, unfused) for stage in reversed(stored)]


@dataclass
class _Demand:
    """What fusing a stage would mean."""

    kernel: Stage
    count: float = 0  # evaluations
    copies: int = 0  # of its code
    depth: int = 0


def _profiles(result: Computed) -> dict[Computed, Profile]:
    """Every computed stage, each after those it reads."""
    found: dict[Computed, Profile] = {}

    def sources(stage: Any) -> list[Any]:
        found[stage] = profile(stage.body)
        return [source for source in found[stage].sites if isinstance(source, Computed)]

    order: list[Any] = walk([result], sources)  # pyright: ignore[reportArgumentType]
    return {stage: found[stage] for stage in order}


def _redo_cost(stage: Computed, profiles: dict[Computed, Profile]) -> float:
    own = profiles[stage]
    if not own.moves_only:
        return own.work
    # Charging a narrowing stage for its source stores the rounded result, not the wide one.
    return sum(
        _redo_cost(source, profiles)
        for source in own.sites
        if isinstance(source, Computed)
        and source.size == stage.size
        and BYTES[source.dtype] > BYTES[stage.dtype]
    )


def _fuse(output: Computed, stored: set[Computed]) -> Kernel:
    fused: set[Stage] = {output}
    expanded: dict[tuple, Expr] = {}

    def expand(stage: Computed, position: tuple[Expr, ...]) -> Expr:
        if (stage, position) in expanded:
            return expanded[stage, position]
        fused.add(stage)
        new = dict(zip(stage.indices, position, strict=True))
        for node in walk([stage.body]):
            if node in new:
                continue
            args = tuple([new[arg] for arg in node.args])
            if node.op == "read" and isinstance(node.attr, Computed) and node.attr not in stored:
                new[node] = expand(node.attr, args)
            else:
                new[node] = node.with_args(args)
        expanded[stage, position] = new[stage.body]
        return new[stage.body]

    return Kernel(output, expand(output, output.indices), fused)
