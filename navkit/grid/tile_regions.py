"""Whether a body can get from one cell to another, found by a search over tiles.

Each tile is divided into its connected *parts* when a search first gets there, and stays so until
it is edited. Two floods then head for each other, from part to part, until they meet or one runs
out. What they have joined is remembered until the next edit. So nearby cells are answered from a
few tiles, however large the grid is.
"""

from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.scratch import untouched
from navkit.grid.cells import TILE_SIDE, CellTable
from navkit.grid.clearance import Clearance, TileStampArray
from navkit.grid.records import STRAIGHT_MOVES, Coords
from navkit.native import Bool, Bytes, IntLanes, LongInts, f64, i32, i64, kernel, reserve
from navkit.search.connectivity import find_set, merge_sets, new_set
from navkit.search.heap import Heap

UNDECIDED = -1  # the verdicts besides true and false


@kernel
class TileRegions:
    """A node is one part of one tile. Its number is `part * tile count + tile`."""

    table: CellTable
    clearance: Clearance
    parts: Bytes  # by cell: its part of its tile, from 1; or 0 if the body cannot leave the cell
    divided: TileStampArray  # by tile: the stamp of the rooms that `parts` follows from
    unvisited: IntList  # scratch for `_divide`
    node_floods: LongInts  # by node: the last flood to reach it, plus `first_flood`
    first_flood: i64  # anything less in `node_floods` is from before the last edit
    merged: IntList  # the union-find of floods
    is_whole: IntList  # by flood: whether it has covered all of its region
    time: i64  # of the `CellLog`; with `reach`, it is what the floods are valid for
    reach: f64
    ends: IntLanes  # the two nodes at which the latest two floods began
    frontier: Heap  # of the first of them
    other_frontier: Heap
    turn: i32  # which of them spreads next: 0 or 1

    def __init__(self, clearance: Clearance) -> None:
        self.table, self.clearance = clearance.table, clearance
        self.parts, self.unvisited = untouched("u8", self.table.count()), IntList()
        self.divided = untouched("TileStamp", self.table.tile_count())
        self.node_floods, self.first_flood = zeroed("i64", 2), 1
        self.merged, self.is_whole = IntList(), IntList()
        self.frontier, self.other_frontier = Heap(), Heap()

    @kernel
    def step(self, cell: i32, other: i32) -> i32:
        """Return whether two cells are connected. If that is UNDECIDED, search a little further."""
        if self.time != self.table.log.time or self.reach != self.clearance.reach:
            self.time, self.reach = self.table.log.time, self.clearance.reach
            self.first_flood += self.merged.count
            self.merged.count = self.is_whole.count = self.ends[0] = 0
        node = self._node_at(self.table.coords(cell))
        other_node = self._node_at(self.table.coords(other))
        if self.parts[cell] == 0 or self.parts[other] == 0 or node == other_node:
            return node == other_node and (self.parts[cell] != 0 or cell == other)
        region, other_region = self._region(node), self._region(other_node)
        if region >= 0 and (region == other_region or self.is_whole.items[region]):
            return region == other_region
        if other_region >= 0 and self.is_whole.items[other_region]:
            return False
        ends, self.ends[0] = self.ends[0], 0  # if memory runs out, the floods must begin again
        if ends != node or self.ends[1] != other_node:
            self.frontier.count = self.other_frontier.count = self.turn = 0
            self._begin_flood(self.frontier, node)
            self._begin_flood(self.other_frontier, other_node)
        elif self.turn == 0:
            self._spread(self.frontier, self.table.coords(other))
        else:
            self._spread(self.other_frontier, self.table.coords(cell))
        self.ends[0], self.ends[1] = node, other_node
        return UNDECIDED

    @kernel(inline=True)
    def _region(self, node: i32) -> i32:
        """The set of the floods that have reached the node, or -1."""
        flood = self.node_floods[node] - self.first_flood
        return -1 if flood < 0 else find_set(self.merged, flood)

    @kernel
    def _begin_flood(self, frontier: Heap, node: i32) -> None:
        self.is_whole.count = self.merged.count
        self.is_whole.push(False)
        self._reach(frontier, new_set(self.merged), node, 0)

    @kernel(inline=True)
    def _reach(self, frontier: Heap, flood: i32, node: i32, key: f64) -> None:
        earlier = self.node_floods[node] - self.first_flood
        if earlier != flood:
            if earlier >= 0:
                merge_sets(self.merged, flood, earlier)
            self.node_floods[node] = self.first_flood + flood
            frontier.push(key, node)

    @kernel
    def _spread(self, frontier: Heap, target: Coords) -> None:
        """Go on from the node of one flood that is nearest to the target."""
        flood, node = self.merged.count - 2 + self.turn, frontier.pop()
        part = node // self.table.tile_count()
        first = self.table.first_of_tile(node - part * self.table.tile_count())
        last = self.table.coords_at(first.x + TILE_SIDE - 1, first.y + TILE_SIDE - 1)
        for side in range(4):
            coords = Coords(last.x if side == 0 else first.x, last.y if side == 1 else first.y)
            is_same_opening: Bool = False
            while coords.x <= last.x and coords.y <= last.y:
                cell = self.table.cell(coords)
                if self.parts[cell] == part and self.clearance.rooms[cell] >> side & 1:
                    beyond = Coords(coords.x + self.table.dx[side], coords.y + self.table.dy[side])
                    if not is_same_opening:
                        key = self.table.octile(beyond, target)
                        self._reach(frontier, flood, self._node_at(beyond), key)
                    onward = self.clearance.rooms[self.table.cell(beyond)] >> ((side + 1) & 1)
                    is_same_opening = onward & 1 != 0
                else:
                    is_same_opening = False
                coords = Coords(coords.x + (side & 1), coords.y + 1 - (side & 1))
        self.is_whole.items[find_set(self.merged, flood)] = frontier.count == 0
        self.turn = 1 - self.turn

    @kernel
    def _node_at(self, coords: Coords) -> i32:
        tile = self.table.tile_of(coords)
        self.clearance.load(tile)
        stamp, divided = self.clearance.stamps[tile], self.divided[tile]
        if stamp.measured != divided.measured or stamp.reach != divided.reach:
            self._divide(self.table.first_of_tile(tile))
            self.divided[tile] = stamp
        node = self.parts[self.table.cell(coords)] * self.table.tile_count() + tile
        reserve(self.node_floods, node + 1)
        return node

    @kernel
    def _divide(self, first: Coords) -> None:
        """Number the parts of the tile that begins at this cell."""
        last = self.table.coords_at(first.x + TILE_SIDE - 1, first.y + TILE_SIDE - 1)
        for y in range(first.y, last.y + 1):
            for x in range(first.x, last.x + 1):
                self.parts[self.table.cell(Coords(x, y))] = 0
        count: i32 = 0
        for y in range(first.y, last.y + 1):
            for x in range(first.x, last.x + 1):
                cell = self.table.cell(Coords(x, y))
                if self.parts[cell] == 0 and self.clearance.rooms[cell] & STRAIGHT_MOVES:
                    count += 1
                    self._fill(first, (y - first.y) * TILE_SIDE + x - first.x, count)

    @kernel(inline=True)
    def _fill(self, first: Coords, place: i32, part: i32) -> None:
        """Flood one part. A place is a cell's number within the tile."""
        origin, stride = self.table.cell(first), self.table.stride
        self.parts[origin + place // TILE_SIDE * stride + place % TILE_SIDE] = part
        self.unvisited.count = 0
        self.unvisited.push(place)
        while self.unvisited.count > 0:
            place = self.unvisited.pop()
            x, y = place % TILE_SIDE, place // TILE_SIDE
            cell = origin + y * stride + x
            inward: i32 = (x < TILE_SIDE - 1) + 2 * (y < TILE_SIDE - 1) + 4 * (x > 0) + 8 * (y > 0)
            sides = self.clearance.rooms[cell] & inward
            for side in range(4):
                if sides >> side & 1 and self.parts[cell + self.table.offsets[side]] == 0:
                    self.parts[cell + self.table.offsets[side]] = part
                    step = self.table.dx[side] + TILE_SIDE * self.table.dy[side]
                    self.unvisited.push(place + step)
