"""How a kernel's reads move through memory as each output index advances."""

from collections import defaultdict
from collections.abc import Mapping
from math import lcm

from .addresses import Region
from .dtypes import FLAG, INDEX
from .expr import Case, Expr, walk
from .linear import linear
from .lower import take_shortcuts
from .plan import Kernel
from .stage import Stage


class Access:
    """Facts about a kernel's quickest path, from which a back end picks its schedule."""

    def __init__(self, kernel: Kernel, regions: Mapping[Stage, Region]) -> None:
        self.kernel, self.regions = kernel, regions
        self.nodes = walk([take_shortcuts(kernel.body, (Case.INTERIOR, Case.USUAL))])
        self.reads = [node for node in self.nodes if node.op == "read"]
        self.values = [  # as opposed to positions and conditions
            node
            for node in self.nodes
            if node.free and (node.dtype not in (INDEX, FLAG) or node.op in ("read", "fold"))
        ]
        self.steps = {read: self._steps(read) for read in self.reads}

    def _steps(self, read: Expr) -> dict[Expr, int]:
        """The read's offset, as elements per unit of each term."""
        steps: dict[Expr, int] = defaultdict(int)
        strides = self.regions[read.attr].strides
        for index, side, stride in zip(read.args, read.attr.shape, strides, strict=True):
            for term, factor in linear(index).terms.items():
                steps[term] += factor * stride * (side > 1)
        return steps

    def scattering(self, index: Expr) -> list[Expr]:
        """The terms of offsets that follow this index by no rule that a schedule can use."""
        return [
            term
            for steps in self.steps.values()
            for term in steps
            if index in term.free and term is not index and not _is_regular(term, index)
        ]

    def period(self, index: Expr) -> int:
        """After how many steps of an index its divisions by constants repeat."""
        divisions = [node for node in self.nodes if _is_regular(node, index)]
        return lcm(*[node.args[1].attr for node in divisions])

    def can_merge(self, outer: Expr, inner: Expr, inner_side: int) -> bool:
        """Whether two indices only ever walk memory as one longer index would."""
        either = {outer, inner}
        for node in walk([self.kernel.body], lambda node: () if node.op == "read" else node.args):
            if node in either:
                return False
        for read in self.kernel.reads:
            steps = self._steps(read)
            if any(term.free & either and term not in either for term in steps):
                return False
            if steps.get(outer, 0) != steps.get(inner, 0) * inner_side:
                return False
        return True


def _is_regular(node: Expr, index: Expr) -> bool:
    """Whether a node is (index + something) // or % a constant."""
    if node.op not in ("floordiv", "mod") or node.args[1].op != "const" or index not in node.free:
        return False
    return all(term is index or index not in term.free for term in linear(node.args[0]).terms)
