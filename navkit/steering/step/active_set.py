"""Who takes part in a step: those awake, and the sleepers that are near any of them."""

import cython

from navkit.geometry.arrays import Marks, zeroed
from navkit.geometry.records import Vec, VecArray
from navkit.geometry.vectors import clamp
from navkit.native import INFINITY, Bool, Ints, f64, i32, i64, kernel
from navkit.steering.pool import AgentPool
from navkit.steering.records import ABSENT, AWAKE, NO_COURSE

TILE_IN_RADII = 12.0  # of the largest agent: beyond what anybody can see
TILES_A_SIDE: i64 = 256  # after which they wrap round


@kernel
class ActiveSet:
    pool: AgentPool
    slots: Ints  # of those taking part, in order
    positions: VecArray
    count: i32
    resting_count: i32
    flags: i32  # that any of them has
    fastest: f64
    smallest: f64
    largest: f64
    total_radius: f64
    tile_size: f64
    awake_tiles: Marks  # tiles with somebody awake in them
    near: Marks  # those, and the tiles round them

    def __init__(self, pool: AgentPool, capacity: i32) -> None:
        self.pool = pool
        self.slots, self.positions = zeroed("i32", capacity), zeroed("Vec", capacity)
        self.awake_tiles = Marks(TILES_A_SIDE * TILES_A_SIDE)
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
    def collect(self) -> None:
        awake: i32 = 0
        asleep: i32 = 0
        for slot in range(self.pool.slot_count):
            awake += self.pool.sleep_tiles[slot] == AWAKE
            asleep += self.pool.sleep_tiles[slot] >= 0
        self.count = 0
        if awake == 0:
            return
        if self.tile_size != TILE_IN_RADII * self.pool.max_radius_ever:
            self._resize_tiles()
        is_filtered: Bool = asleep > awake  # a few sleepers cost less than finding out which matter
        if is_filtered:
            self._mark_tiles()
        self._list(is_filtered)

    @kernel
    def _resize_tiles(self) -> None:
        self.tile_size = TILE_IN_RADII * self.pool.max_radius_ever
        for slot in range(self.pool.slot_count):
            if self.pool.sleep_tiles[slot] >= 0:
                self.pool.sleep_tiles[slot] = self.tile_at(self.pool.agents[slot].position)

    @kernel
    def _mark_tiles(self) -> None:
        self.awake_tiles.clear()
        self.near.clear()
        for slot in range(self.pool.slot_count):
            if self.pool.sleep_tiles[slot] != AWAKE:
                continue
            tile = self.tile_at(self.pool.agents[slot].position)
            if not self.awake_tiles.has(tile):
                self.awake_tiles.mark(tile)
                for row in range(tile // TILES_A_SIDE - 1, tile // TILES_A_SIDE + 2):
                    for column in range(tile - 1, tile + 2):
                        self.near.mark(self._tile(column, row))

    @kernel
    def _list(self, is_filtered: Bool) -> None:
        count: i32 = 0
        resting_count: i32 = 0
        flags: i32 = 0
        fastest = largest = total_radius = 0.0
        smallest = INFINITY
        for slot in range(self.pool.slot_count):
            tile = self.pool.sleep_tiles[slot]
            if tile == ABSENT or (is_filtered and tile != AWAKE and not self.near.has(tile)):
                continue
            agent = cython.address(self.pool.agents[slot])
            self.slots[count], self.positions[count] = slot, agent.position
            count += 1
            resting_count += agent.course == NO_COURSE
            flags |= agent.flags
            fastest = max(fastest, agent.max_speed)
            smallest, largest = min(smallest, agent.radius), max(largest, agent.radius)
            total_radius += agent.radius
        self.count, self.resting_count, self.flags = count, resting_count, flags
        self.fastest, self.total_radius = fastest, total_radius
        self.smallest, self.largest = smallest, largest
