"""Two ways to look for the nearest place on a mesh where a body fits."""

from navkit.geometry.arrays import Marks, zeroed
from navkit.geometry.box_tree import BoxTree, box_distance_squared
from navkit.geometry.extents import extent_distance
from navkit.geometry.places import distance_in_space
from navkit.geometry.quadtree import Quadtree
from navkit.geometry.records import Place, Vec
from navkit.geometry.vectors import distance, distance_squared, nearest_on_segment, orient
from navkit.native import INFINITY, Bool, f64, fabs, i32, kernel, reserve, sqrt
from navkit.navmesh.records import WALL, Stroll, StrollArray
from navkit.navmesh.regions import MeshRegions
from navkit.navmesh.triangles import Triangles, face_of
from navkit.space.clearance import Clearance
from navkit.space.parts import SpotSearch
from navkit.space.records import NOWHERE, Spot


@kernel
def clear_point_of_face(
    clearance: Clearance, mesh: Triangles, face: i32, origin: Vec, radius: f64, reach: f64
) -> Spot:
    clearance.outline.count = 0
    for edge in range(3 * face, 3 * face + 3):
        clearance.outline.push(mesh.start(edge))
    return clearance.nearest(face, origin, radius, reach)


@kernel
class FaceSearch(SpotSearch):
    mesh: Triangles
    clearance: Clearance

    def __init__(self, mesh: Triangles, clearance: Clearance) -> None:
        SpotSearch.__init__(self)
        self.mesh, self.clearance = mesh, clearance

    @kernel
    def gap_to(self, spot: Spot, origin: Vec) -> f64:
        return distance(spot.point, origin)

    @kernel
    def try_face(self, face: i32, origin: Vec, walked: f64) -> i32:
        """Keep the face's nearest clear point if it is the best yet. Returns the work done."""
        spot = Spot(self.mesh.nearest_in_face(face, origin), face)
        if walked + distance(spot.point, origin) >= self.best or self._is_too_small(face):
            return 1
        work: i32 = 1
        if self.radius > 0:
            spot = clear_point_of_face(
                self.clearance, self.mesh, face, origin, self.radius, self.best - walked
            )
            work += self.clearance.work
        gap = INFINITY if spot.cell == NOWHERE else walked + self.gap_to(spot, origin)
        if gap < self.best:
            self.best, self.found = gap, spot
        return work

    @kernel
    def _is_too_small(self, face: i32) -> Bool:
        """No point of a triangle is further than its longest side over √3 from all corners."""
        longest = 0.0
        for edge in range(3 * face, 3 * face + 3):
            longest = max(longest, distance_squared(self.mesh.start(edge), self.mesh.end(edge)))
        return longest < 2.99 * self.radius * self.radius


@kernel
class NearestInLine(FaceSearch):
    """Descends the box tree, or an edited mesh's quadtree."""

    tree: BoxTree
    regions: MeshRegions

    def __init__(self, regions: MeshRegions, tree: BoxTree, clearance: Clearance) -> None:
        FaceSearch.__init__(self, regions.mesh, clearance)
        self.regions, self.tree = regions, tree

    @kernel
    def begin(self, origin: Spot, radius: f64) -> None:
        SpotSearch.begin(self, origin, radius)
        self.push(0, self.tree.root if self.mesh.index is None else 0)
        height = self.clearance.surveyor.floor_height(Place(origin.point, self.height))
        self.keeps_floor &= self.mesh.is_stacked
        self.height = height if height < INFINITY else self.height

    @kernel
    def gap_to(self, spot: Spot, origin: Vec) -> f64:
        if self.mesh.relief is None:
            return distance(spot.point, origin)
        place = self.clearance.surveyor.place_of(spot)
        gap = distance_in_space(place, Place(origin, self.height))
        if self.keeps_floor and fabs(place.height - self.height) > self.mesh.relief.reach:
            whole = self.tree.nodes[self.tree.root]
            gap += distance(whole.low, whole.high)
        return gap

    @kernel
    def expand(self, node: i32) -> i32:
        if self.mesh.index is not None:
            return self._expand_quad(self.mesh.index, node)
        work: i32 = 1
        for child in range(self.tree.nodes[node].first, self.tree.nodes[node].stop):
            if node >= self.tree.leaf_count:
                gap = sqrt(box_distance_squared(self.tree.nodes[child], self.origin.point))
                self.push(gap, child)
            elif self.is_at_home(self.regions, child):
                work += self.try_face(child, self.origin.point, 0)
        return work + self.homes.count // 2

    @kernel
    def _expand_quad(self, index: Quadtree, quad: i32) -> i32:
        work: i32 = 1
        face = index.quads[quad].head
        while face >= 0:
            gap = extent_distance(index.filings[face].extent, self.origin.point)
            if gap < self.best and self.is_at_home(self.regions, face):
                work += self.try_face(face, self.origin.point, 0)
            face = index.filings[face].following
        for place in range(4 * quad, 4 * quad + 4):
            child = index.children[place]
            if child != 0:
                self.push(extent_distance(index.reach(child), self.origin.point), child)
        return work + self.homes.count // 2


@kernel
class NearestOnFoot(FaceSearch):
    """Spreads from the origin's face, so that room behind a wall counts as far away."""

    strolls: StrollArray
    stroll_count: i32
    seen: Marks

    def __init__(self, mesh: Triangles, clearance: Clearance) -> None:
        FaceSearch.__init__(self, mesh, clearance)
        self.strolls = zeroed("Stroll", 64)
        self.seen = Marks(mesh.face_count)

    @kernel
    def begin(self, origin: Spot, radius: f64) -> None:
        SpotSearch.begin(self, origin, radius)
        if self.clearance.surveyor.fits(origin, radius):
            self.found = origin
            return
        self.seen.fit(self.mesh.face_count)
        self.seen.clear()
        self.stroll_count = 0
        self._push(0, Stroll(origin.point, 0, origin.cell))

    @kernel
    def expand(self, node: i32) -> i32:
        stroll = self.strolls[node]
        if self.seen.has(stroll.face):
            return 1
        self.seen.mark(stroll.face)
        work = self.try_face(stroll.face, stroll.origin, stroll.walked)
        for edge in range(3 * stroll.face, 3 * stroll.face + 3):
            twin = self.mesh.edges[edge].twin
            if twin == WALL or self.seen.has(face_of(twin)):
                continue
            start, end = self.mesh.start(edge), self.mesh.end(edge)
            doorway = nearest_on_segment(start, end, stroll.origin)
            reach = stroll.walked + distance(doorway, stroll.origin)
            if orient(start, end, stroll.origin) >= 0:
                self._push(reach, Stroll(stroll.origin, stroll.walked, face_of(twin)))
            else:  # the way doubles back
                self._push(reach, Stroll(doorway, reach, face_of(twin)))
        return work

    @kernel
    def _push(self, key: f64, stroll: Stroll) -> None:
        reserve(self.strolls, self.stroll_count + 1)
        self.strolls[self.stroll_count] = stroll
        self.push(key, self.stroll_count)
        self.stroll_count += 1
