"""Gives the vertices that an edit adds their distances to the landmarks.

The distances are those on the base mesh. Obstacles only lengthen paths, so the heuristic stays
admissible, and no old vertex needs to change. Added ground can shorten paths: see `allow_for`.
"""

from navkit.geometry.extents import extents_overlap
from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import cross, distance, lerp, same, sub
from navkit.map.records import NOWHERE, Location
from navkit.native import (
    INFINITY,
    Bool,
    IntLanes,
    Ints,
    f64,
    i32,
    kernel,
)
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.records import NO_STEP, WALL, Cone
from navkit.navmesh.search.corridor_search import ConePool
from navkit.navmesh.triangles import TriangleMesh
from navkit.navmesh.wall_query import MeshWallQuery
from navkit.search.landmarks import LANDMARK_STEPS, Landmarks
from navkit.search.records import LANDMARK_COUNT

ROUNDING_ERROR = 2  # in landmark steps
# As a share of the map's diagonal: a vertex this near to the one just measured reuses its
# distances.
REUSE_DISTANCE = 0.005


@kernel
class LandmarkUpdater:
    """Measures a point by looking round it.

    The shortest path to a landmark starts with a straight line to a vertex of the base mesh, whose
    distances are known.
    """

    mesh: TriangleMesh
    landmarks: Landmarks  # of the present mesh
    base_query: MeshWallQuery  # on the base mesh
    known: Landmarks  # the landmarks of the base mesh
    caps: Ints  # by landmark: the distance at which its flood stopped, which none may exceed
    distances: IntLanes  # by landmark: the least found so far, in steps
    origin: Vec  # the point that is being measured
    cones: ConePool  # a stack of the cones of sight still to follow
    reach: f64  # `REUSE_DISTANCE` in the map's units
    measured: Location  # the place on the base mesh that `distances` is exact for, or NOWHERE

    def __init__(self, backend: MeshBackend, base_query: MeshWallQuery) -> None:
        self.mesh, self.landmarks = backend.mesh, backend.landmarks
        self.base_query, self.known, self.cones = base_query, backend.base_landmarks, ConePool()
        self.caps = self.known.steps.base.reshape(-1, LANDMARK_COUNT).max(axis=0)
        whole = backend.tree.nodes[backend.tree.root]
        self.reach = REUSE_DISTANCE * distance(whole.low, whole.high)

    @kernel(inline=True)
    def begin(self) -> None:
        self.measured.cell = NOWHERE

    @kernel
    def measure(self, vertex: i32) -> None:
        """Write the vertex's distances and their error bound."""
        corner = self.mesh.vertices[vertex]
        location = self.base_query.locate_from(
            self.mesh, Location(corner.point, face_of(corner.wall))
        )
        error_bound: i32 = LANDMARK_STEPS
        if self._can_reuse(location):
            error_bound = (
                self.known.steps_for(distance(location.point, self.measured.point))
                + 2 * ROUNDING_ERROR
            )
        elif location.cell != NOWHERE:
            error_bound = self._measure_afresh(location, corner.is_reflex != 0)
        for landmark in range(LANDMARK_COUNT):
            steps = 0 if location.cell == NOWHERE else self.distances[landmark]
            self.landmarks.steps[vertex * LANDMARK_COUNT + landmark] = steps
        self.landmarks.error_bounds[vertex] = error_bound

    @kernel(inline=True)
    def _can_reuse(self, location: Location) -> Bool:
        if NOWHERE in (location.cell, self.measured.cell):
            return False
        if distance(location.point, self.measured.point) > self.reach:
            return False
        return location.cell == self.measured.cell or (
            self.base_query.cast(self.measured, location.point, 0).fraction == 1
            and self.base_query.gathered_cell(location.point) == location.cell
        )

    @kernel
    def _measure_afresh(self, location: Location, is_corner: Bool) -> i32:
        """Fill `distances`, and return their error bound.

        No path bends at a vertex that is not reflex, so a rough estimate will do there.
        """
        self.origin, self.measured.cell = location.point, NOWHERE
        for landmark in range(LANDMARK_COUNT):
            self.distances[landmark] = self.caps[landmark]
        nearest = INFINITY
        for edge in range(3 * location.cell, 3 * location.cell + 3):
            self._see(edge)
            nearest = min(nearest, distance(self.base_query.mesh.start(edge), self.origin))
        if nearest <= self.base_query.tolerance:
            return ROUNDING_ERROR
        if not is_corner:
            return self._estimate_roughly(location.cell)
        for edge in range(3 * location.cell, 3 * location.cell + 3):
            right = sub(self.base_query.mesh.start(edge), self.origin)
            self._look_through(edge, sub(self.base_query.mesh.end(edge), self.origin), right)
        while self.cones.count > 0:
            self.cones.count -= 1
            self._follow(self.cones.cones[self.cones.count])
        self.measured = location
        return ROUNDING_ERROR

    @kernel
    def _estimate_roughly(self, face: i32) -> i32:
        """Take the middle of the bounds that the face's corners give. Returns the error."""
        error_bound: i32 = 0
        for landmark in range(LANDMARK_COUNT):
            lowest: i32 = 0
            for edge in range(3 * face, 3 * face + 3):
                walk = self.known.steps_for(distance(self.base_query.mesh.start(edge), self.origin))
                lowest = max(lowest, self._known_at(edge, landmark) - walk)
            half = max(self.distances[landmark] - lowest, 0) // 2
            self.distances[landmark], error_bound = (
                self.distances[landmark] - half,
                max(error_bound, half),
            )
        return error_bound + 2 * ROUNDING_ERROR

    @kernel
    def allow_for(self, added_extent: Extent) -> None:
        """Keep the heuristic admissible though ground has been added in this extent.

        Such ground may join any two distances that the base mesh has there, so that range is cut
        out.
        """
        before = self.landmarks.added_extent
        if same(added_extent.low, before.low) and same(added_extent.high, before.high):
            return
        self.landmarks.added_extent = added_extent
        self.base_query.collect(added_extent)
        for landmark in range(LANDMARK_COUNT):
            self.landmarks.gap_starts[landmark] = LANDMARK_STEPS
            self.landmarks.gap_ends[landmark] = 0
        for index in range(self.base_query.nearby.count):
            if extents_overlap(
                self.base_query.mesh.extent(self.base_query.nearby.items[index]), added_extent
            ):
                self._widen_gaps(self.base_query.nearby.items[index], added_extent)
        self.landmarks.has_gaps = self.landmarks.gap_ends[0] > 0

    @kernel
    def _widen_gaps(self, face: i32, added_extent: Extent) -> None:
        own = self.base_query.mesh.extent(face)
        low = Vec(max(own.low.x, added_extent.low.x), max(own.low.y, added_extent.low.y))
        high = Vec(min(own.high.x, added_extent.high.x), min(own.high.y, added_extent.high.y))
        for landmark in range(LANDMARK_COUNT):
            lowest: i32 = 0
            highest: i32 = LANDMARK_STEPS
            for edge in range(3 * face, 3 * face + 3):
                furthest = distance(self.base_query.mesh.start(edge), lerp(low, high, 0.5))
                walk = self.known.steps_for(furthest + distance(low, high) / 2) + ROUNDING_ERROR
                lowest = max(lowest, self._known_at(edge, landmark) - walk)
                highest = min(highest, self._known_at(edge, landmark) + walk)
            self.landmarks.gap_starts[landmark] = min(self.landmarks.gap_starts[landmark], lowest)
            self.landmarks.gap_ends[landmark] = max(self.landmarks.gap_ends[landmark], highest)

    @kernel(inline=True)
    def _known_at(self, edge: i32, landmark: i32) -> i32:
        return self.known.steps[self.base_query.mesh.edges[edge].vertex * LANDMARK_COUNT + landmark]

    @kernel(inline=True)
    def _see(self, edge: i32) -> None:
        """Lower the distances by way of the vertex at the start of `edge`, which is in sight."""
        seen = self.base_query.mesh.edges[edge].vertex
        steps = self.known.steps_for(distance(self.base_query.mesh.start(edge), self.origin))
        for landmark in range(LANDMARK_COUNT):
            via_seen = self.known.steps[seen * LANDMARK_COUNT + landmark] + steps
            self.distances[landmark] = min(self.distances[landmark], via_seen)

    @kernel(inline=True)
    def _look_through(self, edge: i32, left: Vec, right: Vec) -> None:
        twin = self.base_query.mesh.edges[edge].twin
        if twin != WALL:
            self.cones.put(Cone(self.origin, left, right, 0, twin, NO_STEP))

    @kernel
    def _follow(self, cone: Cone) -> None:
        while cone.edge != WALL:
            left_edge, edge = previous_edge(cone.edge), next_edge(cone.edge)
            sight = sub(self.base_query.mesh.start(left_edge), self.origin)
            if cross(cone.right, sight) <= 0:
                edge = left_edge
            elif cross(sight, cone.left) > 0:
                self._see(left_edge)
                self._look_through(left_edge, cone.left, sight)
                cone.left = sight
            cone.edge = self.base_query.mesh.edges[edge].twin
