"""Leads a path round a hill, when that is shorter along the ground.

No path is shorter on the ground than the shortest one is in plan. So a path whose slopes add little
to its length is left as it is, and so is one that only climbs to its goal, as on stairs, unless
that adds a great deal. For any other:

1. SEEKING: A* runs on a square lattice, with moves in 16 directions that are measured along the
   ground. The given path's points are nodes too, so the narrow places that it passes stay open.
2. RELAXING: each point of the result is nudged sideways while that shortens it, and then its legs
   are halved and nudged again.
"""

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.half_edges import face_of
from navkit.geometry.records import Vec
from navkit.geometry.sweeps import strip_around, strip_coordinates
from navkit.geometry.vectors import (
    along,
    clamp,
    distance,
    distance_squared,
    dot,
    left_of,
    lerp,
    same,
    scale,
    sub,
    unit,
)
from navkit.map.query.interfaces import Router
from navkit.map.query.path import polyline_length
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Ints, f64, fabs, i32, kernel, reserve, sqrt
from navkit.navmesh.line_walk import LineWalk
from navkit.navmesh.records import NO_STEP, GroundPoint, GroundPointArray, HillNode, HillNodeArray
from navkit.navmesh.search.corridor_search import ParentTree
from navkit.navmesh.surface.height_query import HeightQuery
from navkit.navmesh.triangles import TriangleMesh
from navkit.scheduler.budget import Budget, Task
from navkit.search.heap import Heap

MAX_EXCESS = 0.045  # a path that may be longer than the shortest by this share is searched again
# Of what a steady climb adds to a path, another way up is taken to save at most this share.
SAVING_ON_A_CLIMB = 0.3
MIN_HILL_SAVING = 0.015  # a new path is taken only if it is shorter by this share
# The lattice has about as many steps across as the path crosses faces, within these limits.
MIN_LATTICE_STEPS = 20
MAX_LATTICE_STEPS = 32
LATTICE_SIDE = 40  # points, with a margin for the longest move
SWEEPS_PER_ROUND = 3
MAX_HALVINGS = 2
FACES_PER_LEG = 2  # legs are halved only while they cross more than this
SEEKING = 0
RELAXING = 1
SETTLED = 2


@kernel
class HillSearch(Task):
    """Call `begin`, and `advance` if it returns true. A better path replaces the router's."""

    mesh: TriangleMesh
    wall_query: WallQuery
    height_query: HeightQuery
    router: Router  # has the path, and knows what the ground costs
    walk: LineWalk  # over the mesh
    radius: f64
    goal: Location
    stage: i32
    given_cost: f64  # of the router's path, along the ground
    crossed: i32  # how many detail faces have been crossed in measuring
    climbed: f64  # how far those measurements have gone up and down, in all
    given_faces: i32  # how many the router's path crosses
    reached: GroundPoint  # where the latest `_measure` ended, without its cell
    center: Vec  # of the lattice
    axis: Vec  # one step of it
    heads: Ints  # by lattice point: a node there or just by it, or NO_STEP
    nodes: HillNodeArray  # the given path's come first
    node_count: i32
    given_count: i32
    open: Heap
    route: GroundPointArray  # the result so far
    route_count: i32
    cursor: i32  # the point of `route` to be nudged next
    sweeps: i32  # over the route, so far
    new_cells: IntList

    def __init__(self, mesh: TriangleMesh, wall_query: WallQuery, router: Router) -> None:
        self.mesh, self.wall_query, self.router = mesh, wall_query, router
        self.height_query, self.walk = HeightQuery(mesh.detail), LineWalk(mesh, ParentTree(64))
        self.heads, self.open, self.new_cells = zeroed("i32", 0), Heap(), IntList()
        self.nodes, self.route = zeroed("HillNode", 16), zeroed("GroundPoint", 16)

    @kernel
    def begin(self, start: Location, goal: Location, radius: f64, least: f64) -> Bool:
        """Returns whether to search. `least` is the least that any path could cost in plan."""
        self.goal, self.radius, self.crossed, self.climbed = goal, radius, 0, 0
        first = self._ground_point(start)
        last, length = first, 0.0
        for index in range(1, self.router.points.count):
            length += self._measure(last, self.router.points.items[index])
            last = self.reached
        rise = self.router.least_rate * (last.height - first.height)
        plan = polyline_length(self.router.points) + self.mesh.tolerance
        self.given_cost, self.given_faces = length / plan * self.router.cost, self.crossed
        excess = self.given_cost / (sqrt(least * least + rise * rise) + self.mesh.tolerance) - 1
        needless = 1 - fabs(last.height - first.height) / (self.climbed + self.mesh.tolerance)
        if not MAX_EXCESS < excess * min(SAVING_ON_A_CLIMB + needless, 1.0) < INFINITY:
            return False
        steps = clamp(self.given_faces / 2.0, MIN_LATTICE_STEPS, MAX_LATTICE_STEPS)
        self.center = lerp(start.point, goal.point, 0.5)
        spacing = self.given_cost / self.router.least_rate / steps
        self.axis, self.stage = scale(unit(sub(goal.point, start.point)), spacing), SEEKING
        return spacing < INFINITY and self._add_given_path(first, spacing)

    @kernel
    def _ground_point(self, location: Location) -> GroundPoint:
        face = self.height_query.face_under(self.mesh, location)
        height = self.height_query.detail.footing(face, location.point).height
        return GroundPoint(location.point, height, location.cell, face)

    @kernel
    def _measure(self, start: GroundPoint, end: Vec) -> f64:
        """The length along the ground of a straight walk; infinite if it leaves the ground."""
        self.reached = start
        if not self.height_query.follow_line(start.face, start.point, end):
            return INFINITY
        leg = strip_around(start.point, end, 0)
        face, step = self.height_query.line.face, self.height_query.line.step
        height = self.height_query.detail.footing(face, end).height
        self.reached = GroundPoint(end, height, NOWHERE, face)
        length, ahead = 0.0, leg.length
        while step != NO_STEP:
            crossing = self.height_query.line.parents.steps[step]
            a = strip_coordinates(leg, self.height_query.detail.mesh.start(crossing.edge))
            b = strip_coordinates(leg, self.height_query.detail.mesh.end(crossing.edge))
            share = clamp(a.y / (a.y - b.y), 0, 1) if a.y != b.y else 0.0
            run = clamp(lerp(a, b, share).x, 0, ahead)
            length += self._cross(face_of(crossing.edge), leg.axis, ahead - run)
            ahead, step = run, crossing.previous
            self.crossed += 1
        return length + self._cross(start.face, leg.axis, ahead)

    @kernel(inline=True)
    def _cross(self, face: i32, heading: Vec, run: f64) -> f64:
        """The length on a face of a walk that is `run` long in plan."""
        climb = dot(self.height_query.detail.planes[face].gradient, heading)
        self.climbed += run * fabs(climb)
        return run * sqrt(1 + climb * climb)

    @kernel
    def _cost(self, start: GroundPoint, end: Vec) -> f64:
        """Like `_measure`, with the cost of the ground. It does not look for walls."""
        length = self._measure(start, end)
        if length == INFINITY or same(start.point, end):
            return length
        rate = self.router.line_cost(Location(start.point, start.cell), end)
        return length * rate / distance(start.point, end)

    @kernel
    def _cell_after(self, start: GroundPoint, end: Vec) -> i32:
        """The mesh's face where the body gets to `end`; NOWHERE if a wall is in its way."""
        if self.wall_query.cast(Location(start.point, start.cell), end, self.radius).fraction < 1:
            return NOWHERE
        return self.wall_query.gathered_cell(end)

    @kernel(inline=True)
    def _is_level_with(self, point: GroundPoint) -> Bool:
        """Whether the latest walk ended on the floor of that point."""
        return fabs(self.reached.height - point.height) <= self.height_query.detail.slack

    @kernel
    def _add_given_path(self, point: GroundPoint, spacing: f64) -> Bool:
        """Make nodes of the router's path, at most a step apart. False if rounding defeats that."""
        reserve(self.heads, LATTICE_SIDE * LATTICE_SIDE)
        for index in range(LATTICE_SIDE * LATTICE_SIDE):
            self.heads[index] = NO_STEP
        self.node_count = self.open.count = 0
        self._add_node(point)
        self.walk.begin(Location(point.point, point.cell))
        for index in range(1, self.router.points.count):
            start, end = point.point, self.router.points.items[index]
            count = 1 + cython.cast(i32, distance(start, end) / spacing)
            for part in range(1, count + 1):
                stop = end if part == count else lerp(start, end, part / cython.cast(f64, count))
                if not self.walk.go_to(stop, -1):
                    return False
                point = self._ground_point(Location(stop, self.walk.face))
                self._add_node(point)
        self.given_count, self.nodes[0].cost = self.node_count, 0
        self.open.push(0, 0)
        return self._is_at_goal(point)

    @kernel(inline=True)
    def _is_at_goal(self, point: GroundPoint) -> Bool:
        self.reached = self._ground_point(self.goal)
        return self._is_level_with(point)

    @kernel(inline=True)
    def _slot_of(self, point: Vec) -> i32:
        """The nearest lattice point, kept two steps from the lattice's edge."""
        offset = scale(sub(point, self.center), 1 / dot(self.axis, self.axis))
        middle = LATTICE_SIDE // 2 + 0.5
        column = clamp(dot(offset, self.axis) + middle, 2, LATTICE_SIDE - 3)
        row = clamp(dot(offset, left_of(self.axis)) + middle, 2, LATTICE_SIDE - 3)
        return cython.cast(i32, row) * LATTICE_SIDE + cython.cast(i32, column)

    @kernel(inline=True)
    def _point_of(self, slot: i32) -> Vec:
        point = along(self.center, self.axis, slot % LATTICE_SIDE - LATTICE_SIDE // 2)
        return along(point, left_of(self.axis), slot // LATTICE_SIDE - LATTICE_SIDE // 2)

    @kernel
    def _add_node(self, point: GroundPoint) -> i32:
        slot = self._slot_of(point.point)
        reserve(self.nodes, self.node_count + 1)
        self.nodes[self.node_count] = HillNode(point, INFINITY, NO_STEP, self.heads[slot], False, 0)
        self.heads[slot] = self.node_count
        self.node_count += 1
        return self.node_count - 1

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.stage != SETTLED:
            if budget.is_spent():
                return False
            self.crossed = 0
            if self.stage == SEEKING:
                self._expand_next()
            else:
                self._nudge_next()
            budget.spend(4 + self.crossed // 4)
        return True

    @kernel
    def _expand_next(self) -> None:
        if self.open.count == 0:
            self.stage = SETTLED
            return
        node = self.open.pop()
        if node == self.given_count - 1:
            self._trace(node)
        if self.nodes[node].is_closed or self.stage != SEEKING:
            return
        self.nodes[node].is_closed = True
        start = self.nodes[node].place
        if node < self.given_count:
            self._improve(node + 1, node, self._cost(start, self.nodes[node + 1].place.point))
        slot = self._slot_of(start.point)
        for move in range(25):
            x, y = move % 5 - 2, move // 5 - 2
            if x % 2 != 0 or y % 2 != 0 or move == 12:
                self._try_slot(node, slot + y * LATTICE_SIDE + x, x * x + y * y <= 2)

    @kernel
    def _try_slot(self, node: i32, slot: i32, is_adjacent: Bool) -> None:
        """Try the move to a lattice point, and to the given path's points by it."""
        start, end = self.nodes[node].place, self._point_of(slot)
        other = self.heads[slot]
        is_done: Bool = False
        while other != NO_STEP:
            if other >= self.given_count:
                is_done |= self.nodes[other].is_closed != 0 and not self.mesh.is_stacked
            elif is_adjacent and not self.nodes[other].is_closed:
                self._try_move(node, other, self._cost(start, self.nodes[other].place.point))
            other = self.nodes[other].following
        if is_done or self._slot_of(end) != slot:
            return
        cost = self._cost(start, end)
        if self.nodes[node].cost + cost + self._estimate(self.reached) >= self.given_cost:
            return
        other = self.heads[slot]
        while other >= self.given_count and not self._is_level_with(self.nodes[other].place):
            other = self.nodes[other].following
        self._try_move(
            node, other if other >= self.given_count else self._add_node(self.reached), cost
        )

    @kernel
    def _try_move(self, node: i32, other: i32, cost: f64) -> None:
        """Take a move that has just been measured, if it is the best so far and is clear."""
        end = self.nodes[other].place
        if self.nodes[node].cost + cost >= self.nodes[other].cost or not self._is_level_with(end):
            return
        cell = self._cell_after(self.nodes[node].place, end.point)
        if cell != NOWHERE and not self.nodes[other].is_closed:
            self.nodes[other].place.cell = cell if other >= self.given_count else end.cell
            self._improve(other, node, cost)

    @kernel(inline=True)
    def _improve(self, node: i32, parent: i32, cost: f64) -> None:
        cost += self.nodes[parent].cost
        if cost < self.nodes[node].cost and not self.nodes[node].is_closed:
            self.nodes[node].cost, self.nodes[node].parent = cost, parent
            self.open.push(cost + self._estimate(self.nodes[node].place), node)

    @kernel(inline=True)
    def _estimate(self, point: GroundPoint) -> f64:
        rise = self.nodes[self.given_count - 1].place.height - point.height
        length = sqrt(distance_squared(point.point, self.goal.point) + rise * rise)
        return self.router.least_rate * length

    @kernel
    def _trace(self, goal: i32) -> None:
        self.route_count, node = 0, goal
        while node != NO_STEP:
            self.route_count, node = self.route_count + 1, self.nodes[node].parent
        reserve(self.route, self.route_count)
        node = goal
        for index in range(self.route_count - 1, -1, -1):
            self.route[index], node = self.nodes[node].place, self.nodes[node].parent
        self.stage, self.cursor, self.sweeps = RELAXING, 1, 0

    @kernel
    def _nudge_next(self) -> None:
        if self.cursor < self.route_count - 1:
            self._nudge(self.cursor)
            self.cursor += 1
            return
        self.cursor, self.sweeps = 1, self.sweeps + 1
        if self.sweeps % SWEEPS_PER_ROUND != 0:
            return
        is_fine: Bool = FACES_PER_LEG * self.route_count >= self.given_faces
        if is_fine or self.sweeps > SWEEPS_PER_ROUND * MAX_HALVINGS:
            self._settle()
        else:
            self._halve_legs()

    @kernel
    def _nudge(self, index: i32) -> None:
        """Try the point in line with its neighbours, and a little to each side."""
        before, point, after = self.route[index - 1], self.route[index], self.route[index + 1]
        least = self._cost(before, point.point)
        least += self._cost(point, after.point)
        share = 0.3 / (1 + self.sweeps % SWEEPS_PER_ROUND * (1 + self.sweeps % SWEEPS_PER_ROUND))
        aside = scale(left_of(sub(after.point, before.point)), share)
        for side in range(-1, 2):
            moved = (
                along(point.point, aside, side) if side else lerp(before.point, after.point, 0.5)
            )
            cost = self._cost(before, moved)
            trial = self.reached
            trial.cell = self._cell_after(before, moved) if cost < least else NOWHERE
            if trial.cell == NOWHERE:
                continue
            cost += self._cost(trial, after.point)
            is_better: Bool = cost < least and self._is_level_with(after)
            if is_better and self._cell_after(trial, after.point) != NOWHERE:
                self.route[index], least = trial, cost

    @kernel
    def _halve_legs(self) -> None:
        """A leg whose middle cannot be found, as along a wall, repeats its start instead."""
        reserve(self.route, 2 * self.route_count)
        for index in range(self.route_count - 1, 0, -1):
            start, end = self.route[index - 1], self.route[index]
            middle = lerp(start.point, end.point, 0.5)
            cell = self._cell_after(start, middle)
            self.route[2 * index] = end
            self.route[2 * index - 1] = (
                start if cell == NOWHERE else self._ground_point(Location(middle, cell))
            )
        self.route_count = 2 * self.route_count - 1

    @kernel
    def _settle(self) -> None:
        """Give the route to the router if it is clearly better, and a walk along it confirms it."""
        self.stage = SETTLED
        cost = plan_cost = 0.0
        self.walk.begin(Location(self.route[0].point, self.route[0].cell))
        for index in range(1, self.route_count):
            start, end = self.route[index - 1], self.route[index].point
            cost += self._cost(start, end)
            plan_cost += self.router.line_cost(Location(start.point, start.cell), end)
            if not self.walk.go_to(end, -1):
                return
        arrival = self._ground_point(Location(self.goal.point, self.walk.face))
        if cost > (1 - MIN_HILL_SAVING) * self.given_cost or not self._is_at_goal(arrival):
            return
        self.router.points.count, self.router.cost = 0, plan_cost
        for index in range(self.route_count):
            self.router.points.push(self.route[index].point)
        step = self.walk.step
        while step != NO_STEP:
            self.new_cells.push(face_of(self.walk.parents.steps[step].edge))
            step = self.walk.parents.steps[step].previous
        self.router.cells.count = 0
        self.router.cells.push(self.route[0].cell)
        while self.new_cells.count > 0:
            self.router.cells.push(self.new_cells.pop())
