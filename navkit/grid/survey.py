"""Locating points on a grid, finding nearby walls, and the nearest room for a body."""

from navkit.geometry.arrays import IntList, Marks
from navkit.geometry.extents import extent_distance
from navkit.geometry.records import Extent, Strip, Vec, Wall
from navkit.geometry.sweeps import strip_coordinates, strip_touches
from navkit.geometry.vectors import add, clamp, distance, left_of, limited, scale, sub
from navkit.grid.cells import CellTable
from navkit.grid.ledger import Ledger
from navkit.grid.records import FROM_NOWHERE, ROOM_BLOCK, Tile
from navkit.grid.regions import CellRegions
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.navmesh.survey import HAIR
from navkit.space.clearance import Clearance
from navkit.space.parts import SpotSearch
from navkit.space.records import NOWHERE, Spot
from navkit.space.surveyor import Surveyor


@kernel
class CellSurveyor(Surveyor):
    table: CellTable
    slack: f64  # the tolerance, in cells
    spread: IntList  # from the latest `gather`
    seen: Marks

    def __init__(self, table: CellTable, tolerance: f64) -> None:
        Surveyor.__init__(self, tolerance)
        self.table, self.slack = table, tolerance / table.size
        self.spread, self.seen = IntList(), Marks(table.count())

    @kernel(public=True)
    def has_cell(self, cell: i64) -> Bool:
        return 0 <= cell < self.table.count() and self.table.is_open[cell] != 0

    @kernel
    def locate(self, point: Vec, toward: Vec) -> Spot:
        return Spot(point, self._holder(point, False))

    @kernel
    def gathered_cell(self, point: Vec) -> i32:
        return self._holder(point, True)

    @kernel(inline=True)
    def _holder(self, point: Vec, must_be_seen: Bool) -> i32:
        """A border belongs to the cell after it if that is open, and else to the one before."""
        place = self.table.in_cells(point)
        last = self.table.tile_at(place.x + self.slack, place.y + self.slack)
        first = self.table.tile_at(place.x - self.slack, place.y - self.slack)
        for y in range(last.y, first.y - 1, -1):
            for x in range(last.x, first.x - 1, -1):
                cell = self.table.cell(Tile(x, y))
                if self.table.is_open[cell] and (not must_be_seen or self.seen.has(cell)):
                    return cell
        return NOWHERE

    @kernel
    def gather(self, cell: i32, strip: Strip) -> i32:
        self.walls.count = self.spread.count = 0
        self.seen.clear()
        self.seen.mark(cell)
        self.spread.push(cell)
        across = scale(Vec(strip.axis.x, -strip.axis.y), self.table.size)
        down = left_of(across)
        done: i32 = 0
        while done < self.spread.count:
            cell = self.spread.items[done]
            tile = self.table.tile(cell)
            least = strip_coordinates(strip, self.table.in_world(tile.x, tile.y))
            right, below = add(least, across), add(least, down)
            most = add(right, down)
            self._spread_over(cell, 0, strip, right, most)
            self._spread_over(cell, 1, strip, most, below)
            self._spread_over(cell, 2, strip, below, least)
            self._spread_over(cell, 3, strip, least, right)
            done += 1
        return done

    @kernel(inline=True)
    def _spread_over(self, cell: i32, side: i32, strip: Strip, start: Vec, end: Vec) -> None:
        beyond = cell + self.table.offsets[side]
        if not self.table.is_open[beyond]:
            if strip_touches(strip, start, end):
                self.walls.push(self._wall(cell, side))
        elif not self.seen.has(beyond) and strip_touches(strip, start, end):
            self.seen.mark(beyond)
            self.spread.push(beyond)

    @kernel
    def _wall(self, cell: i32, side: i32) -> Wall:
        back, forward = (side + 3) & 3, (side + 1) & 3
        start, end = self.table.corner(cell, back), self.table.corner(cell, side)
        return Wall(
            self._next_corner(start, self._turn(cell, side, back)),
            self.table.in_world(start.x, start.y),
            self.table.in_world(end.x, end.y),
            self._next_corner(end, self._turn(cell, side, forward)),
            self.table.cell(start),
            cell,
        )

    @kernel(inline=True)
    def _turn(self, cell: i32, side: i32, along: i32) -> i32:
        """The direction in which the wall on that side goes on, past the cell."""
        beside = cell + self.table.offsets[along]
        if not self.table.is_open[beside]:
            return side ^ 2
        return side if self.table.is_open[beside + self.table.offsets[side]] else along

    @kernel(inline=True)
    def _next_corner(self, corner: Tile, direction: i32) -> Vec:
        return self.table.in_world(
            corner.x + self.table.dx[direction], corner.y + self.table.dy[direction]
        )

    @kernel
    def settle(self, spot: Spot) -> Spot:
        """Where two walls touch at a corner, the point itself belongs to one side alone."""
        holder = self._holder(spot.point, False)
        if holder == NOWHERE:
            return spot
        own, other = self.table.tile(spot.cell), self.table.tile(holder)
        if (
            self.table.is_open[self.table.cell(Tile(own.x, other.y))]
            or self.table.is_open[self.table.cell(Tile(other.x, own.y))]
        ):
            return spot
        inward = limited(sub(self.table.center(own), spot.point), HAIR * self.tolerance)
        return Spot(add(spot.point, inward), spot.cell)


@kernel
class RoomInCell(SpotSearch):
    """A body that is no wider than a cell has room in whichever open cell it is put."""

    table: CellTable
    clearance: Clearance

    def __init__(self, table: CellTable, clearance: Clearance) -> None:
        SpotSearch.__init__(self)
        self.table, self.clearance = table, clearance

    @kernel
    def begin(self, origin: Spot, radius: f64) -> None:
        SpotSearch.begin(self, origin, radius)
        if self.clearance.surveyor.fits(origin, radius):
            self.found = origin
        elif self.table.is_open[origin.cell]:
            self.found = self.clear_point(origin.cell)

    @kernel
    def nearest_point(self, cell: i32) -> Vec:
        tile = self.table.tile(cell)
        low, high = self.table.in_world(tile.x, tile.y), self.table.in_world(tile.x + 1, tile.y + 1)
        point = self.origin.point
        return Vec(clamp(point.x, low.x, high.x), clamp(point.y, low.y, high.y))

    @kernel
    def clear_point(self, cell: i32) -> Spot:
        if self.radius == 0:
            return Spot(self.nearest_point(cell), cell)
        self.clearance.outline.count = 0
        for side in range(4):
            corner = self.table.corner(cell, side)
            self.clearance.outline.push(self.table.in_world(corner.x, corner.y))
        return self.clearance.nearest(cell, self.origin.point, self.radius, INFINITY)


@kernel
class RoomInLine(RoomInCell):
    """Spreads over walls and ground alike, a block at a time, and tries the nearest cells first.

    A block's node is the complement of its first cell.
    """

    regions: CellRegions
    ledger: Ledger

    def __init__(self, regions: CellRegions, clearance: Clearance, ledger: Ledger) -> None:
        RoomInCell.__init__(self, regions.table, clearance)
        self.regions, self.ledger = regions, ledger

    @kernel
    def begin(self, origin: Spot, radius: f64) -> None:
        SpotSearch.begin(self, origin, radius)
        self.ledger.clear()
        place = self.table.in_cells(origin.point)
        self._reach(self.table.tile_at(place.x, place.y))

    @kernel
    def expand(self, node: i32) -> i32:
        if node < 0:
            return self._open_block(self.table.tile(~node))
        spot = self.clear_point(node)
        if spot.cell != NOWHERE and distance(spot.point, self.origin.point) < self.best:
            self.best, self.found = distance(spot.point, self.origin.point), spot
        return 1 + (self.clearance.work if self.radius > 0 else 0)

    @kernel
    def _open_block(self, first: Tile) -> i32:
        for direction in range(4):
            x = first.x + ROOM_BLOCK * self.table.dx[direction]
            self._reach(self.table.tile_at(x, first.y + ROOM_BLOCK * self.table.dy[direction]))
        for y in range(first.y, min(first.y + ROOM_BLOCK, self.table.height)):
            for x in range(first.x, min(first.x + ROOM_BLOCK, self.table.stride)):
                cell = self.table.cell(Tile(x, y))
                if self.table.is_open[cell] and self.is_at_home(self.regions, cell):
                    self.push(distance(self.nearest_point(cell), self.origin.point), cell)
        return 2

    @kernel(inline=True)
    def _reach(self, tile: Tile) -> None:
        """The block that holds it."""
        x, y = tile.x - tile.x % ROOM_BLOCK, tile.y - tile.y % ROOM_BLOCK
        cell = self.table.cell(Tile(x, y))
        if not self.ledger.has(cell):
            self.ledger.open(cell, 0, -1, FROM_NOWHERE)
            block = Extent(
                self.table.in_world(x, y), self.table.in_world(x + ROOM_BLOCK, y + ROOM_BLOCK)
            )
            self.push(extent_distance(block, self.origin.point), ~cell)
