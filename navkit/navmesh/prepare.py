"""Precomputes, for every face, the hubs that its points can reach and by which corners.

After Euclidean hub labelling (Du, Shen and Cheema, 2023), with faces in place of a grid's cells.
"""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import Marks, shrunk, zeroed
    from navkit.geometry.records import Vec, VecArray
    from navkit.geometry.vectors import add, cross, distance, dot, rough_norm, sub, unit
    from navkit.native import Bool, Ints, LongInts, f64, i32, i64
    from navkit.navmesh.corridor import Trail
    from navkit.navmesh.exact import ExactSearch
    from navkit.navmesh.placement import SMALL_MAP
    from navkit.navmesh.records import Ceiling, CeilingArray, View, ViewArray
    from navkit.navmesh.triangles import Triangles
    from navkit.navmesh.views import Sightings, view_holds
    from navkit.scheduler.budget import Budget
    from navkit.search.hub_labels import HubLabels
    from navkit.search.labelling import Labelling
    from navkit.search.landmarks import Landmarks
    from navkit.search.records import HUB_MASK
    from navkit.space.preparing import Precomputation
    from navkit.space.records import LEFT, RIGHT

# Past these a map is left unprepared: very open ones with very many small obstacles are.
SIGHTED_VIEWS_PER_FACE = cython.declare(i64, 600)
KEPT_VIEWS_PER_FACE = cython.declare(i64, 200)
KEPT_WAYS_PER_FACE = cython.declare(i64, 1500)
MOST_PREPARED_FACES = cython.declare(i64, 100_000)


@cython.final
@cython.cclass
class FaceLabels:
    """A face has a range of views, and each view a range of ways, packed as `HubLabels` does."""

    hubs: HubLabels
    corners: Ints  # their vertices
    points: VecArray
    first_views: Ints
    views: ViewArray  # `extra` is where its ways stop
    view_count: i32
    ways: LongInts
    way_count: i32

    def __init__(self, mesh: Triangles, corners: Ints, hubs: HubLabels, room: i64) -> None:
        self.hubs, self.corners = hubs, corners
        self.points = mesh.vertices.base["point"][corners.base]
        self.first_views = zeroed("i32", mesh.face_count + 1)
        self.views, self.view_count = zeroed("View", room * KEPT_VIEWS_PER_FACE), 1
        self.ways = zeroed("i64", room * KEPT_WAYS_PER_FACE)
        self.first_views[0] = 1

    @cython.cfunc
    def trim(self) -> cython.void:
        self.views = shrunk(self.views.base, self.view_count)
        self.ways = shrunk(self.ways.base, self.way_count + 1)
        self.hubs.trim()


@cython.final
@cython.cclass
class Preparation(Precomputation):
    mesh: Triangles
    sightings: Sightings
    search: ExactSearch
    shadows: i32  # how many have been cast
    labelling: Labelling
    result: FaceLabels
    faces: i32  # how many have their labels
    ceilings: CeilingArray  # by hub, for the face at hand
    has_ceiling: Marks
    has_failed: Bool

    def __init__(self, mesh: Triangles, landmarks: Landmarks, extent: f64) -> None:
        self.mesh = mesh
        self.has_failed = mesh.face_count > MOST_PREPARED_FACES
        if self.has_failed:
            return
        room = mesh.face_count + 2 * SMALL_MAP
        self.sightings = Sightings(mesh, room * SIGHTED_VIEWS_PER_FACE)
        self.search = ExactSearch(mesh, landmarks, Trail(1024))
        self.search.sightings = self.sightings
        corner_count = self.sightings.corners.shape[0]
        self.labelling = Labelling(self.sightings.graph, corner_count, extent)
        self.result = FaceLabels(mesh, self.sightings.corners, self.labelling.result, room)
        self.ceilings, self.has_ceiling = zeroed("Ceiling", corner_count), Marks(corner_count)

    @cython.cfunc
    def progress(self) -> f64:
        if self.has_failed:
            return 1
        corners: f64 = self.sightings.corners.shape[0] + 1.0
        labelled = self.labelling.progress()
        return (
            0.15 * self.shadows / corners + 0.2 * labelled + 0.5 * self.faces / self.mesh.face_count
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self, budget: Budget) -> Bool:
        if not self.has_failed and not (
            self._cast_shadows(budget) and self.labelling.advance(budget)
        ):
            return self.has_failed
        self.has_failed = self.has_failed or self.labelling.has_failed
        while not self.has_failed and self.faces < self.mesh.face_count:
            if budget.is_spent():
                return False
            budget.spend(self._label_face(self.faces))
            self.faces += 1
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _cast_shadows(self, budget: Budget) -> Bool:
        while self.sightings.graph.stops.count <= self.sightings.corners.shape[0]:
            self.has_failed = self.sightings.is_full()
            if self.has_failed or budget.is_spent() or not self.search.advance(budget):
                return False
            corner = self.shadows // 2
            if corner == self.sightings.graph.stops.count:
                self.sightings.graph.end_node()
            if corner < self.sightings.corners.shape[0]:
                turn: i32 = RIGHT if self.shadows % 2 else LEFT
                self.sightings.corner = ~corner if turn == RIGHT else corner
                self.search.begin_shadow(self.sightings.corners[corner], turn)
                self.shadows += 1
            budget.spend(1)
        self.has_failed = self.sightings.is_full()
        return not self.has_failed

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _label_face(self, face: i32) -> i32:
        work: i32 = 1
        self.has_ceiling.clear()
        index = self.sightings.last_views[face]
        while index > 0:
            work += self._lower_ceilings(face, self.sightings.views[index])
            index = self.sightings.views[index].extra
        index = self.sightings.last_views[face]
        while index > 0 and not self.has_failed:
            work += self._keep_useful_ways(face, self.sightings.views[index])
            index = self.sightings.views[index].extra
        self.result.first_views[face + 1] = self.result.view_count
        return work

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _lower_ceilings(self, face: i32, view: View) -> i32:
        """A corner that sees the whole face bounds the way from there to each of its hubs."""
        corner = max(view.corner, ~view.corner)
        point = self.result.points[corner]
        for edge in range(3 * face, 3 * face + 3):
            if not view_holds(view, sub(self.mesh.start(edge), point), self.mesh.tolerance):
                return 1
        a = distance(self.mesh.start(3 * face), point)
        b = distance(self.mesh.start(3 * face + 1), point)
        c = distance(self.mesh.start(3 * face + 2), point)
        first, stop = self.result.hubs.firsts[corner], self.result.hubs.firsts[corner + 1]
        for index in range(first, stop):
            hub, cost = self.result.hubs.ways[index] & HUB_MASK, self.result.hubs.cost(index)
            known = self.ceilings[hub]
            if not self.has_ceiling.has(hub) or a + b + c + 3 * cost < known.a + known.b + known.c:
                self.has_ceiling.mark(hub)
                self.ceilings[hub] = Ceiling(a + cost, b + cost, c + cost)
        return 1 + (stop - first) // 16

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _floor(self, face: i32, point: Vec) -> Ceiling:
        """A plane that lies under the distance from `point`, and touches it mid-face."""
        a, b = sub(self.mesh.start(3 * face), point), sub(self.mesh.start(3 * face + 1), point)
        c = sub(self.mesh.start(3 * face + 2), point)
        slope, slack = unit(add(add(a, b), c)), self.mesh.tolerance
        return Ceiling(dot(a, slope) - slack, dot(b, slope) - slack, dot(c, slope) - slack)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _keep_useful_ways(self, face: i32, view: View) -> i32:
        corner = max(view.corner, ~view.corner)
        first, stop = self.result.hubs.firsts[corner], self.result.hubs.firsts[corner + 1]
        first_way = self.result.way_count
        self.has_failed = (
            first_way + stop - first >= self.result.ways.shape[0]
            or self.result.view_count == self.result.views.shape[0]
        )
        if self.has_failed:
            return 1
        point = self.result.points[corner]
        floor = self._floor(face, point)
        for index in range(first, stop):
            hub = self.result.hubs.ways[index] & HUB_MASK
            known = self.ceilings[hub]
            to_beat = max(known.a - floor.a, known.b - floor.b, known.c - floor.c)
            if self.has_ceiling.has(hub) and self.result.hubs.cost(index) > to_beat:
                continue
            onward = self.result.hubs.hops[index].onward
            if onward < 0 or self._may_be_taut(
                face, view, point, self.result.hubs.hops[onward].node
            ):
                self.result.ways[self.result.way_count] = self.result.hubs.ways[index]
                self.result.way_count += 1
        if self.result.way_count > first_way:
            view.corner, view.extra = corner, self.result.way_count
            self.result.views[self.result.view_count] = view
            self.result.view_count += 1
        return 1 + (stop - first) // 8

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _may_be_taut(self, face: i32, view: View, point: Vec, earlier_corner: i32) -> Bool:
        """Whether a way that comes from the earlier corner wraps this one to get into the view."""
        turn = RIGHT if view.corner < 0 else LEFT
        corner = self.mesh.vertices[self.sightings.corners[max(view.corner, ~view.corner)]]
        heading = sub(point, self.result.points[earlier_corner])
        solid = sub(
            self.mesh.vertices[corner.after if turn == LEFT else corner.before].point, point
        )
        slack = 4 * self.mesh.tolerance
        if turn * cross(heading, solid) < -slack * (rough_norm(heading) + rough_norm(solid)):
            return False
        for edge in range(3 * face, 3 * face + 3):
            sight = sub(self.mesh.start(edge), point)
            if turn * cross(heading, sight) >= -slack * (rough_norm(heading) + rough_norm(sight)):
                return True
        return False
