"""Describing the nodes of a grid's searches to someone who steps through one."""

import cython

from navkit.grid.algorithms import BY_BFS
from navkit.grid.search.astar import CellSearch
from navkit.grid.search.node_pool import GridSearch
from navkit.grid.search.router import (
    ROUTING_WIDE_BODY,
    SEARCHING_CELLS,
    SEARCHING_CLUSTERS,
    SEARCHING_JUMP_POINTS,
    SEARCHING_SUBGOALS,
    GridRouter,
)
from navkit.map.query.interfaces import Router
from navkit.map.query.stepping import Description, Estimates, NodeLabeller
from navkit.native import f64, i32, kernel
from navkit.search.best_first import BestFirst


@kernel
class GridNodeLabeller(NodeLabeller):
    """Names each node by the (x, y) of its cell, and converts its costs to map units.

    A wide body's nodes lie on the borders of cells, and each is named by the cell after it.
    """

    @kernel(gil=True)
    def search_of(self, router: Router) -> BestFirst | None:
        own = cython.cast(GridRouter, router)
        searches = {
            SEARCHING_CELLS: own.cell_search,
            SEARCHING_JUMP_POINTS: own.jps,
            SEARCHING_SUBGOALS: own.subgoal_search,
            SEARCHING_CLUSTERS: own.hpa,
            ROUTING_WIDE_BODY: own.wide_router.present_search(),
        }
        return searches.get(own.stage)

    @kernel(gil=True)
    def describe(self, search: BestFirst, node: i32) -> Description | None:
        own = cython.cast(GridSearch, search)
        if own.node_pool.is_closed(node):
            return None
        record = own.node_pool.nodes[node]
        parent = None if record.parent < 0 else self._name(own, record.parent)
        return self._name(own, node), record.cost * self._unit(own), parent

    @kernel(gil=True)
    def estimates(self, search: BestFirst, cost: f64, key: f64, weight: f64) -> Estimates:
        key *= self._unit(cython.cast(GridSearch, search))
        if isinstance(search, CellSearch):
            return (key - cython.cast(CellSearch, search).cost_weight * cost) / weight, key
        return key - cost, key

    @kernel(gil=True)
    def _name(self, search: GridSearch, node: i32) -> tuple[int, int]:
        coords = search.table.coords(search.cell_of(node))
        return coords.x - 1, coords.y - 1

    @kernel(gil=True)
    def _unit(self, search: GridSearch) -> f64:
        """The factor from a search's costs to map units. BFS is left counting steps."""
        is_bfs = (
            isinstance(search, CellSearch) and cython.cast(CellSearch, search).algorithm == BY_BFS
        )
        return 1.0 if is_bfs else search.table.size
