"""Looks up the shortest path in a prepared mesh's hub labels, with no search."""

import numpy as np

from navkit.geometry.arrays import VecList, zeroed
from navkit.geometry.extents import extent_distance
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, norm, sub
from navkit.map.records import NOWHERE, Location
from navkit.native import Bool, Ints, f64, i32, kernel
from navkit.navmesh.connectivity import MeshRegions
from navkit.navmesh.line_walk import LineWalk
from navkit.navmesh.search.hub_labels import FaceLabels
from navkit.navmesh.search.visibility import view_holds
from navkit.navmesh.triangles import TriangleMesh
from navkit.navmesh.wall_query import MeshWallQuery
from navkit.search.hub_labels.labels import LabelIntersection


@kernel
class HubQuery:
    """Looks up the corners of the shortest path for a point.

    For a body with a radius it then follows that path across the faces, and fails if a portal is
    too narrow. The labels describe the base mesh, so on an edited mesh it always checks the path in
    that way. After a failure the router searches as usual.
    """

    mesh: TriangleMesh
    regions: MeshRegions
    labels: FaceLabels
    # Finds the best hub that both ends share, and the corners on the way.
    intersection: LabelIntersection
    walk: LineWalk
    in_sight: Ints  # scratch space: the views that hold one end
    work: i32  # done by the latest `find`
    base_query: MeshWallQuery  # locates points on the base mesh

    def __init__(
        self, regions: MeshRegions, labels: FaceLabels, walk: LineWalk, base_query: MeshWallQuery
    ) -> None:
        self.base_query = base_query
        self.mesh, self.regions, self.labels, self.walk = regions.mesh, regions, labels, walk
        self.in_sight = zeroed("i32", np.diff(labels.first_views.array()).max() + 1)
        self.intersection = LabelIntersection(labels.hubs, labels.ways)

    @kernel
    def find(self, start: Location, goal: Location, radius: f64) -> Bool:
        """Whether the labels give a valid path. Its corners are then in `intersection.nodes`."""
        self.intersection.nodes.count = self.work = 0
        straight = distance(start.point, goal.point) + self.mesh.tolerance
        may_see: Bool = self.regions.walk_bound(start, goal) <= straight
        if not (may_see and self._follow(start, goal)):
            origin = self._on_base(start)
            if may_see and self._sees_on_base(origin, goal.point):
                return False  # an obstacle is in the way, which the labels know nothing of
            self._add_labels_of(origin, True)
            self._add_labels_of(self._on_base(goal), False)
            self.intersection.end()
            is_uncertain: Bool = (
                radius > 0 or self.mesh.index is not None or self.mesh.detail is not None
            )
            if self.intersection.nodes.count == 0 or (
                is_uncertain and not self._follow(start, goal)
            ):
                return False
            if self._may_have_shortcut(start.point, goal.point):
                return False
        if self.mesh.detail is not None and self.walk.face != goal.cell:
            return False  # the walk may have ended on another floor
        return radius == 0 or self.walk.narrowest() >= self.mesh.min_portal_width(radius)

    @kernel
    def _may_have_shortcut(self, start: Vec, goal: Vec) -> Bool:
        """Whether ground that has been added since `prepare()` may give a shorter path."""
        added_extent = self.regions.landmarks.added_extent
        if added_extent.low.x > added_extent.high.x:
            return False
        length, point = 0.0, start
        for index in range(self.intersection.nodes.count):
            corner = self.labels.points[self.intersection.nodes.items[index]]
            length, point = length + distance(point, corner), corner
        via_added_ground = extent_distance(added_extent, start) + extent_distance(
            added_extent, goal
        )
        return via_added_ground < length + distance(point, goal)

    @kernel(inline=True)
    def _sees_on_base(self, origin: Location, goal: Vec) -> Bool:
        if self.mesh.index is None or origin.cell == NOWHERE:
            return False
        return self.base_query.cast(origin, goal, 0).fraction == 1

    @kernel(inline=True)
    def _on_base(self, location: Location) -> Location:
        if self.mesh.index is None:
            return location
        return self.base_query.locate_from(self.mesh, location)

    @kernel
    def write_points(self, start: Vec, goal: Vec, points: VecList) -> None:
        points.count = 0
        points.push(start)
        for index in range(self.intersection.nodes.count):
            points.push(self.labels.points[self.intersection.nodes.items[index]])
        points.push(goal)

    @kernel(inline=True)
    def _add_labels_of(self, end: Location, is_start: Bool) -> None:
        """Give the intersection the entries of every corner that this end of the path sees."""
        if end.cell == NOWHERE:
            return
        piece = self.labels.piece_at(end)
        first, stop = self.labels.first_views.items[piece], self.labels.first_views.items[piece + 1]
        count: i32 = 0
        for index in range(first, stop):  # a branch here would be mispredicted half the time
            view = self.labels.views[index]
            self.in_sight[count] = index
            count += view_holds(
                view, sub(end.point, self.labels.points[view.corner]), self.mesh.tolerance
            )
        for number in range(count):
            index = self.in_sight[number]
            view = self.labels.views[index]
            sight = sub(end.point, self.labels.points[view.corner])
            first_entry = self.labels.views[index - 1].extra
            if is_start:
                self.intersection.add_source_range(
                    view.corner, norm(sight), first_entry, view.extra
                )
            else:
                self.intersection.add_target_range(
                    view.corner, norm(sight), first_entry, view.extra
                )
        self.work += stop - first

    @kernel
    def _follow(self, start: Location, goal: Location) -> Bool:
        """Walk the path over the present mesh. False if a wall is in the way."""
        self.walk.begin(start)
        for index in range(self.intersection.nodes.count):
            corner = self.intersection.nodes.items[index]
            vertex: i32 = self.labels.corners[corner] if self.mesh.index is None else -1
            if not self.walk.go_to(self.labels.points[corner], vertex):
                return False
        self.work += self.walk.parents.count // 2
        return self.walk.go_to(goal.point, -1)
