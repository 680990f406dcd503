"""Indices as sums of multiples, which shows a back end what lies side by side in memory."""

from collections.abc import Iterable
from typing import NamedTuple

from .expr import Expr, const


class Linear(NamedTuple):
    terms: dict[Expr, int]
    constant: int


def linear(index: Expr) -> Linear:
    """Split an integer expression into constant multiples of whatever cannot be split further."""
    terms: dict[Expr, int] = {}
    constant = 0
    pending = [(index, 1)]
    while pending:
        node, factor = pending.pop()
        if node.op == "const":
            constant += factor * node.attr
        elif node.op in ("add", "sub"):
            pending.append((node.args[1], factor if node.op == "add" else -factor))
            pending.append((node.args[0], factor))
        elif node.op == "mul" and node.args[1].op == "const":
            pending.append((node.args[0], factor * node.args[1].attr))
        else:
            terms[node] = terms.get(node, 0) + factor
    return Linear({term: factor for term, factor in terms.items() if factor}, constant)


def total(terms: Iterable[tuple[Expr, int]], start: Expr) -> Expr:
    return sum((term * factor for term, factor in terms), start)


def divided(index: Expr, divisor: int) -> tuple[Expr, Expr]:
    """index // divisor and index % divisor, with whole multiples moved out of the division."""
    terms, constant = linear(index)
    whole = [(term, factor // divisor) for term, factor in terms.items() if factor % divisor == 0]
    rest = [(term, factor) for term, factor in terms.items() if factor % divisor]
    quotient = total(whole, const(0)) + constant // divisor
    remainder = total(rest, const(0)) + constant % divisor
    if all(term.op == "var" and term.attr and factor > 0 for term, factor in rest):
        greatest = constant % divisor + sum((term.attr - 1) * factor for term, factor in rest)
        if greatest < divisor:
            return quotient, remainder
    return quotient + remainder // divisor, remainder % divisor
