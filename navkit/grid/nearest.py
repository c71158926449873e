"""Finding the nearest point of a grid at which a body fits."""

from navkit.geometry.extents import extent_distance
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import clamp, distance
from navkit.grid.cells import CellTable
from navkit.grid.connectivity import CellRegions
from navkit.grid.records import NO_DIRECTION, Coords
from navkit.grid.search.node_pool import GridNodePool
from navkit.map.query.clear_point import ClearPointFinder
from navkit.map.query.interfaces import NearestSearch
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, f64, i32, kernel

NEAREST_BLOCK_SIDE = 4  # in cells: `NearestOnGrid` spreads by squares of this side


@kernel
class NearestInCell(NearestSearch):
    """Moves a point clear of the walls without leaving its cell.

    That needs no search, because a body no wider than a cell fits in any open cell.
    """

    table: CellTable
    clearance: ClearPointFinder

    def __init__(self, table: CellTable, clearance: ClearPointFinder) -> None:
        NearestSearch.__init__(self)
        self.table, self.clearance = table, clearance

    @kernel
    def begin(self, origin: Location, radius: f64) -> None:
        NearestSearch.begin(self, origin, radius)
        if self.clearance.wall_query.fits(origin, radius):
            self.found = origin
        elif self.table.is_open[origin.cell]:
            self.found = self.clear_point(origin.cell)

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
        if self.radius == 0:
            return Location(self.nearest_point(cell), cell)
        self.clearance.outline.count = 0
        for side in range(4):
            corner = self.table.corner(cell, side)
            self.clearance.outline.push(self.table.to_world(corner.x, corner.y))
        return self.clearance.nearest(cell, self.origin.point, self.radius, INFINITY)


@kernel
class NearestOnGrid(NearestInCell):
    """Finds the nearest place in a straight line where a body fits, even from inside a wall.

    It is a best-first search over square blocks of cells, which spreads over walls and ground
    alike. A node is an open cell's number, or for a block the complement of its first cell's.
    """

    regions: CellRegions
    node_pool: GridNodePool  # marks the blocks that have been queued, by their first cells

    def __init__(
        self, regions: CellRegions, clearance: ClearPointFinder, node_pool: GridNodePool
    ) -> None:
        NearestInCell.__init__(self, regions.table, clearance)
        self.regions, self.node_pool = regions, node_pool

    @kernel
    def begin(self, origin: Location, radius: f64) -> None:
        NearestSearch.begin(self, origin, radius)
        self.node_pool.clear()
        place = self.table.to_cell_space(origin.point)
        self._reach(self.table.coords_at(place.x, place.y))

    @kernel
    def expand(self, node: i32) -> i32:
        if node < 0:
            return self._open_block(self.table.coords(~node))
        location = self.clear_point(node)
        if location.cell != NOWHERE and distance(location.point, self.origin.point) < self.best:
            self.best, self.found = distance(location.point, self.origin.point), location
        return 1 + (self.clearance.work if self.radius > 0 else 0)

    @kernel
    def _open_block(self, first: Coords) -> i32:
        """Queue a block's open cells and its four neighbours. Returns the work done."""
        for direction in range(4):
            x = first.x + NEAREST_BLOCK_SIDE * self.table.dx[direction]
            self._reach(
                self.table.coords_at(x, first.y + NEAREST_BLOCK_SIDE * self.table.dy[direction])
            )
        for y in range(first.y, min(first.y + NEAREST_BLOCK_SIDE, self.table.height)):
            for x in range(first.x, min(first.x + NEAREST_BLOCK_SIDE, self.table.stride)):
                cell = self.table.cell(Coords(x, y))
                location = Location(self.origin.point, cell)
                if self.table.is_open[cell] and self.is_at_home(self.regions, location):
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
