"""The forms in which a graph arrives, each turned into named nodes and arrays of edges."""

import reprlib
from collections.abc import Hashable, Iterable, Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray, as_count, as_floats
from navkit.geometry.scalars import LARGEST_NUMBER
from navkit.geometry.spatial.box_tree import hilbert_order
from navkit.graphs.explicit.csr import CsrGraph, build_csr_graph
from navkit.graphs.explicit.edge_list import as_edge_cost, number_edges

MAX_NODES = 20_000_000
MAX_EDGES = 100_000_000
HEX_STEPS = ((1, 0), (1, -1), (0, -1), (-1, 0), (-1, 1), (0, 1))
# From an offset layout's (column, row) to axial coordinates.
HEX_LAYOUTS = {
    "axial": lambda q, r: (q, r),
    "odd-r": lambda column, row: (column - row // 2, row),
    "even-r": lambda column, row: (column - (row + 1) // 2, row),
    "odd-q": lambda column, row: (column, row - column // 2),
    "even-q": lambda column, row: (column, row - (column + 1) // 2),
}


class EdgeTable(NamedTuple):
    numbers: dict[Any, int]  # of the nodes, by name
    tails: IntArray
    heads: IntArray
    costs: FloatArray


def read_edges(source: Any, nodes: Iterable[Any] = ()) -> EdgeTable:
    if hasattr(source, "tocoo"):
        return _from_sparse(source)
    if hasattr(source, "is_directed") and hasattr(source, "adj"):  # networkx
        nodes, source = source.nodes, source.edges(data="weight", default=1)
    elif isinstance(source, Mapping):
        nodes, source = source, _adjacency_edges(source)
    elif isinstance(source, np.ndarray):
        source = source.tolist()
    if not isinstance(source, Iterable) or isinstance(source, str | bytes):
        raise InputError(
            "edges must be (u, v, cost) triples, an adjacency mapping, a SciPy sparse matrix or "
            f"a networkx graph, not {reprlib.repr(source)}"
        )
    numbers = {node: number for number, node in enumerate(nodes)}
    return EdgeTable(numbers, *number_edges(source, numbers))


def _is_pair_with_cost(item: Any, node: Any) -> bool:
    """Whether it looks like (neighbour, cost) more than like another name such as `node`."""
    if not (isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], Hashable)):
        return False
    return isinstance(item[1], Real) and (isinstance(item[0], tuple) or not isinstance(node, tuple))


def _adjacency_edges(adjacency: Mapping[Any, Any]) -> Iterator[tuple[Any, Any, Any]]:
    for tail, around in adjacency.items():
        if isinstance(around, Mapping):
            yield from ((tail, head, cost) for head, cost in around.items())
            continue
        if not isinstance(around, Iterable) or isinstance(around, str | bytes):
            raise InputError(
                f"edges[{reprlib.repr(tail)}] must map neighbours to costs, or list them, "
                f"not be {reprlib.repr(around)}"
            )
        for head in around:
            if _is_pair_with_cost(head, tail) and head not in adjacency:
                raise InputError(
                    f"edges[{reprlib.repr(tail)}] lists {reprlib.repr(head)}, which is not one of "
                    "its keys: give costs as {neighbour: cost}"
                )
            yield tail, head, 1


def _from_sparse(matrix: Any) -> EdgeTable:
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind == "c":
        raise InputError(f"a matrix of edges must be square and real, not {matrix!r}")
    count = as_count(matrix.shape[0], "the number of nodes", 0, MAX_NODES)
    as_count(matrix.nnz, "the number of edges", 0, MAX_EDGES)
    entries = matrix.tocsr().tocoo()  # repeated entries add up, as they do in SciPy
    costs = entries.data.astype(float)
    for index in np.flatnonzero(~(np.abs(costs) <= LARGEST_NUMBER)).tolist():
        as_edge_cost(costs[index].item(), int(entries.row[index]), int(entries.col[index]))
    numbers = dict(zip(range(count), range(count), strict=True))
    return EdgeTable(numbers, entries.row.astype(int), entries.col.astype(int), costs)


def read_hexes(cells: Any, layout: str) -> tuple[EdgeTable, FloatArray]:
    """The steps between cells, each at the cost of the cell it enters, and cube coordinates."""
    if not isinstance(layout, str) or layout not in HEX_LAYOUTS:
        raise InputError(f"layout must be one of {', '.join(HEX_LAYOUTS)}, not {layout!r}")
    try:
        costs = cells if isinstance(cells, Mapping) else dict.fromkeys(map(tuple, cells), 1)
    except TypeError:
        raise InputError(f"cells must be pairs of numbers, not {reprlib.repr(cells)}") from None
    pairs = as_floats(list(costs), "cells") if costs else np.empty((0, 2))
    if pairs.ndim != 2 or pairs.shape[1] != 2 or (pairs % 1).any():
        raise InputError(f"cells must be pairs of whole numbers, not {reprlib.repr(list(costs))}")
    q, r = HEX_LAYOUTS[layout](*pairs.astype(int).T)  # type: ignore[no-untyped-call]
    cell_at = dict(zip(zip(q.tolist(), r.tolist(), strict=True), costs, strict=True))
    edges = (
        (cell, other, costs[other])
        for (cell_q, cell_r), cell in cell_at.items()
        for step_q, step_r in HEX_STEPS
        if (other := cell_at.get((cell_q + step_q, cell_r + step_r))) is not None
    )
    return read_edges(edges, costs), np.column_stack([q, r, -q - r]).astype(float)


def read_positions(positions: Any, names: list[Any]) -> FloatArray:
    """Three coordinates for each node."""
    rows = []
    for name in names:
        try:
            if not isinstance(positions, Mapping) and name < 0:
                raise IndexError
            rows.append(positions[name])
        except (LookupError, TypeError):
            raise InputError(f"positions has no point for the node {reprlib.repr(name)}") from None
    points = as_floats(rows, "positions") if rows else np.empty((0, 2))
    if points.ndim != 2 or points.shape[1] not in (2, 3):
        raise InputError(f"each position must have 2 or 3 numbers, not {reprlib.repr(rows[0])}")
    return np.pad(points, ((0, 0), (0, 3 - points.shape[1])))


def sorted_by_place(table: EdgeTable, points: FloatArray) -> tuple[EdgeTable, FloatArray]:
    """Numbers the nodes so that neighbours lie close in memory."""
    order = hilbert_order(points[:, np.argsort(np.ptp(points, axis=0), kind="stable")[1:]])
    ranks = np.argsort(order)
    numbers = dict(zip(table.numbers, ranks.tolist(), strict=True))
    return EdgeTable(numbers, ranks[table.tails], ranks[table.heads], table.costs), points[order]


def build_network(table: EdgeTable, directed: bool) -> tuple[CsrGraph, BoolArray]:
    """Of edges that join the same nodes, the cheapest counts. Also says which arcs are edges."""
    count = as_count(len(table.numbers), "the number of nodes", 0, MAX_NODES)
    as_count(len(table.costs), "the number of edges", 0, MAX_EDGES)
    tails, heads = (np.array(ends, np.int32) for ends in (table.tails, table.heads))
    network, is_edge = build_csr_graph(count, tails, heads, table.costs, directed)
    return network, is_edge
