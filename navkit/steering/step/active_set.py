"""Picks the agents that take part in a step: those awake, and the sleeping ones near them.

An agent that stands still in nobody's way falls asleep, and is filed under a coarse tile. A step
leaves out the sleepers that have nobody awake in their own tile or the eight round it.
"""

import cython

from navkit.geometry.arrays import Marks, zeroed
from navkit.geometry.records import Vec, VecArray
from navkit.geometry.vectors import clamp
from navkit.native import INFINITY, Bool, Ints, f64, i32, i64, kernel
from navkit.steering.pool import AgentPool
from navkit.steering.records import ABSENT, AWAKE, FLIES, is_walking

TILE_IN_RADII = 12.0  # of the largest agent: further than any neighbour search reaches
TILES_PER_SIDE: i64 = 256  # a power of two, after which the tiles wrap round


@kernel
class ActiveSet:
    """The agents of one step, and the totals over them that size its searches."""

    pool: AgentPool
    slots: Ints  # of the agents that take part, with the fliers last
    positions: VecArray  # of the same agents
    count: i32
    ground_count: i32  # how many of them do not fly
    resting_count: i32  # how many do not walk
    flags: i32  # the flags that any of them has
    fastest: f64  # the highest top speed
    smallest: f64  # the smallest radius
    largest: f64  # the largest radius
    total_radius: f64  # the sum of the radii
    is_filtered: Bool  # sleepers that are far from anybody awake were left out
    tile_size: f64  # in map units
    least_tile_size: f64  # cars look further than their size would say
    awake_tiles: Marks  # the tiles with somebody awake in them
    near: Marks  # those tiles, and the ones round them

    def __init__(self, pool: AgentPool, capacity: i32) -> None:
        self.pool = pool
        self.slots, self.positions = zeroed("i32", capacity), zeroed("Vec", capacity)
        self.awake_tiles = Marks(TILES_PER_SIDE * TILES_PER_SIDE)
        self.near = Marks(TILES_PER_SIDE * TILES_PER_SIDE)

    @kernel(inline=True)
    def tile_at(self, point: Vec) -> i32:
        # The offset keeps negative coordinates from rounding toward zero.
        column = cython.cast(i64, clamp(point.x / self.tile_size, -1e15, 1e15) + 2e15)
        row = cython.cast(i64, clamp(point.y / self.tile_size, -1e15, 1e15) + 2e15)
        return self._tile(column, row)

    @kernel(inline=True)
    def _tile(self, column: i64, row: i64) -> i32:
        return (row & (TILES_PER_SIDE - 1)) * TILES_PER_SIDE + (column & (TILES_PER_SIDE - 1))

    @kernel
    def collect(self) -> None:
        """List the agents for this step. The list is empty if nobody is awake."""
        awake: i32 = 0
        asleep: i32 = 0
        for slot in range(self.pool.slot_count):
            awake += self.pool.sleep_tiles[slot] == AWAKE
            asleep += self.pool.sleep_tiles[slot] >= 0
        self.count = 0
        if awake == 0:
            return
        tile_size = max(TILE_IN_RADII * self.pool.max_radius_ever, self.least_tile_size)
        if self.tile_size != tile_size:
            self._resize_tiles(tile_size)
        self.is_filtered = asleep > awake  # a few sleepers cost less than finding out which matter
        if self.is_filtered:
            self._mark_tiles()
        self.resting_count = self.flags = 0
        self.fastest = self.largest = self.total_radius = 0
        self.smallest = INFINITY
        self._list(0)
        self.ground_count = self.count
        if self.flags & FLIES:
            self._list(FLIES)

    @kernel(inline=True)
    def has_all_round(self, slot: i32) -> Bool:
        """Whether everybody that a sleeping agent could be pushed against takes part too."""
        return not self.is_filtered or self.awake_tiles.has(self.pool.sleep_tiles[slot])

    @kernel
    def _resize_tiles(self, tile_size: f64) -> None:
        self.tile_size = tile_size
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
                for row in range(tile // TILES_PER_SIDE - 1, tile // TILES_PER_SIDE + 2):
                    for column in range(tile - 1, tile + 2):
                        self.near.mark(self._tile(column, row))

    @kernel
    def _list(self, flies: i32) -> None:
        """Add those on the ground if `flies` is 0, or those in the air if it is FLIES."""
        count, resting_count, flags = self.count, self.resting_count, self.flags
        fastest, total_radius = self.fastest, self.total_radius
        smallest, largest, is_filtered = self.smallest, self.largest, self.is_filtered
        for slot in range(self.pool.slot_count):
            tile = self.pool.sleep_tiles[slot]
            if tile == ABSENT or (is_filtered and tile != AWAKE and not self.near.has(tile)):
                continue
            agent = cython.address(self.pool.agents[slot])
            flags |= agent.flags
            if agent.flags & FLIES != flies:
                continue
            self.slots[count], self.positions[count] = slot, agent.position
            count += 1
            resting_count += not is_walking(agent)
            fastest = max(fastest, agent.max_speed)
            smallest, largest = min(smallest, agent.radius), max(largest, agent.radius)
            total_radius += agent.radius
        self.count, self.resting_count, self.flags = count, resting_count, flags
        self.fastest, self.total_radius = fastest, total_radius
        self.smallest, self.largest = smallest, largest
