"""Finds the nearest place on a mesh where a body fits, in a straight line or on foot."""

from navkit.geometry.arrays import Marks, zeroed
from navkit.geometry.extents import extent_distance
from navkit.geometry.half_edges import face_of
from navkit.geometry.positions import distance_3d
from navkit.geometry.records import Position, Vec
from navkit.geometry.spatial.box_tree import BoxTree, box_distance_squared
from navkit.geometry.spatial.quadtree import Quadtree
from navkit.geometry.vectors import distance, distance_squared, nearest_on_segment, orient
from navkit.map.query.clear_point import ClearPointFinder
from navkit.map.query.interfaces import NearestSearch
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, f64, fabs, i32, kernel, reserve, sqrt
from navkit.navmesh.connectivity import MeshRegions
from navkit.navmesh.records import WALL, NearestNode, NearestNodeArray
from navkit.navmesh.triangles import TriangleMesh
from navkit.navmesh.wall_query import MeshWallQuery


@kernel
class NearestFaceSearch(NearestSearch):
    """A best-first search that tries face after face. Subclasses choose the order."""

    mesh: TriangleMesh
    clearance: ClearPointFinder

    def __init__(self, mesh: TriangleMesh, clearance: ClearPointFinder) -> None:
        NearestSearch.__init__(self)
        self.mesh, self.clearance = mesh, clearance

    @kernel
    def try_face(self, face: i32, origin: Vec, walked: f64) -> i32:
        """Keep the face's nearest clear point if it is the best yet. Returns the work done."""
        location = Location(self.mesh.nearest_in_face(face, origin), face)
        if walked + distance(location.point, origin) >= self.best or self._is_too_small(face):
            return 1
        work: i32 = 1
        if self.radius > 0:
            self.clearance.outline.count = 0
            for edge in range(3 * face, 3 * face + 3):
                self.clearance.outline.push(self.mesh.start(edge))
            location = self.clearance.nearest(face, origin, self.radius, self.best - walked)
            work += self.clearance.work
        if location.cell != NOWHERE:
            self.consider(self.mesh.outer_location(location), origin, walked)
        return work

    @kernel
    def consider(self, location: Location, origin: Vec, walked: f64) -> None:
        self.offer(location, walked + distance(location.point, origin))

    @kernel
    def _is_too_small(self, face: i32) -> Bool:
        """Whether the body fits nowhere in the face, whose corners are all on walls.

        No point of a triangle is further than its longest side over √3 from all three corners.
        """
        longest = 0.0
        for edge in range(3 * face, 3 * face + 3):
            longest = max(longest, distance_squared(self.mesh.start(edge), self.mesh.end(edge)))
        return longest < 2.99 * self.radius * self.radius and not self.mesh.is_lazy


@kernel
class NearestByDistance(NearestFaceSearch):
    """Measures straight through walls. It descends the box tree, or an edited mesh's quadtree."""

    source: TriangleMesh  # the map's own mesh, which `mesh` is unless that is lazy
    wall_query: MeshWallQuery  # on that
    tree: BoxTree
    regions: MeshRegions

    def __init__(
        self, regions: MeshRegions, wall_query: MeshWallQuery, clearance: ClearPointFinder
    ) -> None:
        NearestFaceSearch.__init__(self, regions.mesh, clearance)
        self.source, self.regions = regions.mesh, regions
        self.wall_query, self.tree = wall_query, wall_query.tree

    @kernel
    def begin(self, origin: Location, radius: f64) -> None:
        NearestSearch.begin(self, origin, radius)
        self.push(0, self.tree.root if self.source.index is None else 0)
        height = self.wall_query.floor_height(Position(origin.point, self.height))
        self.keeps_floor &= self.source.is_stacked
        self.height = height if height < INFINITY else self.height

    @kernel
    def consider(self, location: Location, origin: Vec, walked: f64) -> None:
        gap = self.gap_to(location, origin)
        if gap < self.best and self.is_at_home(self.regions, location):
            self.offer(location, gap)

    @kernel
    def gap_to(self, location: Location, origin: Vec) -> f64:
        """The distance that the search minimises."""
        if self.source.detail is None:
            return distance(location.point, origin)
        place = self.wall_query.place_of(location)
        if self.is_in_plan:
            is_between: Bool = self.lowest < place.height <= self.highest
            return distance(location.point, origin) if is_between else INFINITY
        gap = distance_3d(place, Position(origin, self.height))
        if self.keeps_floor and fabs(place.height - self.height) > self.source.detail.reach:
            whole = self.tree.nodes[self.tree.root]
            gap += distance(whole.low, whole.high)
        return gap

    @kernel
    def visit(self, face: i32) -> i32:
        """Try a face of the map's own mesh. Returns the work done."""
        if self.is_at_home(self.regions, Location(self.source.middle(face), face)):
            return self.try_face(face, self.origin.point, 0)
        return 0

    @kernel
    def expand(self, node: i32) -> i32:
        if self.source.index is not None:
            return self._expand_quad(self.source.index, node)
        work: i32 = 1
        for child in range(self.tree.nodes[node].first, self.tree.nodes[node].stop):
            if node >= self.tree.leaf_count:
                gap = sqrt(box_distance_squared(self.tree.nodes[child], self.origin.point))
                self.push(gap, child)
            else:
                work += self.visit(child)
        return work + self.homes.count // 2

    @kernel
    def _expand_quad(self, index: Quadtree, quad: i32) -> i32:
        work: i32 = 1
        face = index.quads[quad].head
        while face >= 0:
            gap = extent_distance(index.quad_items[face].extent, self.origin.point)
            if gap < self.best:
                work += self.visit(face)
            face = index.quad_items[face].following
        for place in range(4 * quad, 4 * quad + 4):
            child = index.children[place]
            if child != 0:
                self.push(extent_distance(index.reach(child), self.origin.point), child)
        return work + self.homes.count // 2


@kernel
class NearestByWalking(NearestFaceSearch):
    """Floods from the origin's face, so that room behind a wall counts as far away."""

    visits: NearestNodeArray  # the nodes, which the open list refers to by index
    visit_count: i32
    seen: Marks  # by face: whether it has been expanded

    def __init__(self, mesh: TriangleMesh, clearance: ClearPointFinder) -> None:
        NearestFaceSearch.__init__(self, mesh, clearance)
        self.visits = zeroed("NearestNode", 64)
        self.seen = Marks(mesh.face_count)

    @kernel
    def begin(self, origin: Location, radius: f64) -> None:
        NearestSearch.begin(self, origin, radius)
        inner = self.mesh.inner_location(origin)
        if inner.cell == NOWHERE:
            return
        if self.clearance.wall_query.fits(inner, radius):
            self.found = origin
            return
        self.seen.fit(self.mesh.face_count)
        self.seen.clear()
        self.visit_count = 0
        self._push(0, NearestNode(origin.point, 0, inner.cell))

    @kernel
    def expand(self, node: i32) -> i32:
        visit = self.visits[node]
        if self.seen.has(visit.face):
            return 1
        self.seen.mark(visit.face)
        self.mesh.complete(visit.face)
        work = self.try_face(visit.face, visit.origin, visit.walked)
        self.seen.fit(self.mesh.face_count)
        for edge in range(3 * visit.face, 3 * visit.face + 3):
            twin = self.mesh.edges[edge].twin
            if twin == WALL or self.seen.has(face_of(twin)):
                continue
            start, end = self.mesh.start(edge), self.mesh.end(edge)
            doorway = nearest_on_segment(start, end, visit.origin)
            reach = visit.walked + distance(doorway, visit.origin)
            if orient(start, end, visit.origin) >= 0:
                self._push(reach, NearestNode(visit.origin, visit.walked, face_of(twin)))
            else:  # the walk doubles back
                self._push(reach, NearestNode(doorway, reach, face_of(twin)))
        return work

    @kernel
    def _push(self, key: f64, visit: NearestNode) -> None:
        reserve(self.visits, self.visit_count + 1)
        self.visits[self.visit_count] = visit
        self.push(key, self.visit_count)
        self.visit_count += 1
