"""A corridor from a prepared mesh's labels, with no search."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList, zeroed
    from navkit.geometry.records import Vec
    from navkit.geometry.vectors import distance, norm, sub
    from navkit.native import INFINITY, Bool, Floats, f64, i32
    from navkit.navmesh.line_walk import LineWalk
    from navkit.navmesh.prepare import FaceLabels
    from navkit.navmesh.records import View
    from navkit.navmesh.regions import MeshRegions
    from navkit.navmesh.triangles import Triangles
    from navkit.navmesh.views import view_holds
    from navkit.space.records import Spot


@cython.final
@cython.cclass
class PreparedSearch:
    """Looks up the corners of the shortest path for a point, and follows them across the faces.

    That fails if a portal on the way is too narrow for the body. A real search is then needed.
    """

    mesh: Triangles
    regions: MeshRegions
    labels: FaceLabels
    walk: LineWalk  # the output
    costs: Floats  # from the start, by hub; infinite between queries
    corners: IntList
    returning: IntList
    work: i32

    def __init__(self, regions: MeshRegions, labels: FaceLabels, walk: LineWalk) -> None:
        self.mesh, self.regions, self.labels = regions.mesh, regions, labels
        self.walk = walk
        self.costs = zeroed("f64", labels.corners.shape[0]) + INFINITY
        self.corners, self.returning = IntList(), IntList()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def find(self, start: Spot, goal: Spot, radius: f64) -> Bool:
        self.corners.count = self.work = 0
        straight = distance(start.point, goal.point) + self.mesh.tolerance
        if not (self.regions.least_walk(start, goal, 0) <= straight and self._follow(start, goal)):
            self._look_up(start, goal)
            if not self._follow(start, goal):
                return False
        return radius == 0 or self.walk.narrowest() >= self.mesh.least_width(radius)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _distance_in(self, view: View, point: Vec) -> f64:
        sight = sub(point, self.mesh.vertices[view.corner].point)
        return norm(sight) if view_holds(view, sight, self.mesh.tolerance) else INFINITY

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _look_up(self, start: Spot, goal: Spot) -> cython.void:
        first, stop = self.labels.first_views[start.cell], self.labels.first_views[start.cell + 1]
        for index in range(first, stop):
            walk = self._distance_in(self.labels.views[index], start.point)
            if walk < INFINITY:
                for way in range(
                    self.labels.views[index - 1].extra, self.labels.views[index].extra
                ):
                    hub = self.labels.way_hubs[way]
                    self.costs[hub] = min(self.costs[hub], walk + self.labels.way_costs[way])
        best = INFINITY
        best_hub: i32 = -1
        last_view: i32 = 0
        for index in range(
            self.labels.first_views[goal.cell], self.labels.first_views[goal.cell + 1]
        ):
            walk = self._distance_in(self.labels.views[index], goal.point)
            if walk < INFINITY:
                for way in range(
                    self.labels.views[index - 1].extra, self.labels.views[index].extra
                ):
                    cost = walk + self.labels.way_costs[way] + self.costs[self.labels.way_hubs[way]]
                    if cost < best:
                        best, best_hub, last_view = cost, self.labels.way_hubs[way], index
        first_view = self._forget_start(start, best_hub)
        if best_hub >= 0:
            self._list_corners(first_view, last_view, best_hub)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _forget_start(self, start: Spot, best_hub: i32) -> i32:
        """Reset `costs`, and return the view through which the start reaches the best hub."""
        first, stop = self.labels.first_views[start.cell], self.labels.first_views[start.cell + 1]
        least = INFINITY
        view = best_view = first
        for way in range(self.labels.views[first - 1].extra, self.labels.views[stop - 1].extra):
            self.costs[self.labels.way_hubs[way]] = INFINITY
            if self.labels.way_hubs[way] == best_hub:
                while self.labels.views[view].extra <= way:
                    view += 1
                cost = (
                    self._distance_in(self.labels.views[view], start.point)
                    + self.labels.way_costs[way]
                )
                if cost < least:
                    least, best_view = cost, view
        self.work += stop - first
        return best_view

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _list_corners(self, first_view: i32, last_view: i32, hub: i32) -> cython.void:
        self.returning.count = 0
        self.labels.hubs.walk_to_hub(
            self.labels.corner_numbers[self.labels.views[first_view].corner], hub, self.corners
        )
        self.labels.hubs.walk_to_hub(
            self.labels.corner_numbers[self.labels.views[last_view].corner], hub, self.returning
        )
        for index in range(self.returning.count - 2, -1, -1):
            self.corners.push(self.returning.items[index])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _follow(self, start: Spot, goal: Spot) -> Bool:
        self.walk.begin(start)
        for index in range(self.corners.count):
            vertex = self.labels.corners[self.corners.items[index]]
            if not self.walk.go_to(self.mesh.vertices[vertex].point, vertex):
                return False
        return self.walk.go_to(goal.point, -1)
