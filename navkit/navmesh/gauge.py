"""How far a new vertex is from each landmark, over the floor. Obstacles only add to that."""

import cython

from navkit.geometry.extents import extents_meet
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import cross, distance, lerp, same, sub
from navkit.native import (
    INFINITY,
    Bool,
    IntLanes,
    Ints,
    f64,
    i32,
    kernel,
)
from navkit.navmesh.corridor import ConePool
from navkit.navmesh.ground import MeshGround
from navkit.navmesh.records import NO_STEP, WALL, Cone
from navkit.navmesh.survey import MeshSurveyor
from navkit.navmesh.triangles import Triangles, face_of, next_edge, previous_edge
from navkit.search.landmarks import LANDMARK_STEPS, Landmarks
from navkit.search.records import LANDMARK_COUNT
from navkit.space.records import NOWHERE, Spot

ROUNDING_BLUR = 2
# A corner this near to one just measured, as a share of the map, borrows its distances.
NEAR_ENOUGH = 0.005


@kernel
class LandmarkGauge:
    """The way to a landmark starts in a straight line to some vertex of the floor."""

    mesh: Triangles
    landmarks: Landmarks
    floor: MeshSurveyor
    known: Landmarks  # of the floor
    ceilings: Ints  # by landmark: where its flood stopped, which no distance may pass
    least: IntLanes
    origin: Vec
    cones: ConePool  # as a stack
    reach: f64  # see `NEAR_ENOUGH`
    measured: Spot  # on the floor: where `least` holds for

    def __init__(self, ground: MeshGround, floor: MeshSurveyor) -> None:
        self.mesh, self.landmarks = ground.mesh, ground.regions.landmarks
        self.floor, self.known, self.cones = floor, ground.floor_landmarks, ConePool()
        self.ceilings = self.known.steps.base.reshape(-1, LANDMARK_COUNT).max(axis=0)
        whole = ground.tree.nodes[ground.tree.root]
        self.reach = NEAR_ENOUGH * distance(whole.low, whole.high)

    @kernel(inline=True)
    def begin(self) -> None:
        self.measured.cell = NOWHERE

    @kernel
    def measure(self, vertex: i32) -> None:
        corner = self.mesh.vertices[vertex]
        spot = self.floor.spot_like(self.mesh, Spot(corner.point, face_of(corner.wall)))
        blur: i32 = LANDMARK_STEPS
        if self._may_borrow(spot):
            blur = self._steps_for(distance(spot.point, self.measured.point)) + 2 * ROUNDING_BLUR
        elif spot.cell != NOWHERE:
            blur = self._measure_afresh(spot, corner.juts != 0)
        for landmark in range(LANDMARK_COUNT):
            steps = 0 if spot.cell == NOWHERE else self.least[landmark]
            self.landmarks.steps[vertex * LANDMARK_COUNT + landmark] = steps
        self.landmarks.blurs[vertex] = blur

    @kernel(inline=True)
    def _may_borrow(self, spot: Spot) -> Bool:
        if NOWHERE in (spot.cell, self.measured.cell):
            return False
        if distance(spot.point, self.measured.point) > self.reach:
            return False
        return spot.cell == self.measured.cell or (
            self.floor.cast(self.measured, spot.point, 0).fraction == 1
            and self.floor.gathered_cell(spot.point) == spot.cell
        )

    @kernel
    def _measure_afresh(self, spot: Spot, is_corner: Bool) -> i32:
        """Returns the blur. No path bends at a vertex that is no corner, so a rough one will do."""
        self.origin, self.measured.cell = spot.point, NOWHERE
        for landmark in range(LANDMARK_COUNT):
            self.least[landmark] = self.ceilings[landmark]
        nearest = INFINITY
        for edge in range(3 * spot.cell, 3 * spot.cell + 3):
            self._see(edge)
            nearest = min(nearest, distance(self.floor.mesh.start(edge), self.origin))
        if nearest <= self.floor.tolerance:
            return ROUNDING_BLUR
        if not is_corner:
            return self._centre_roughly(spot.cell)
        for edge in range(3 * spot.cell, 3 * spot.cell + 3):
            right = sub(self.floor.mesh.start(edge), self.origin)
            self._look_through(edge, sub(self.floor.mesh.end(edge), self.origin), right)
        while self.cones.count > 0:
            self.cones.count -= 1
            self._follow(self.cones.cones[self.cones.count])
        self.measured = spot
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
    def allow_for(self, paving: Extent) -> None:
        """Ground added in this extent may join any two distances that the floor has there."""
        before = self.landmarks.paving
        if same(paving.low, before.low) and same(paving.high, before.high):
            return
        self.landmarks.paving = paving
        self.floor.collect(paving)
        for landmark in range(LANDMARK_COUNT):
            self.landmarks.gap_starts[landmark] = LANDMARK_STEPS
            self.landmarks.gap_ends[landmark] = 0
        for index in range(self.floor.nearby.count):
            if extents_meet(self.floor.mesh.extent(self.floor.nearby.items[index]), paving):
                self._widen_gaps(self.floor.nearby.items[index], paving)
        self.landmarks.has_gaps = self.landmarks.gap_ends[0] > 0

    @kernel
    def _widen_gaps(self, face: i32, paving: Extent) -> None:
        own = self.floor.mesh.extent(face)
        low = Vec(max(own.low.x, paving.low.x), max(own.low.y, paving.low.y))
        high = Vec(min(own.high.x, paving.high.x), min(own.high.y, paving.high.y))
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
