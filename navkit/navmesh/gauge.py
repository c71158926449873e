"""How far a new vertex is from each landmark, over the floor. Obstacles only add to that."""

import cython

if not cython.compiled:
    from navkit.geometry.records import Vec
    from navkit.geometry.vectors import cross, distance, sub
    from navkit.native import Bool, IntLanes, Ints, i32
    from navkit.navmesh.corridor import ConePool
    from navkit.navmesh.ground import MeshGround
    from navkit.navmesh.records import NO_STEP, WALL, Cone
    from navkit.navmesh.survey import MeshSurveyor
    from navkit.navmesh.triangles import Triangles, edge_stop, face_of, next_edge, previous_edge
    from navkit.search.landmarks import LANDMARK_STEPS, Landmarks
    from navkit.search.records import LANDMARK_COUNT
    from navkit.space.records import NOWHERE, Spot

ROUNDING_BLUR = cython.declare(i32, 2)


@cython.final
@cython.cclass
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

    def __init__(self, ground: MeshGround, floor: MeshSurveyor) -> None:
        self.mesh, self.landmarks = ground.mesh, ground.regions.landmarks
        self.floor, self.known, self.cones = floor, ground.floor_landmarks, ConePool()
        self.ceilings = self.known.steps.base.reshape(-1, LANDMARK_COUNT).max(axis=0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def measure(self, vertex: i32) -> cython.void:
        corner = self.mesh.vertices[vertex]
        face = self.floor.spot_like(self.mesh, Spot(corner.point, face_of(corner.wall))).cell
        self.origin = corner.point
        for landmark in range(LANDMARK_COUNT):
            self.least[landmark] = self.ceilings[landmark]
        is_floor_vertex: Bool = False
        for edge in range(3 * face, edge_stop(face)):
            self._see(edge)
            is_floor_vertex |= (
                distance(self.floor.mesh.start(edge), self.origin) <= self.floor.tolerance
            )
        for edge in range(3 * face, 3 * face if is_floor_vertex else edge_stop(face)):
            right = sub(self.floor.mesh.start(edge), self.origin)
            self._look_through(edge, sub(self.floor.mesh.end(edge), self.origin), right)
        while self.cones.count > 0:
            self.cones.count -= 1
            self._follow(self.cones.cones[self.cones.count])
        for landmark in range(LANDMARK_COUNT):
            self.landmarks.steps[vertex * LANDMARK_COUNT + landmark] = self.least[landmark]
        self.landmarks.blurs[vertex] = LANDMARK_STEPS if face == NOWHERE else ROUNDING_BLUR

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _see(self, edge: i32) -> cython.void:
        seen = self.floor.mesh.edges[edge].vertex
        walk = distance(self.floor.mesh.start(edge), self.origin) / self.known.step
        steps = cython.cast(i32, min(walk, LANDMARK_STEPS))
        for landmark in range(LANDMARK_COUNT):
            by_way = self.known.steps[seen * LANDMARK_COUNT + landmark] + steps
            self.least[landmark] = min(self.least[landmark], by_way)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _look_through(self, edge: i32, left: Vec, right: Vec) -> cython.void:
        twin = self.floor.mesh.edges[edge].twin
        if twin != WALL:
            self.cones.put(Cone(self.origin, left, right, 0, twin, NO_STEP))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _follow(self, cone: Cone) -> cython.void:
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
