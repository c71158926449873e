"""The nodes of a grid's searches are named by their cells."""

from typing import Any

import cython

from navkit.grid.cell_search import CellSearch
from navkit.grid.clusters import GateSearch
from navkit.grid.ledger import GridSearch
from navkit.grid.records import BY_BFS, JUMPING, LEAPING, SKETCHING, STEPPING
from navkit.grid.router import GridRouter
from navkit.native import f64, i32, kernel
from navkit.navmesh.legend import MeshLegend
from navkit.search.best_first import BestFirst
from navkit.space.parts import Router


@kernel
class GridLegend(MeshLegend):
    """A wide body's search runs on a mesh, and is described as such."""

    @kernel(gil=True)
    def search_of(self, router: Router) -> Any:
        if not isinstance(router, GridRouter):
            return MeshLegend.search_of(self, router)
        own = cython.cast(GridRouter, router)
        searches = {
            STEPPING: own.steps,
            JUMPING: own.jumps,
            LEAPING: own.leaps,
            SKETCHING: own.gates,
        }
        return searches.get(own.stage)

    @kernel(gil=True)
    def describe(self, search: BestFirst, node: i32) -> Any:
        if not isinstance(search, GridSearch):
            return MeshLegend.describe(self, search, node)
        own = cython.cast(GridSearch, search)
        if own.ledger.is_closed(node):
            return None
        known = own.ledger.nodes[node]
        parent = None if known.parent < 0 else self._name(own, known.parent)
        return self._name(own, node), known.cost * self._unit(own), parent

    @kernel(gil=True)
    def estimates(self, search: BestFirst, cost: f64, key: f64, weight: f64) -> Any:
        if not isinstance(search, GridSearch):
            return MeshLegend.estimates(self, search, cost, key, weight)
        key *= self._unit(search)
        if isinstance(search, CellSearch):
            return (key - cython.cast(CellSearch, search).cost_share * cost) / weight, key
        return (key - cost) / (weight if isinstance(search, GateSearch) else 1), key

    @kernel(gil=True)
    def _name(self, search: GridSearch, node: i32) -> Any:
        tile = search.table.tile(search.cell_of(node))
        return tile.x - 1, tile.y - 1

    @kernel(gil=True)
    def _unit(self, search: GridSearch) -> f64:
        """BFS counts steps."""
        is_bfs = (
            isinstance(search, CellSearch) and cython.cast(CellSearch, search).algorithm == BY_BFS
        )
        return 1.0 if is_bfs else search.table.size
