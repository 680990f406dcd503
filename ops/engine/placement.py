"""Ordering nodes as statements, each in the outermost loop that can hold it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from .expr import Expr, walk


@dataclass(eq=False)
class Loops:
    """`loop` nodes over the same taps, such as one for each channel, that run as one."""

    members: list[Expr]
    body: list[Statement]


Statement = Expr | Loops


@dataclass
class _Scope:
    visible: frozenset[Expr]  # the variables of this loop and of those around it
    statements: list[Statement] = field(default_factory=list)
    placed: set[Expr] = field(default_factory=set)


def place(roots: Sequence[Expr], levels: Sequence[Collection[Expr]]) -> list[list[Statement]]:
    """The statements before any loop, then those that open each of these nested loops."""
    scopes = [_Scope(frozenset())]
    for variables in levels:
        scopes.append(_Scope(scopes[-1].visible.union(variables)))
    _place(roots, scopes, _companions(roots))
    return [_eager(scope.statements) for scope in scopes]


def _eager(statements: Sequence[Statement]) -> list[Statement]:
    """Use up each run before loading the next, so that few values are live at a time."""
    turns: dict[Statement, int] = {}
    loads = barrier = 0
    for each in statements:
        if isinstance(each, Loops):
            loads = barrier = turns[each] = loads + 1
        elif each.op == "run":
            loads = turns[each] = loads + 1
        else:
            turns[each] = max([barrier, *[turns.get(arg, 0) for arg in each.args]])
    return sorted(statements, key=turns.__getitem__)


def _companions(roots: Sequence[Expr]) -> dict[Expr, list[Expr]]:
    """Loops of equal height cannot depend on each other, so they may share their iterations."""
    heights: dict[Expr, int] = {}
    groups: dict[tuple, list[Expr]] = defaultdict(list)
    companions = {}
    for node in walk(roots):
        heights[node] = max([heights[arg] for arg in node.args], default=0) + (node.op == "loop")
        if node.op == "loop":
            companions[node] = groups[node.args[0], node.args[2], node.free, heights[node]]
            companions[node].append(node)
    return companions


def _place(roots: Sequence[Expr], scopes: list[_Scope], companions: dict[Expr, list[Expr]]) -> None:
    def is_placed(node: Expr) -> bool:
        return any(node in scope.placed for scope in scopes)

    for node in walk(roots, lambda node: () if is_placed(node) else node.args):
        if node.op in ("var", "const") or not node.free <= scopes[-1].visible or is_placed(node):
            continue
        depth = next(i for i, scope in enumerate(scopes) if node.free <= scope.visible)
        home = scopes[depth]
        if node.op != "loop":
            home.statements.append(node)
            home.placed.add(node)
            continue
        members = companions[node]
        inner = _Scope(home.visible.union(*[member.args[:2] for member in members]))
        needs = [arg for member in members for arg in member.args[2:]]
        _place(needs, [*scopes[: depth + 1], inner], companions)
        home.statements.append(Loops(members, _eager(inner.statements)))
        home.placed.update(members)
