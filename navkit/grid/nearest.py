"""Finding the nearest point of a grid at which a body fits."""

from navkit.geometry.extents import extent_distance
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import clamp, distance, lerp
from navkit.grid.cells import CellTable
from navkit.grid.clearance import ALL_ROOM, NO_ROOM, Clearance
from navkit.grid.connectivity import GridRegions
from navkit.grid.lines import is_in_sight
from navkit.grid.records import NO_DIRECTION, Coords
from navkit.grid.search.node_pool import GridNodePool
from navkit.grid.tile_regions import UNDECIDED
from navkit.map.query.clear_point import ClearPointFinder
from navkit.map.query.interfaces import NearestSearch
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, IntLanes, f64, i32, kernel
from navkit.scheduler.budget import Budget, is_late

NEAREST_BLOCK_SIDE = 4  # in cells: `NearestOnGrid` spreads by squares of this side


@kernel
class NearestByCells(NearestSearch):
    """Moves a point clear of the walls, without passing through any.

    A body no wider than a cell fits in any open one. For a wider body, it spreads from cell to
    cell. A node's parent is where the walk to it last bends, and its cost is the walk to there.
    """

    table: CellTable
    regions: GridRegions
    clearance: Clearance
    finder: ClearPointFinder
    node_pool: GridNodePool  # marks what has been queued
    is_wide: Bool  # the body is wider than a cell

    def __init__(
        self, regions: GridRegions, finder: ClearPointFinder, node_pool: GridNodePool
    ) -> None:
        NearestSearch.__init__(self)
        self.table, self.regions, self.clearance = regions.table, regions, regions.clearance
        self.finder, self.node_pool = finder, node_pool

    @kernel(inline=True)
    def reset(self, origin: Location, radius: f64) -> None:
        NearestSearch.begin(self, origin, radius)
        self.is_wide = self.table.is_wide(radius)
        if self.is_wide:
            self.clearance.set_radius(radius)

    @kernel
    def begin(self, origin: Location, radius: f64) -> None:
        self.reset(origin, radius)
        if self.finder.wall_query.fits(origin, radius):
            self.found = origin
        elif self.is_wide:
            self.node_pool.clear()
            self.node_pool.open(origin.cell, 0, -1, NO_DIRECTION)
            self.push(0, origin.cell)
        elif self.table.is_walkable(origin.cell):
            self.found = self.clear_point(origin.cell)

    @kernel
    def expand(self, node: i32) -> i32:
        for side in range(4):
            cell = node + self.table.offsets[side]
            if self.table.is_walkable(cell) and not self.node_pool.has(cell):
                self._queue(cell, node)
        if not self.may_have_room(node):
            return 1
        location = self.clear_point(node)
        if location.cell != NOWHERE:
            self.offer(location, self._walk_to(location.point, node))
        return 1 + self.finder.work

    @kernel
    def _queue(self, cell: i32, neighbor: i32) -> None:
        self.node_pool.nodes[cell] = self.node_pool.nodes[neighbor]
        # A hair off the bend, which may lie on a wall.
        start = lerp(self._last_bend(cell), self._center(cell), 1e-4)
        if not is_in_sight(self.table, start, self._center(cell), 0):
            walk = self._walk_to(self._center(neighbor), neighbor)
            self.node_pool.open(cell, walk, neighbor, NO_DIRECTION)
        self.push(self._walk_to(self.nearest_point(cell), cell), cell)

    @kernel(inline=True)
    def _center(self, cell: i32) -> Vec:
        return self.table.center(self.table.coords(cell))

    @kernel(inline=True)
    def _last_bend(self, cell: i32) -> Vec:
        bend = self.node_pool.nodes[cell].parent
        return self.origin.point if bend < 0 else self._center(bend)

    @kernel(inline=True)
    def _walk_to(self, point: Vec, cell: i32) -> f64:
        return self.node_pool.nodes[cell].cost + distance(self._last_bend(cell), point)

    @kernel(inline=True)
    def may_have_room(self, cell: i32) -> Bool:
        if not self.is_wide:
            return self.table.is_walkable(cell)
        self.clearance.load(self.table.tile_of(self.table.coords(cell)))
        return self.clearance.rooms[cell] != NO_ROOM

    @kernel
    def nearest_point(self, cell: i32) -> Vec:
        """The point of a cell that is nearest to the origin."""
        coords = self.table.coords(cell)
        low = self.table.to_world(coords.x, coords.y)
        high = self.table.to_world(coords.x + 1, coords.y + 1)
        point = self.origin.point
        return Vec(clamp(point.x, low.x, high.x), clamp(point.y, low.y, high.y))

    @kernel
    def clear_point(self, cell: i32) -> Location:
        """The point of a cell that is nearest to the origin, among those where the body fits."""
        if self.radius == 0 or (self.is_wide and self.clearance.rooms[cell] == ALL_ROOM):
            self.finder.work = 0
            return Location(self.nearest_point(cell), cell)
        self.finder.outline.count = 0
        for side in range(4):
            corner = self.table.corner(cell, side)
            self.finder.outline.push(self.table.to_world(corner.x, corner.y))
        return self.finder.nearest(cell, self.origin.point, self.radius, INFINITY)


@kernel
class NearestOnGrid(NearestByCells):
    """Finds the nearest place in a straight line where a body fits, even from inside a wall.

    It is a best-first search over square blocks of cells, which spreads over walls and ground
    alike. A node is an open cell's number, or for a block the complement of its first cell's.
    """

    block_cells: IntLanes  # scratch for `_open_block`
    postponed: Location  # of which it is not yet known whether it is at home; or NOWHERE
    postponed_best: f64  # `best`, which is lowered meanwhile to stop the search

    @kernel
    def begin(self, origin: Location, radius: f64) -> None:
        self.reset(origin, radius)
        self.node_pool.clear()
        self.postponed.cell = NOWHERE
        place = self.table.to_cell_space(origin.point)
        self._reach(self.table.coords_at(place.x, place.y))

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.postponed.cell != NOWHERE or NearestSearch.advance(self, budget):
            if self.postponed.cell == NOWHERE:
                return True
            if is_late(budget):
                return False
            if self._home_verdict(self.postponed) != UNDECIDED:
                self.best, self.postponed.cell = self.postponed_best, NOWHERE
        return False

    @kernel
    def _home_verdict(self, location: Location) -> i32:
        """Like `is_at_home`, but with one step of search at most."""
        for index in range(self.homes.count):
            verdict = self.regions.step(self.homes.items[index], location, self.radius)
            if verdict != 0:
                return verdict
        return self.homes.count == 0

    @kernel
    def _postpone(self, node: i32, location: Location) -> i32:
        """Stop the search until more is known, and then expand this node again."""
        self.ties.push(node)
        self.postponed, self.postponed_best, self.best = location, self.best, -INFINITY
        return 0

    @kernel
    def expand(self, node: i32) -> i32:
        if node < 0:
            return self._open_block(node)
        location = self.clear_point(node)
        if location.cell != NOWHERE and distance(location.point, self.origin.point) < self.best:
            verdict = self._home_verdict(location)
            if verdict == UNDECIDED:
                return self._postpone(node, location)
            if verdict:
                self.offer(location, distance(location.point, self.origin.point))
        return 1 + self.finder.work

    @kernel
    def _open_block(self, node: i32) -> i32:
        """Queue a block's open cells and its four neighbours. Returns the work done."""
        first = self.table.coords(~node)
        count: i32 = 0
        for y in range(first.y, min(first.y + NEAREST_BLOCK_SIDE, self.table.height)):
            for x in range(first.x, min(first.x + NEAREST_BLOCK_SIDE, self.table.stride)):
                cell = self.table.cell(Coords(x, y))
                if not self.may_have_room(cell):
                    continue
                location = Location(self.table.center(Coords(x, y)), cell)
                # Where walls take some of a cell's room, it matters where in the cell the body is.
                is_cramped: Bool = self.is_wide and self.clearance.rooms[cell] != ALL_ROOM
                verdict = 1 if is_cramped else self._home_verdict(location)
                if verdict == UNDECIDED:
                    return self._postpone(node, location)
                self.block_cells[count] = cell
                count += verdict
        for direction in range(4):
            x = first.x + NEAREST_BLOCK_SIDE * self.table.dx[direction]
            self._reach(
                self.table.coords_at(x, first.y + NEAREST_BLOCK_SIDE * self.table.dy[direction])
            )
        for index in range(count):
            cell = self.block_cells[index]
            self.push(distance(self.nearest_point(cell), self.origin.point), cell)
        return 2

    @kernel(inline=True)
    def _reach(self, coords: Coords) -> None:
        """Queue the block that holds this cell, unless it has been queued already."""
        x, y = coords.x - coords.x % NEAREST_BLOCK_SIDE, coords.y - coords.y % NEAREST_BLOCK_SIDE
        cell = self.table.cell(Coords(x, y))
        if not self.node_pool.has(cell):
            self.node_pool.open(cell, 0, -1, NO_DIRECTION)
            block = Extent(
                self.table.to_world(x, y),
                self.table.to_world(x + NEAREST_BLOCK_SIDE, y + NEAREST_BLOCK_SIDE),
            )
            self.push(extent_distance(block, self.origin.point), ~cell)
