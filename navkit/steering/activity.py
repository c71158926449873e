"""Who takes part in a step: those awake, and the sleepers that are near any of them."""

import cython

from navkit.geometry.arrays import Marks, zeroed
from navkit.geometry.records import Vec, VecArray
from navkit.geometry.vectors import clamp
from navkit.native import INFINITY, Bool, Ints, f64, i32, i64, kernel
from navkit.steering.records import AWAKE, AWAY, NO_COURSE
from navkit.steering.roster import Roster

TILE_IN_RADII = 12.0  # of the largest agent: beyond what anybody can see
TILES_A_SIDE: i64 = 256  # after which they wrap round


@kernel
class Activity:
    roster: Roster
    slots: Ints  # of those taking part, in order
    positions: VecArray
    count: i32
    resting_count: i32
    quirks: i32  # that any of them has
    fastest: f64
    smallest: f64
    largest: f64
    total_radius: f64
    tile_size: f64
    stirred: Marks  # tiles with somebody awake in them
    near: Marks  # those, and the tiles round them

    def __init__(self, roster: Roster, capacity: i32) -> None:
        self.roster = roster
        self.slots, self.positions = zeroed("i32", capacity), zeroed("Vec", capacity)
        self.stirred = Marks(TILES_A_SIDE * TILES_A_SIDE)
        self.near = Marks(TILES_A_SIDE * TILES_A_SIDE)

    @kernel(inline=True)
    def tile_at(self, point: Vec) -> i32:
        # The offset keeps negative coordinates from rounding toward zero.
        column = cython.cast(i64, clamp(point.x / self.tile_size, -1e15, 1e15) + 2e15)
        row = cython.cast(i64, clamp(point.y / self.tile_size, -1e15, 1e15) + 2e15)
        return self._tile(column, row)

    @kernel(inline=True)
    def _tile(self, column: i64, row: i64) -> i32:
        return (row & (TILES_A_SIDE - 1)) * TILES_A_SIDE + (column & (TILES_A_SIDE - 1))

    @kernel
    def muster(self) -> None:
        awake: i32 = 0
        asleep: i32 = 0
        for slot in range(self.roster.slot_count):
            awake += self.roster.tiles[slot] == AWAKE
            asleep += self.roster.tiles[slot] >= 0
        self.count = 0
        if awake == 0:
            return
        if self.tile_size != TILE_IN_RADII * self.roster.largest_ever:
            self._resize_tiles()
        is_sifted: Bool = asleep > awake  # a few sleepers cost less than finding out which matter
        if is_sifted:
            self._mark_tiles()
        self._list(is_sifted)

    @kernel
    def _resize_tiles(self) -> None:
        self.tile_size = TILE_IN_RADII * self.roster.largest_ever
        for slot in range(self.roster.slot_count):
            if self.roster.tiles[slot] >= 0:
                self.roster.tiles[slot] = self.tile_at(self.roster.walkers[slot].position)

    @kernel
    def _mark_tiles(self) -> None:
        self.stirred.clear()
        self.near.clear()
        for slot in range(self.roster.slot_count):
            if self.roster.tiles[slot] != AWAKE:
                continue
            tile = self.tile_at(self.roster.walkers[slot].position)
            if not self.stirred.has(tile):
                self.stirred.mark(tile)
                for row in range(tile // TILES_A_SIDE - 1, tile // TILES_A_SIDE + 2):
                    for column in range(tile - 1, tile + 2):
                        self.near.mark(self._tile(column, row))

    @kernel
    def _list(self, is_sifted: Bool) -> None:
        count: i32 = 0
        resting_count: i32 = 0
        quirks: i32 = 0
        fastest = largest = total_radius = 0.0
        smallest = INFINITY
        for slot in range(self.roster.slot_count):
            tile = self.roster.tiles[slot]
            if tile == AWAY or (is_sifted and tile != AWAKE and not self.near.has(tile)):
                continue
            walker = cython.address(self.roster.walkers[slot])
            self.slots[count], self.positions[count] = slot, walker.position
            count += 1
            resting_count += walker.course == NO_COURSE
            quirks |= walker.quirks
            fastest = max(fastest, walker.max_speed)
            smallest, largest = min(smallest, walker.radius), max(largest, walker.radius)
            total_radius += walker.radius
        self.count, self.resting_count, self.quirks = count, resting_count, quirks
        self.fastest, self.total_radius = fastest, total_radius
        self.smallest, self.largest = smallest, largest
