"""Precomputes, for every face, the hubs that its points can reach and by which corners.

After Euclidean hub labelling (Du, Shen and Cheema, 2023), with faces in place of a grid's cells.
"""

from typing import Any

import cython

if not cython.compiled:
    from navkit.geometry.arrays import Marks, zeroed
    from navkit.geometry.records import Vec
    from navkit.geometry.vectors import cross, distance, norm, rough_norm, sub
    from navkit.native import Bool, Floats, Ints, f64, i32, i64, sqrt
    from navkit.navmesh.corridor import Trail
    from navkit.navmesh.exact import ExactSearch
    from navkit.navmesh.placement import SMALL_MAP
    from navkit.navmesh.records import View, ViewArray
    from navkit.navmesh.triangles import Triangles
    from navkit.navmesh.views import Sightings, view_holds
    from navkit.scheduler.budget import Budget, Task
    from navkit.search.hub_labels import HubLabels, Labelling
    from navkit.search.landmarks import Landmarks
    from navkit.search.records import MOST_LABELS
    from navkit.space.records import LEFT, RIGHT

# Past these a map is left unprepared: very open ones with very many small obstacles are.
SIGHTED_VIEWS_PER_FACE = cython.declare(i64, 900)
KEPT_VIEWS_PER_FACE = cython.declare(i64, 600)
KEPT_WAYS_PER_FACE = cython.declare(i64, 4000)
MOST_PREPARED_FACES = cython.declare(i64, 250_000)


@cython.final
@cython.cclass
class FaceLabels:
    """A face has a range of views, and each view a range of ways: a hub and the cost to it."""

    hubs: HubLabels
    corners: Ints
    first_views: Ints
    views: ViewArray  # `corner` is a vertex, and `extra` is where its ways stop
    view_count: i32
    way_hubs: Ints
    way_costs: Floats
    way_count: i32
    corner_numbers: Ints

    def __init__(self, sightings: Sightings, hubs: HubLabels, room: i64) -> None:
        self.hubs, self.corners, self.corner_numbers = (
            hubs,
            sightings.corners,
            sightings.corner_numbers,
        )
        self.first_views = zeroed("i32", sightings.last_views.shape[0] + 1)
        self.views, self.view_count = zeroed("View", room * KEPT_VIEWS_PER_FACE), 1
        self.way_hubs = zeroed("i32", room * KEPT_WAYS_PER_FACE)
        self.way_costs = zeroed("f64", room * KEPT_WAYS_PER_FACE)
        self.first_views[0] = 1

    @cython.cfunc
    def trim(self) -> cython.void:
        self.views = shrunk(self.views.base, self.view_count)
        self.way_hubs = shrunk(self.way_hubs.base, self.way_count + 1)
        self.way_costs = shrunk(self.way_costs.base, self.way_count + 1)


@cython.cfunc
def shrunk(array: Any, count: i64) -> Any:
    """In place, so nothing may use the array's old memory afterwards."""
    array.resize(count, refcheck=False)
    return array


@cython.final
@cython.cclass
class Preparation(Task):
    mesh: Triangles
    sightings: Sightings
    search: ExactSearch
    shadows: i32  # how many have been cast
    labelling: Labelling
    result: FaceLabels
    faces: i32  # how many have their labels
    ceilings: Floats  # by hub: no point of the face at hand is further from it
    has_ceiling: Marks
    has_failed: Bool

    def __init__(self, mesh: Triangles, landmarks: Landmarks) -> None:
        self.mesh = mesh
        self.has_failed = mesh.face_count > MOST_PREPARED_FACES
        if self.has_failed:
            return
        room = mesh.face_count + 10 * SMALL_MAP
        self.sightings = Sightings(mesh, room * SIGHTED_VIEWS_PER_FACE)
        self.search = ExactSearch(mesh, landmarks, Trail(1024))
        self.search.sightings = self.sightings
        corner_count = self.sightings.corners.shape[0]
        self.labelling = Labelling(self.sightings.graph, corner_count)
        self.result = FaceLabels(self.sightings, self.labelling.search.result, room)
        self.ceilings, self.has_ceiling = zeroed("f64", corner_count), Marks(corner_count)

    @cython.cfunc
    def progress(self) -> f64:
        if self.has_failed:
            return 1
        corners: f64 = self.sightings.corners.shape[0] + 1.0
        # Early hubs reach far more nodes than late ones.
        labelled = sqrt(sqrt(self.labelling.hubs / corners))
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
        self.has_failed = self.has_failed or self.labelling.search.has_overflowed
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
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _corner_point(self, corner: i32) -> Vec:
        return self.mesh.vertices[self.sightings.corners[corner]].point

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _lower_ceilings(self, face: i32, view: View) -> i32:
        corner = max(view.corner, ~view.corner)
        furthest = 0.0
        for edge in range(3 * face, 3 * face + 3):
            sight = sub(self.mesh.start(edge), self._corner_point(corner))
            if not view_holds(view, sight, self.mesh.tolerance):
                return 1
            furthest = max(furthest, norm(sight))
        for index in range(self.result.hubs.counts[corner]):
            label = self.result.hubs.labels[corner * MOST_LABELS + index]
            if (
                not self.has_ceiling.has(label.hub)
                or furthest + label.cost < self.ceilings[label.hub]
            ):
                self.has_ceiling.mark(label.hub)
                self.ceilings[label.hub] = furthest + label.cost
        return 1 + self.result.hubs.counts[corner] // 16

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _keep_useful_ways(self, face: i32, view: View) -> i32:
        corner = max(view.corner, ~view.corner)
        count, first_way = self.result.hubs.counts[corner], self.result.way_count
        self.has_failed = (
            first_way + count >= self.result.way_hubs.shape[0]
            or self.result.view_count == self.result.views.shape[0]
        )
        if self.has_failed:
            return 1
        point = self._corner_point(corner)
        nearest = distance(self.mesh.nearest_in_face(face, point), point) - self.mesh.tolerance
        for index in range(count):
            label = self.result.hubs.labels[corner * MOST_LABELS + index]
            if self.has_ceiling.has(label.hub) and nearest + label.cost > self.ceilings[label.hub]:
                continue
            if label.onward < 0 or self._may_be_taut(
                face, view, point, label.onward // MOST_LABELS
            ):
                self.result.way_hubs[self.result.way_count] = label.hub
                self.result.way_costs[self.result.way_count] = label.cost
                self.result.way_count += 1
        if self.result.way_count > first_way:
            view.corner, view.extra = self.sightings.corners[corner], self.result.way_count
            self.result.views[self.result.view_count] = view
            self.result.view_count += 1
        return 1 + count // 8

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _may_be_taut(self, face: i32, view: View, point: Vec, earlier_corner: i32) -> Bool:
        """Whether a way that comes from the earlier corner wraps this one to get into the view."""
        turn = RIGHT if view.corner < 0 else LEFT
        corner = self.mesh.vertices[self.sightings.corners[max(view.corner, ~view.corner)]]
        heading = sub(point, self._corner_point(earlier_corner))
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
