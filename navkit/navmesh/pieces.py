"""A mesh whose faces are cut into pieces of one area each, and what a line across them costs."""

from typing import Any

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList, zeroed
    from navkit.geometry.box_tree import BoxTree
    from navkit.geometry.records import Strip, Vec
    from navkit.geometry.sweeps import strip_coordinates, strip_round
    from navkit.geometry.vectors import distance
    from navkit.native import INFINITY, Floats, Ints, f64, fabs, i32, i64
    from navkit.navmesh.dead_ends import DeadEnds
    from navkit.navmesh.records import WALL
    from navkit.navmesh.survey import MeshSurveyor, tree_of_faces
    from navkit.navmesh.triangles import Triangles, face_of, loose_triangles
    from navkit.search.landmarks import Landmarks
    from navkit.space.ground import Tariff
    from navkit.space.records import NOWHERE, Spot


@cython.final
@cython.cclass
class Overlay:
    """Unlike a map's own mesh, this has vertices in the open, and they know nothing of walls.

    Their `juts` is above 2 where a border meets a wall or other borders.
    """

    mesh: Triangles
    tree: BoxTree
    bases: Ints  # the map's face that each piece is part of, in order
    areas: Ints
    landmarks: Landmarks  # at the start of each edge: costs under `usual_rates`
    usual_rates: Floats
    base_edges: Ints  # the map's portal that each edge is part of, or -1

    def __init__(
        self, base: Triangles, points: Any, faces: Any, twins: Any, bases: Any, areas: Any
    ) -> None:
        self.bases, self.areas = bases, areas
        self.base_edges = zeroed("i32", len(twins)) - 1
        mesh = loose_triangles(points, faces.ravel(), twins, base.tolerance)
        self.mesh, self.tree = mesh, tree_of_faces(mesh)
        dead_ends = DeadEnds(mesh)
        for edge in range(3 * mesh.face_count):
            self._inherit_width(edge, base)
            twin = mesh.edges[edge].twin
            if twin != WALL and self.areas[face_of(edge)] != self.areas[face_of(twin)]:
                dead_ends.exits[face_of(edge)] += 2  # its border may be a short cut
                mesh.vertices[mesh.edges[edge].vertex].juts += 1
            elif twin == WALL:
                mesh.vertices[mesh.edges[edge].vertex].juts += 2
        dead_ends.label()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def piece_at(self, spot: Spot, nearby: IntList) -> Spot:
        """The same point among the pieces of its face; the cheapest, if it is on a border."""
        nearby.count = 0
        margin = 8 * self.mesh.tolerance
        self.tree.collect(self.tree.root, spot.point, margin, nearby)
        found = Spot(spot.point, NOWHERE)
        least = INFINITY
        for index in range(nearby.count):
            piece = nearby.items[index]
            if self.bases[piece] == spot.cell and self.mesh.holds(piece, spot.point, -margin):
                miss = distance(self.mesh.nearest_in_face(piece, spot.point), spot.point)
                if miss < least:
                    found.cell, least = piece, miss
        return found

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _inherit_width(self, edge: i32, base: Triangles) -> cython.void:
        """A short edge is no bottleneck here, and each piece of a bottleneck is one."""
        side = cython.address(self.mesh.edges[edge])
        side.width = -1
        if side.twin == WALL:
            return
        near, far = self.bases[face_of(edge)], self.bases[face_of(side.twin)]
        if near == far:
            side.width = INFINITY
            return
        for portal in range(3 * near, 3 * near + 3):
            twin = base.edges[portal].twin
            if twin != WALL and face_of(twin) == far:
                side.width, self.base_edges[edge] = base.edges[portal].width, portal
                return
        side.twin = WALL


@cython.final
@cython.cclass
class Toll:
    """An overlay under one tariff."""

    overlay: Overlay
    mesh: Triangles
    tariff: Tariff
    surveyor: MeshSurveyor
    share: f64  # of the usual cost, that any way costs at least

    def __init__(self, overlay: Overlay) -> None:
        self.overlay, self.mesh = overlay, overlay.mesh
        self.surveyor = MeshSurveyor(overlay.mesh, overlay.tree)

    @cython.cfunc
    def charge(self, tariff: Tariff) -> cython.void:
        if tariff is not self.tariff:
            self.tariff, self.share = tariff, 1
            for area in range(tariff.rates.shape[0]):
                if tariff.rates[area] < self.share * self.overlay.usual_rates[area]:
                    self.share = tariff.rates[area] / self.overlay.usual_rates[area]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def rate(self, piece: i64) -> f64:
        return self.tariff.rates[self.overlay.areas[piece]]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def piece_at(self, spot: Spot) -> Spot:
        return self.overlay.piece_at(spot, self.surveyor.nearby)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def line_cost(self, start: cython.pointer[Spot], end: Vec) -> f64:
        """Of a line that crosses no wall. It moves `start`, which is on a piece, to the end."""
        strip = strip_round(start.point, end, 8 * self.mesh.tolerance)
        self.surveyor.gather(start.cell, strip)
        cost = strip.length
        for index in range(self.surveyor.spread.count):
            cost += self._surcharge(self.surveyor.spread.items[index], strip)
        piece = self.surveyor.gathered_cell(end)
        start.point = end
        if piece != NOWHERE:
            start.cell = piece
        return max(cost, 0.0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _surcharge(self, piece: i32, strip: Strip) -> f64:
        """A line along a border pays the cheaper side, and each side counts half of that."""
        extra = self.rate(piece) - 1
        if extra == 0:
            return 0
        first, last = INFINITY, -INFINITY
        for edge in range(3 * piece, 3 * piece + 3):
            a = strip_coordinates(strip, self.mesh.start(edge))
            b = strip_coordinates(strip, self.mesh.end(edge))
            if fabs(a.y) <= strip.margin:
                first, last = min(first, a.x), max(last, a.x)
                if fabs(b.y) <= strip.margin:
                    extra = self._share_along(edge)
            elif fabs(b.y) > strip.margin and a.y * b.y < 0:
                crossing = a.x + (b.x - a.x) * a.y / (a.y - b.y)
                first, last = min(first, crossing), max(last, crossing)
        return extra * max(min(last, strip.length) - max(first, 0.0), 0.0)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _share_along(self, edge: i32) -> f64:
        twin, rate = self.mesh.edges[edge].twin, self.rate(face_of(edge))
        other = INFINITY if twin == WALL else self.rate(face_of(twin))
        return rate - 1 if rate < other else (rate - 1) / 2 if rate == other else 0.0
