"""Describes the nodes of a mesh's searches to `step_path`, in terms that a game can draw."""

from typing import TypeAlias

import cython

from navkit.geometry.arguments import Point
from navkit.geometry.vectors import sub
from navkit.map.query.interfaces import Router
from navkit.map.query.stepping import Description, NodeLabeller
from navkit.native import i32, kernel
from navkit.navmesh.areas.astar import AreaAStar
from navkit.navmesh.records import ASTAR, SEARCHING, SEARCHING_AREAS, SEARCHING_BY_LENGTH
from navkit.navmesh.search.astar import PortalAStar
from navkit.navmesh.search.corridor_search import CorridorSearch
from navkit.navmesh.search.polyanya import PolyanyaSearch
from navkit.navmesh.search.router import MeshRouter
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.best_first import BestFirst

Portal: TypeAlias = tuple[Point, Point]
NodeDescription: TypeAlias = tuple[Point | Portal, float, Point]
"""A node's label, its cost from the start, and the last bend before it."""


@kernel(gil=True)
def portal_ends(mesh: TriangleMesh, edge: i32) -> Portal:
    start, end = mesh.start(edge), mesh.end(edge)
    return (start.x, start.y), (end.x, end.y)


@kernel
class MeshNodeLabeller(NodeLabeller):
    """Names a corner by its point, and any other node by the two ends of its portal."""

    @kernel(gil=True)
    def search_of(self, router: Router) -> BestFirst | None:
        if not isinstance(router, MeshRouter):
            return None
        own = cython.cast(MeshRouter, router)
        if own.stage == SEARCHING_AREAS and own.area_router.stage == SEARCHING:
            return own.area_router.search
        if own.stage == SEARCHING_AREAS and own.area_router.stage == SEARCHING_BY_LENGTH:
            return self.search_of(own.area_router.by_length)
        if own.stage == SEARCHING:
            return own.astar if own.options.algorithm == ASTAR else own.polyanya
        return None

    @kernel(gil=True)
    def describe(self, search: BestFirst, node: i32) -> Description | None:
        if isinstance(search, AreaAStar):
            return self._describe_funnel(search, node)
        if node < 0:
            return self._describe_corner(cython.cast(PolyanyaSearch, search), ~node)
        corridor = cython.cast(CorridorSearch, search)
        cone = corridor.pool.cones[node]
        if (
            isinstance(search, PortalAStar)
            and cython.cast(PortalAStar, search).costs[cone.edge] < 0
        ):
            return None
        return portal_ends(corridor.mesh, cone.edge), cone.cost, (cone.root.x, cone.root.y)

    @kernel(gil=True)
    def _describe_corner(self, search: PolyanyaSearch, vertex: i32) -> NodeDescription | None:
        arrival, point = search.corner_nodes[vertex], search.mesh.vertices[vertex].point
        root = sub(point, arrival.heading)
        return ((point.x, point.y), arrival.cost, (root.x, root.y)) if arrival.turn != 0 else None

    @kernel(gil=True)
    def _describe_funnel(self, search: AreaAStar, node: i32) -> NodeDescription | None:
        funnel = search.funnels.items[node]
        if not search.slots.is_held(funnel.edge, node):
            return None
        apex = search.funnels.bends[funnel.apex]
        return portal_ends(search.mesh, funnel.edge), apex.cost, (apex.point.x, apex.point.y)
