"""Reads a game's edges one by one. It is compiled because that is most of making a graph."""

import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import IntList
from navkit.geometry.scalars import LARGEST
from navkit.geometry.spatial.pairs import as_two_rows
from navkit.native import INFINITY, f64, fabs, kernel
from navkit.search.stepping import Node


@kernel(public=True)
def as_edge_cost(value: Any, tail: Node, head: Node) -> f64:
    """Check the cost of the edge from `tail` to `head`, which are named in any error."""
    try:
        if not isinstance(value, (str, bytes)):
            cost: f64 = float(value)
            if fabs(cost) <= LARGEST or cost == INFINITY:
                return cost
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(
        f"the edge from {reprlib.repr(tail)} to {reprlib.repr(head)} must cost a number within "
        f"±{LARGEST:g}, or inf, not {reprlib.repr(value)}"
    )


def number_edges(
    edges: Iterable[Sequence[Node]], numbers: dict[Node, int]
) -> tuple[IntArray, IntArray, FloatArray]:
    """Arrays of tails, heads and costs. Each new node is given the next number in `numbers`."""
    ends, costs = IntList(), []
    for edge in edges:
        try:
            tail, head, cost = edge if len(edge) != 2 else (*edge, 1)
            ends.push(numbers.setdefault(tail, len(numbers)))
            ends.push(numbers.setdefault(head, len(numbers)))
        except (TypeError, ValueError):
            raise InputError(
                f"an edge must be (u, v, cost) or (u, v), with hashable u and v, "
                f"not {reprlib.repr(edge)}"
            ) from None
        costs.append(as_edge_cost(cost, tail, head))
    tails, heads = as_two_rows(ends)
    return tails, heads, np.array(costs, float)
