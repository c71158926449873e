"""A* for a body that is wider than a cell, among the places where it fits.

Its nodes are the vertices at which the body fits, and one *rim node* on each side of a cell where
it fits only in part. Any two nodes of one cell are joined. In the open, so are two vertices a
knight's move apart, which keeps a path within 3% of a straight line. Nodes on the cells' borders
let a path run along the cheaper of two cells, and clip the corner of a dear one.
"""

from navkit.geometry.arrays import VecList, zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import clamp, distance
from navkit.grid.cells import ROOT_TWO, magnitude
from navkit.grid.clearance import ALL_ROOM, POCKET, Clearance
from navkit.grid.records import FIRST_DIAGONAL
from navkit.grid.search.astar import CellSearch
from navkit.grid.search.node_pool import GridNodePool
from navkit.map.records import Location
from navkit.native import Array, Bool, IntLanes, Struct, f64, fabs, i32, kernel, reserve
from navkit.search.dstar_lite import IMPROVEMENT_FACTOR, TIE_BREAK_FACTOR

ROOT_FIVE = 2.23606797749979
RIM_SLACK = 0.01  # in radii: a rim node keeps this far from the end of its span, if it can
MAX_ACCESSES = 40  # the 8 nodes of a cell, and of each of its 4 neighbours


class RimNode(Struct):
    """The rim nodes at one blocked vertex are a list, which begins at that vertex's `parent`."""

    point: Vec  # in cell space
    cell: i32  # it lies on this cell's side towards -x or -y
    side: i32  # 2 or 3
    following: i32  # the next node in the list, or -1


class Access(Struct):
    """A way between one end of the path and a node nearby."""

    bend: Vec  # in cell space: where it leaves the end's cell, or else the end itself
    cost: f64
    node: i32


RimNodeArray = Array[RimNode]
AccessArray = Array[Access]


@kernel
class Accesses:
    """The ways between one end of the path and the nodes."""

    items: AccessArray
    count: i32

    def __init__(self) -> None:
        self.items = zeroed("Access", MAX_ACCESSES)

    @kernel
    def cheapest(self, node: i32) -> i32:
        """The index of the cheapest way to the node, or -1."""
        found: i32 = -1
        for index in range(self.count):
            access = self.items[index]
            if access.node == node and (found < 0 or access.cost < self.items[found].cost):
                found = index
        return found


@kernel
class WideSearch(CellSearch):
    """A vertex is numbered as its cell is, and the rim nodes follow in the order found."""

    clearance: Clearance
    rim_nodes: RimNodeArray
    rim_count: i32
    exits: Accesses  # from the start
    entries: Accesses  # to the goal
    end: Vec  # the goal, in cell space
    heuristic_weight: f64
    listed: IntLanes  # what `_list_nodes` has found

    def __init__(self, clearance: Clearance, node_pool: GridNodePool) -> None:
        CellSearch.__init__(self, clearance.table, node_pool)
        self.clearance, self.rim_nodes = clearance, zeroed("RimNode", 256)
        self.exits, self.entries = Accesses(), Accesses()
        self.cost_weight = 1

    @kernel
    def begin_between(self, start: Location, goal: Location, weight: f64, bound: f64) -> None:
        """Look for a path that costs less than `bound`, in cells."""
        self.begin_toward(goal.cell)
        self.calendar.close()
        self.best, self.rim_count, self.end = bound, 0, self.table.to_cell_space(goal.point)
        self.heuristic_weight = weight * TIE_BREAK_FACTOR * self.costs.min_cost
        self._list_accesses(goal, self.entries)
        self._list_accesses(start, self.exits)
        for index in range(self.exits.count):
            access = self.exits.items[index]
            self._open(access.node, self.point_of(access.node), access.cost, -1)

    @kernel
    def cell_of(self, node: i32) -> i32:
        return node if node < self.table.count() else self.rim_nodes[node - self.table.count()].cell

    @kernel(inline=True)
    def point_of(self, node: i32) -> Vec:
        """Where a node lies, in cell space."""
        if node >= self.table.count():
            return self.rim_nodes[node - self.table.count()].point
        coords = self.table.coords(node)
        return Vec(coords.x, coords.y)

    @kernel
    def trace(self, points: VecList) -> None:
        """Append the points between the goal and the start, in that order and in map units."""
        node = self.last
        if node >= 0:
            self._append(points, self.entries.items[self.entries.cheapest(node)].bend)
        while node >= 0:
            self._append(points, self.point_of(node))
            if self.node_pool.nodes[node].parent < 0:
                self._append(points, self.exits.items[self.exits.cheapest(node)].bend)
            node = self.node_pool.nodes[node].parent

    @kernel(inline=True)
    def _append(self, points: VecList, point: Vec) -> None:
        points.push(self.table.to_world(point.x, point.y))

    @kernel
    def expand(self, node: i32) -> i32:
        is_new = self.close(node)
        if is_new:
            self._expand_open(node)
        self.tend_calendar()
        return 1 + is_new

    @kernel(inline=True)
    def _expand_open(self, node: i32) -> None:
        cell, cost = self.cell_of(node), self.node_pool.nodes[node].cost
        coords = self.table.coords(cell)
        if magnitude(coords.x - self.goal.x) <= 2 and magnitude(coords.y - self.goal.y) <= 2:
            entry = self.entries.cheapest(node)
            if entry >= 0 and cost + self.entries.items[entry].cost < self.best:
                self.best, self.last = cost + self.entries.items[entry].cost, node
        self.clearance.load_around(coords, 2)
        if node != cell:
            rim = self.rim_nodes[node - self.table.count()]
            self._cross(cell, node, rim.point)
            self._cross(cell + self.table.offsets[rim.side], node, rim.point)
            return
        for quadrant in range(4):
            self._expand_quadrant(node, Vec(coords.x, coords.y), quadrant)

    @kernel(inline=True)
    def _expand_quadrant(self, vertex: i32, point: Vec, quadrant: i32) -> None:
        """Take the moves from a vertex into one of its four cells."""
        dx, dy = self.table.dx[FIRST_DIAGONAL + quadrant], self.table.dy[FIRST_DIAGONAL + quadrant]
        down = dy * self.table.stride
        cell = vertex + min(dx, 0) + min(down, 0)
        room = self.clearance.rooms[cell]
        if room != ALL_ROOM:
            if room != POCKET and room >> 4 + (quadrant ^ 2) & 1:
                self._cross(cell, vertex, point)
            return
        cost, rate = self.node_pool.nodes[vertex].cost, self.costs.of(cell)
        x, y = point.x + dx, point.y + dy
        self._open(vertex + dx, Vec(x, point.y), cost + rate, vertex)
        self._open(vertex + down, Vec(point.x, y), cost + rate, vertex)
        self._open(vertex + dx + down, Vec(x, y), cost + ROOT_TWO * rate, vertex)
        if self.clearance.rooms[cell + dx] == ALL_ROOM:
            step = ROOT_FIVE / 2 * (rate + self.costs.of(cell + dx))
            self._open(vertex + 2 * dx + down, Vec(x + dx, y), cost + step, vertex)
        if self.clearance.rooms[cell + down] == ALL_ROOM:
            step = ROOT_FIVE / 2 * (rate + self.costs.of(cell + down))
            self._open(vertex + dx + 2 * down, Vec(x, y + dy), cost + step, vertex)

    @kernel
    def _cross(self, cell: i32, node: i32, point: Vec) -> None:
        """Go from one node of a cell to each of the others."""
        cost, rate = self.node_pool.nodes[node].cost, self.costs.of(cell)
        for index in range(self._list_nodes(cell)):
            other = self.listed[index]
            if not self.node_pool.is_closed(other):
                there = self.point_of(other)
                self._open(other, there, cost + rate * distance(point, there), node)

    @kernel(inline=True)
    def _open(self, node: i32, point: Vec, cost: f64, parent: i32) -> None:
        if self.node_pool.has(node) and (
            self.node_pool.is_closed(node)
            or cost >= self.node_pool.nodes[node].cost * IMPROVEMENT_FACTOR
        ):
            return
        self.node_pool.open(node, cost, parent, 0)
        estimate = knight_distance(fabs(point.x - self.end.x), fabs(point.y - self.end.y))
        key = cost + self.heuristic_weight * estimate
        if key <= self.level or not self.calendar.try_push(key, node):
            self.push(key, node)

    @kernel
    def _list_nodes(self, cell: i32) -> i32:
        """Fill `listed` with the nodes of a cell, and return their number."""
        room: i32 = self.clearance.rooms[cell]
        count: i32 = 0
        for side in range(4 if room != POCKET else 0):
            has_start, has_end = room >> 4 + ((side + 3) & 3) & 1, room >> 4 + side & 1
            if has_end:
                diagonal = FIRST_DIAGONAL + side
                down = self.table.stride if self.table.dy[diagonal] > 0 else 0
                self.listed[count] = cell + (self.table.dx[diagonal] > 0) + down
                count += 1
            if room >> side & 1 and not (has_start and has_end):
                beyond = cell + self.table.offsets[side] if side < 2 else cell
                has_low = has_start if side in (0, 3) else has_end
                self.listed[count] = self._rim_node(beyond, side | 2, has_low != 0)
                count += 1
        return count

    @kernel
    def _rim_node(self, cell: i32, side: i32, has_low: Bool) -> i32:
        """The node on side 2 or 3 of a cell. `has_low` says whether its lesser end is a node."""
        blocked = cell + (self.table.offsets[3 - side] if has_low else 0)
        first = self.node_pool.nodes[blocked].parent if self.node_pool.has(blocked) else -1
        node = first
        while node >= 0:
            rim = self.rim_nodes[node - self.table.count()]
            if rim.cell == cell and rim.side == side:
                return node
            node = rim.following
        span = self.clearance.span(cell, side)
        slack = min(RIM_SLACK * self.clearance.reach, (span.high - span.low) / 2)
        aim = 1.0 if has_low else 0.0 if span.high >= 1 else (span.low + span.high) / 2
        point = self._on_side(cell, side, clamp(aim, span.low + slack, span.high - slack))
        node = self.table.count() + self.rim_count
        reserve(self.rim_nodes, self.rim_count + 1)
        reserve(self.node_pool.nodes, node + 1)
        self.rim_nodes[self.rim_count] = RimNode(point, cell, side, first)
        self.rim_count += 1
        self.node_pool.open(blocked, 0, node, 0)
        return node

    @kernel(inline=True)
    def _on_side(self, cell: i32, side: i32, offset: f64) -> Vec:
        """The point of a side that is this far from its lesser end."""
        coords = self.table.coords(cell)
        if side & 1:
            return Vec(coords.x + offset, coords.y + (side == 1))
        return Vec(coords.x + (side == 0), coords.y + offset)

    @kernel
    def _list_accesses(self, location: Location, accesses: Accesses) -> None:
        """Join an end to its cell's nodes, and by the nearest point of each side to the next's."""
        cell: i32 = location.cell
        coords, point = self.table.coords(cell), self.table.to_cell_space(location.point)
        self.clearance.load_around(coords, 1)
        sides, accesses.count = self.clearance.sides_near(location), 0
        if self.clearance.rooms[cell] & sides:
            self._add_accesses(cell, point, 0, accesses)
        for side in range(4):
            if sides >> side & 1 and self.clearance.can_leave_by(cell, side):
                span = self.clearance.span(cell, side)
                offset = point.x - coords.x if side & 1 else point.y - coords.y
                bend = self._on_side(cell, side, clamp(offset, span.low, span.high))
                cost = self.costs.of(cell) * distance(point, bend)
                self._add_accesses(cell + self.table.offsets[side], bend, cost, accesses)

    @kernel
    def _add_accesses(self, cell: i32, bend: Vec, cost: f64, accesses: Accesses) -> None:
        for index in range(self._list_nodes(cell)):
            node = self.listed[index]
            onward = self.costs.of(cell) * distance(bend, self.point_of(node))
            accesses.items[accesses.count] = Access(bend, cost + onward, node)
            accesses.count += 1


@kernel(inline=True)
def knight_distance(across: f64, down: f64) -> f64:
    """The length of the shortest path by straight, diagonal and knight's moves."""
    more, less = max(across, down), min(across, down)
    with_straight = more + (ROOT_FIVE - 2) * less
    return max(with_straight, (ROOT_FIVE - ROOT_TWO) * more + (2 * ROOT_TWO - ROOT_FIVE) * less)
