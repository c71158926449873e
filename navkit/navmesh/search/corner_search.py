"""Polyanya that reads the corners in a shadow from a `SightCache`, and so sweeps it only once.

Cones are still used round the start, in shadows that are too wide to keep, and at corners where
the body may not fit.
"""

import cython

from navkit.geometry.half_edges import face_of
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, manhattan_norm, norm, sub
from navkit.map.records import Location
from navkit.native import Bool, Pointer, f64, i32, kernel
from navkit.navmesh.edit.dirty_log import DirtyFaceLog
from navkit.navmesh.line_walk import LineWalk
from navkit.navmesh.records import TOO_WIDE, WALL, CornerNode, Shadow, Sight
from navkit.navmesh.search.corridor_search import ParentTree
from navkit.navmesh.search.polyanya import PolyanyaSearch
from navkit.navmesh.search.shadows import corner_step, turn_of, wrap_of, wrap_slack
from navkit.navmesh.search.sights import SightCache, shadow_number
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.landmarks import Landmarks

WORK_PER_WALK = 2
HALF_TURN = 2.0  # as a wrap: no shadow is wider
GOAL_MARGIN = 64.0  # in tolerances: the goal may be a little off the ground


@kernel
class CornerSearch(PolyanyaSearch):
    """The search behind `"auto"` and `"exact"`."""

    cache: SightCache
    uses_cache: Bool  # in the present query
    walk: LineWalk  # tries the last leg

    def __init__(
        self, mesh: TriangleMesh, landmarks: Landmarks, parents: ParentTree, changes: DirtyFaceLog
    ) -> None:
        PolyanyaSearch.__init__(self, mesh, landmarks, parents)
        self.cache, self.walk = SightCache(mesh, landmarks, changes), LineWalk(mesh, ParentTree(64))

    @kernel
    def push_start(self, start: Location) -> None:
        self.uses_cache = self.records_corners and self.mesh.has_short_sights
        if self.uses_cache:
            self.cache.follow_edits()
        PolyanyaSearch.push_start(self, start)

    @kernel
    def expand(self, node: i32) -> i32:
        if node >= 0 or not self.uses_cache:
            return PolyanyaSearch.expand(self, node)
        vertex: i32 = ~node
        turn = self.corner_nodes[vertex].turn
        if turn == 0:
            return 1
        number = shadow_number(vertex, turn)
        shadow = cython.address(self.cache.shadows[number])
        if shadow.serial != self.cache.serial:
            self.has_filled_cache = self.cache.refresh(vertex, turn)
        if shadow.stop == TOO_WIDE or shadow.narrowest_spoke < self.width:
            return self._expand_corner(vertex)
        return self._expand_from_cache(vertex, shadow)

    @kernel(inline=True)
    def _expand_from_cache(self, vertex: i32, shadow: Pointer[Shadow]) -> i32:
        arrival, corner = self.corner_nodes[vertex], self.mesh.vertices[vertex].point
        step = self.parents.extend(arrival.step, corner_step(arrival))
        least_wrap = wrap_of(arrival.heading, shadow.bearing, arrival.turn)
        least_wrap -= wrap_slack(manhattan_norm(arrival.heading), self.mesh.tolerance)
        work: i32 = 1
        is_near: Bool = manhattan_norm(sub(self.goal.point, corner)) <= shadow.reach
        if is_near and self._may_see_goal(vertex, shadow.bearing, least_wrap):
            work += WORK_PER_WALK
            if not self._try_goal(corner, arrival, step):
                return work + self._expand_corner(vertex)
        self.corner_nodes[vertex].turn = 0
        for index in range(shadow.first, shadow.stop):
            sight = cython.address(self.cache.sights[index])
            if sight.wrap < least_wrap:
                break
            self._follow(sight, corner, arrival.cost + sight.length, step)
        return work

    @kernel(inline=True)
    def _follow(self, sight: Pointer[Sight], corner: Vec, cost: f64, step: i32) -> None:
        """Reach the corner in sight, unless a path that is as short has done so."""
        vertex = sight.vertex
        known = cython.address(self.corner_nodes[vertex])
        is_pinched: Bool = sight.narrowest_spoke < self.width
        is_no_shorter: Bool = (known.stamp == self.stamp) & (
            known.cost <= cost + self.mesh.tolerance / 1024
        )
        if (is_no_shorter & (not is_pinched)) | (sight.narrowest < self.width):
            return
        if sight.gate != WALL and not self.is_open(sight.gate):
            return
        point, turn = self.mesh.vertices[vertex].point, turn_of(sight.step)
        arrival = CornerNode(cost, sub(point, corner), sight.step >> 1, step, turn, self.stamp)
        if is_pinched:
            self._relax_corner(vertex, arrival)
        else:
            self.corner_nodes[vertex] = arrival
            left = max(distance(point, self.goal.point), self.bounds.estimate(vertex))
            self._enqueue(cost + self.weight * left, ~vertex)

    @kernel
    def _may_see_goal(self, vertex: i32, along_wall: f64, least_wrap: f64) -> Bool:
        """False if the goal is outside the shadow, or the landmarks know of a wall in between."""
        to_goal = sub(self.goal.point, self.mesh.vertices[vertex].point)
        length, margin = norm(to_goal), GOAL_MARGIN * self.mesh.tolerance
        if length <= margin:
            return True
        wrap = wrap_of(to_goal, along_wall, self.corner_nodes[vertex].turn)
        slack = wrap_slack(length, margin)
        is_shaded: Bool = least_wrap - slack <= wrap <= HALF_TURN + slack
        return is_shaded and self.bounds.estimate(vertex) <= length + margin

    @kernel
    def _try_goal(self, corner: Vec, arrival: CornerNode, step: i32) -> Bool:
        """Offer the straight line to the goal if it is clear. False if only cones can tell."""
        self.walk.begin(Location(corner, face_of(arrival.edge)))
        self.walk.heading = arrival.heading
        if not self.walk.go_to(self.goal.point, -1):
            return True
        is_too_narrow: Bool = self.width > 0 and self.walk.narrowest() < self.width
        if self.walk.face != self.goal.cell or is_too_narrow:
            return False
        self.offer(arrival.cost + distance(corner, self.goal.point), step)
        return True
