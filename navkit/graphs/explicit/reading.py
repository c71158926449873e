"""Turns each form in which a graph may arrive into numbered nodes and arrays of edges."""

import reprlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, TypeGuard

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray, as_count, as_floats
from navkit.geometry.scalars import LARGEST_NUMBER
from navkit.geometry.spatial.box_tree import hilbert_order
from navkit.graphs.explicit.csr import CsrGraph, build_csr_graph
from navkit.graphs.explicit.edge_list import as_edge_cost, number_edges
from navkit.search.stepping import Node

MAX_NODES = 20_000_000
MAX_EDGES = 100_000_000
# To the six neighbours, in axial coordinates.
HEX_STEPS = ((1, 0), (1, -1), (0, -1), (-1, 0), (-1, 1), (0, 1))
# From an offset layout's (column, row) to axial coordinates.
HEX_LAYOUTS: dict[str, Callable[[IntArray, IntArray], tuple[IntArray, IntArray]]] = {
    "axial": lambda q, r: (q, r),
    "odd-r": lambda column, row: (column - row // 2, row),
    "even-r": lambda column, row: (column - (row + 1) // 2, row),
    "odd-q": lambda column, row: (column, row - column // 2),
    "even-q": lambda column, row: (column, row - (column + 1) // 2),
}


class SparseMatrix(Protocol):
    """A SciPy sparse matrix or array, known by its methods so that SciPy need not be installed."""

    @property
    def shape(self) -> Any: ...
    @property
    def nnz(self) -> int: ...
    def tocoo(self) -> Any: ...


class NetworkxGraph(Protocol):
    """A networkx graph, likewise."""

    @property
    def nodes(self) -> Any: ...
    @property
    def edges(self) -> Any: ...
    def is_directed(self) -> bool: ...


Edges: TypeAlias = (
    Iterable[Sequence[Node]] | Mapping[Node, Iterable[Node]] | SparseMatrix | NetworkxGraph
)
Positions: TypeAlias = Mapping[Node, Iterable[float]] | Iterable[Iterable[float]]
HexCells: TypeAlias = Iterable[Iterable[int]] | Mapping[tuple[int, int], float]
HexLayout: TypeAlias = Literal["axial", "odd-r", "even-r", "odd-q", "even-q"]


class NodeNames:
    """Translates between the game's names for nodes and the kernels' numbers."""

    def __init__(self, numbers: dict[Node, int]) -> None:
        self.numbers = numbers  # by name, in the order that the game gave them
        self.names = sorted(numbers, key=numbers.__getitem__)  # by number

    def number(self, node: Hashable, name: str) -> int:
        """The number of a node that the game has passed as the argument `name`."""
        try:
            return self.numbers[node]
        except (KeyError, TypeError):
            raise InputError(f"{name} is {reprlib.repr(node)}, which is not in the graph") from None


class EdgeTable(NamedTuple):
    """A graph's edges as three parallel arrays."""

    numbers: dict[Node, int]  # of the nodes, by name
    tails: IntArray  # the number of the node that each edge leaves
    heads: IntArray  # the number of the node that it leads to
    costs: FloatArray


def is_networkx(source: object) -> TypeGuard[NetworkxGraph]:
    return hasattr(source, "is_directed") and hasattr(source, "adj")


def read_edges(source: Any, nodes: Iterable[Node] = ()) -> EdgeTable:
    """Read any of the `Edges`. The given `nodes` are in the graph even if no edge names them."""
    if hasattr(source, "tocoo"):
        return _from_sparse(source)
    if is_networkx(source):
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


def _is_pair_with_cost(item: object, node: Node) -> bool:
    """Whether `item` looks more like `(neighbour, cost)` than like a name such as `node`."""
    if not (isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], Hashable)):
        return False
    return isinstance(item[1], Real) and (isinstance(item[0], tuple) or not isinstance(node, tuple))


def _adjacency_edges(adjacency: Mapping[Node, object]) -> Iterator[tuple[Node, Node, object]]:
    for tail, neighbors in adjacency.items():
        if isinstance(neighbors, Mapping):
            yield from ((tail, head, cost) for head, cost in neighbors.items())
            continue
        if not isinstance(neighbors, Iterable) or isinstance(neighbors, str | bytes):
            raise InputError(
                f"edges[{reprlib.repr(tail)}] must map neighbours to costs, or list them, "
                f"not be {reprlib.repr(neighbors)}"
            )
        for head in neighbors:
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
    """The edges between cells, at the cost of the cell entered, and their cube coordinates."""
    if not isinstance(layout, str) or layout not in HEX_LAYOUTS:
        raise InputError(f"layout must be one of {', '.join(HEX_LAYOUTS)}, not {layout!r}")
    try:
        costs = cells if isinstance(cells, Mapping) else dict.fromkeys(map(tuple, cells), 1)
    except TypeError:
        raise InputError(f"cells must be pairs of numbers, not {reprlib.repr(cells)}") from None
    pairs = as_floats(list(costs), "cells") if costs else np.empty((0, 2))
    if pairs.ndim != 2 or pairs.shape[1] != 2 or (pairs % 1).any():
        raise InputError(f"cells must be pairs of whole numbers, not {reprlib.repr(list(costs))}")
    q, r = HEX_LAYOUTS[layout](*pairs.astype(int).T)
    cell_at = dict(zip(zip(q.tolist(), r.tolist(), strict=True), costs, strict=True))
    edges = (
        (cell, other, costs[other])
        for (cell_q, cell_r), cell in cell_at.items()
        for step_q, step_r in HEX_STEPS
        if (other := cell_at.get((cell_q + step_q, cell_r + step_r))) is not None
    )
    return read_edges(edges, costs), np.column_stack([q, r, -q - r]).astype(float)


def read_positions(positions: Any, names: list[Node]) -> FloatArray:
    """An (n, 3) array with the point of each node. A point in the plane gets a z of 0."""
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


def sorted_by_position(table: EdgeTable, points: FloatArray) -> tuple[EdgeTable, FloatArray]:
    """Number the nodes along a Hilbert curve, so that neighbours lie close in memory."""
    order = hilbert_order(points[:, np.argsort(np.ptp(points, axis=0), kind="stable")[1:]])
    ranks = np.argsort(order)
    numbers = dict(zip(table.numbers, ranks.tolist(), strict=True))
    return EdgeTable(numbers, ranks[table.tails], ranks[table.heads], table.costs), points[order]


def build_csr(table: EdgeTable, directed: bool) -> tuple[CsrGraph, BoolArray]:
    """Check the graph's size, and call `build_csr_graph`."""
    count = as_count(len(table.numbers), "the number of nodes", 0, MAX_NODES)
    as_count(len(table.costs), "the number of edges", 0, MAX_EDGES)
    tails, heads = (np.array(ends, np.int32) for ends in (table.tails, table.heads))
    csr, is_edge = build_csr_graph(count, tails, heads, table.costs, directed)
    return csr, is_edge
