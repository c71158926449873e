"""How far a new vertex is from each landmark, over the floor. Obstacles only add to that."""

import cython

from navkit.geometry.extents import extents_overlap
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
from navkit.navmesh.triangles import TriangleMesh, face_of, next_edge, previous_edge
from navkit.navmesh.wall_query import MeshWallQuery
from navkit.search.landmarks import LANDMARK_STEPS, Landmarks
from navkit.search.records import LANDMARK_COUNT

ROUNDING_BLUR = 2
# A corner this near to one just measured, as a share of the map, borrows its distances.
NEAR_ENOUGH = 0.005


@kernel
class LandmarkUpdater:
    """The way to a landmark starts in a straight line to some vertex of the floor."""

    mesh: TriangleMesh
    landmarks: Landmarks
    floor: MeshWallQuery
    known: Landmarks  # of the floor
    ceilings: Ints  # by landmark: where its flood stopped, which no distance may pass
    least: IntLanes
    origin: Vec
    cones: ConePool  # as a stack
    reach: f64  # see `NEAR_ENOUGH`
    measured: Location  # on the floor: where `least` holds for

    def __init__(self, backend: MeshBackend, floor: MeshWallQuery) -> None:
        self.mesh, self.landmarks = backend.mesh, backend.regions.landmarks
        self.floor, self.known, self.cones = floor, backend.base_landmarks, ConePool()
        self.ceilings = self.known.steps.base.reshape(-1, LANDMARK_COUNT).max(axis=0)
        whole = backend.tree.nodes[backend.tree.root]
        self.reach = NEAR_ENOUGH * distance(whole.low, whole.high)

    @kernel(inline=True)
    def begin(self) -> None:
        self.measured.cell = NOWHERE

    @kernel
    def measure(self, vertex: i32) -> None:
        corner = self.mesh.vertices[vertex]
        location = self.floor.locate_from(self.mesh, Location(corner.point, face_of(corner.wall)))
        blur: i32 = LANDMARK_STEPS
        if self._may_borrow(location):
            blur = (
                self._steps_for(distance(location.point, self.measured.point)) + 2 * ROUNDING_BLUR
            )
        elif location.cell != NOWHERE:
            blur = self._measure_afresh(location, corner.is_reflex != 0)
        for landmark in range(LANDMARK_COUNT):
            steps = 0 if location.cell == NOWHERE else self.least[landmark]
            self.landmarks.steps[vertex * LANDMARK_COUNT + landmark] = steps
        self.landmarks.error_bounds[vertex] = blur

    @kernel(inline=True)
    def _may_borrow(self, location: Location) -> Bool:
        if NOWHERE in (location.cell, self.measured.cell):
            return False
        if distance(location.point, self.measured.point) > self.reach:
            return False
        return location.cell == self.measured.cell or (
            self.floor.cast(self.measured, location.point, 0).fraction == 1
            and self.floor.gathered_cell(location.point) == location.cell
        )

    @kernel
    def _measure_afresh(self, location: Location, is_corner: Bool) -> i32:
        """Returns the blur. No path bends at a vertex that is no corner, so a rough one will do."""
        self.origin, self.measured.cell = location.point, NOWHERE
        for landmark in range(LANDMARK_COUNT):
            self.least[landmark] = self.ceilings[landmark]
        nearest = INFINITY
        for edge in range(3 * location.cell, 3 * location.cell + 3):
            self._see(edge)
            nearest = min(nearest, distance(self.floor.mesh.start(edge), self.origin))
        if nearest <= self.floor.tolerance:
            return ROUNDING_BLUR
        if not is_corner:
            return self._centre_roughly(location.cell)
        for edge in range(3 * location.cell, 3 * location.cell + 3):
            right = sub(self.floor.mesh.start(edge), self.origin)
            self._look_through(edge, sub(self.floor.mesh.end(edge), self.origin), right)
        while self.cones.count > 0:
            self.cones.count -= 1
            self._follow(self.cones.cones[self.cones.count])
        self.measured = location
        return ROUNDING_BLUR

    @kernel
    def _centre_roughly(self, face: i32) -> i32:
        """Between the bounds that the corners of its face give. Returns the blur."""
        blur: i32 = 0
        for landmark in range(LANDMARK_COUNT):
            lowest: i32 = 0
            for edge in range(3 * face, 3 * face + 3):
                walk = self._steps_for(distance(self.floor.mesh.start(edge), self.origin))
                lowest = max(lowest, self._known_at(edge, landmark) - walk)
            half = max(self.least[landmark] - lowest, 0) // 2
            self.least[landmark], blur = self.least[landmark] - half, max(blur, half)
        return blur + 2 * ROUNDING_BLUR

    @kernel
    def allow_for(self, added_extent: Extent) -> None:
        """Ground added in this extent may join any two distances that the floor has there."""
        before = self.landmarks.added_extent
        if same(added_extent.low, before.low) and same(added_extent.high, before.high):
            return
        self.landmarks.added_extent = added_extent
        self.floor.collect(added_extent)
        for landmark in range(LANDMARK_COUNT):
            self.landmarks.gap_starts[landmark] = LANDMARK_STEPS
            self.landmarks.gap_ends[landmark] = 0
        for index in range(self.floor.nearby.count):
            if extents_overlap(
                self.floor.mesh.extent(self.floor.nearby.items[index]), added_extent
            ):
                self._widen_gaps(self.floor.nearby.items[index], added_extent)
        self.landmarks.has_gaps = self.landmarks.gap_ends[0] > 0

    @kernel
    def _widen_gaps(self, face: i32, added_extent: Extent) -> None:
        own = self.floor.mesh.extent(face)
        low = Vec(max(own.low.x, added_extent.low.x), max(own.low.y, added_extent.low.y))
        high = Vec(min(own.high.x, added_extent.high.x), min(own.high.y, added_extent.high.y))
        for landmark in range(LANDMARK_COUNT):
            lowest: i32 = 0
            highest: i32 = LANDMARK_STEPS
            for edge in range(3 * face, 3 * face + 3):
                furthest = distance(self.floor.mesh.start(edge), lerp(low, high, 0.5))
                walk = self._steps_for(furthest + distance(low, high) / 2) + ROUNDING_BLUR
                lowest = max(lowest, self._known_at(edge, landmark) - walk)
                highest = min(highest, self._known_at(edge, landmark) + walk)
            self.landmarks.gap_starts[landmark] = min(self.landmarks.gap_starts[landmark], lowest)
            self.landmarks.gap_ends[landmark] = max(self.landmarks.gap_ends[landmark], highest)

    @kernel(inline=True)
    def _known_at(self, edge: i32, landmark: i32) -> i32:
        return self.known.steps[self.floor.mesh.edges[edge].vertex * LANDMARK_COUNT + landmark]

    @kernel(inline=True)
    def _steps_for(self, walk: f64) -> i32:
        return cython.cast(i32, min(walk / self.known.step, LANDMARK_STEPS))

    @kernel(inline=True)
    def _see(self, edge: i32) -> None:
        seen = self.floor.mesh.edges[edge].vertex
        steps = self._steps_for(distance(self.floor.mesh.start(edge), self.origin))
        for landmark in range(LANDMARK_COUNT):
            by_way = self.known.steps[seen * LANDMARK_COUNT + landmark] + steps
            self.least[landmark] = min(self.least[landmark], by_way)

    @kernel(inline=True)
    def _look_through(self, edge: i32, left: Vec, right: Vec) -> None:
        twin = self.floor.mesh.edges[edge].twin
        if twin != WALL:
            self.cones.put(Cone(self.origin, left, right, 0, twin, NO_STEP))

    @kernel
    def _follow(self, cone: Cone) -> None:
        while cone.edge != WALL:
            left_edge, edge = previous_edge(cone.edge), next_edge(cone.edge)
            sight = sub(self.floor.mesh.start(left_edge), self.origin)
            if cross(cone.right, sight) <= 0:
                edge = left_edge
            elif cross(sight, cone.left) > 0:
                self._see(left_edge)
                self._look_through(left_edge, cone.left, sight)
                cone.left = sight
            cone.edge = self.floor.mesh.edges[edge].twin
