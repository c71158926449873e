"""Chooses among many links on a grid: A* from cell to cell, with each link as one more move.

Where all cells cost the same, a cell takes only the moves that JPS would (canonical A*, Sturtevant
and Rabin, 2016). Cells whose keys are near the least skip the heap, and may be reached again.
"""

import numpy as np

from navkit.geometry.records import Extent
from navkit.grid.algorithms import BY_THETA
from navkit.grid.cells import ROOT_TWO, CellTable
from navkit.grid.clearance import POCKET, Clearance
from navkit.grid.records import FIRST_DIAGONAL, NO_DIRECTION, Coords
from navkit.grid.search.node_pool import ARRIVAL_BITS, IS_CLOSED, GridNodePool
from navkit.grid.search.router import GridRouter
from navkit.map.query.link_access import LinkAccess
from navkit.map.query.link_estimate import LinkEstimate
from navkit.map.query.link_scout import LinkArrivals, LinkScout
from navkit.map.records import NO_WAY, NOWHERE, Location, SearchOptions
from navkit.native import Bool, Bytes, f64, i32, kernel
from navkit.search.dstar_lite import IMPROVEMENT_FACTOR

FEW_WAYS_ON_A_GRID = 48
LINK_BIN_SIDE = 8  # in cells: links are looked up for squares of this side
LOWEST_MOVES = np.array([(moves & -moves).bit_length() + 7 & 7 for moves in range(256)], np.uint8)
KEY_SLACK = 2.0  # in steps
SLACK_IN_CELLS = 3.0  # walks run between centres, and a link's ends need not be at any


@kernel
class GridLinkScout(LinkScout):
    """Its costs are in map units. In place of a parent, a node has the last way taken."""

    router: GridRouter
    table: CellTable
    clearance: Clearance
    node_pool: GridNodePool
    arrivals: LinkArrivals  # each one's origin is the way before it
    goal_cell: i32
    options: SearchOptions
    diagonal: f64  # the length of a diagonal step, in cells
    bins_across: i32
    is_canonical: Bool
    key_slack: f64  # in units of cost
    lowest_moves: Bytes  # by set of moves

    def __init__(self, router: GridRouter, access: LinkAccess, estimate: LinkEstimate) -> None:
        LinkScout.__init__(self, access, estimate)
        self.router, self.table, self.node_pool = router, router.table, router.jps.node_pool
        self.arrivals, self.walk_slack = LinkArrivals(), SLACK_IN_CELLS * self.table.size
        self.clearance = router.wide_router.search.clearance
        self.lowest_moves = LOWEST_MOVES
        self.bins_across = self.table.stride // LINK_BIN_SIDE + 1

    @kernel
    def few_ways(self) -> i32:
        return FEW_WAYS_ON_A_GRID

    @kernel
    def walks_straight(self, options: SearchOptions) -> Bool:
        is_wide = self.table.is_wide(options.radius)
        return is_wide or options.smooth != 0 or options.algorithm == BY_THETA

    @kernel
    def is_exact(self, options: SearchOptions) -> Bool:
        return not self.walks_straight(options)

    @kernel
    def begin(self, start: Location, goal: Location, options: SearchOptions, limit: f64) -> None:
        LinkScout.begin(self, start, goal, options, limit)
        self.goal_cell, self.options = goal.cell, options
        self.diagonal = ROOT_TWO if self.table.is_wide(options.radius) else self.table.diagonal_cost
        self.best = limit if self.is_exact(options) else self.best
        grazes: Bool = self.table.cuts_corners and options.radius > 0
        self.is_canonical = (
            self.router.costs.is_uniform
            and self.table.diagonal_cost == ROOT_TWO
            and not (grazes or self.table.is_wide(options.radius))
        )
        self.key_slack = (
            KEY_SLACK * self.table.size * self.router.costs.min_cost * self.is_canonical
        )
        self.node_pool.clear()
        self.arrivals.clear(self.access.table.count)
        self.access.expect_bins(self.bins_across * (self.table.height // LINK_BIN_SIDE + 1))
        self._land(start.cell, 0, NO_WAY)

    @kernel
    def expand(self, node: i32) -> i32:
        if self.node_pool.is_closed(node):
            return 1
        self.node_pool.nodes[node].mark |= IS_CLOSED
        cost, last_way = self.node_pool.nodes[node].cost, self.node_pool.nodes[node].parent
        moves, coords = self._moves(node), self.table.coords(node)
        while moves != 0:
            move = self.lowest_moves[moves]
            moves &= moves - 1
            beside = Coords(coords.x + self.table.dx[move], coords.y + self.table.dy[move])
            cell = node + self.table.offsets[move]
            step = self.table.size * (1 if move < FIRST_DIAGONAL else self.diagonal)
            self._offer(cell, beside, cost + step * self.router.costs.of(cell), last_way, move)
        return 1 + self._take_links(node, coords, cost, last_way) // 4

    @kernel(inline=True)
    def _moves(self, cell: i32) -> i32:
        if self.is_canonical:
            arrival = self.node_pool.nodes[cell].mark & ARRIVAL_BITS
            return self.table.successor_table[arrival << 8 | self.table.neighbors(cell)]
        if not self.table.is_wide(self.options.radius):
            return self.table.body_moves(cell, self.options.radius)
        self.clearance.set_radius(self.options.radius)
        self.clearance.load(self.table.tile_of(self.table.coords(cell)))
        room: i32 = self.clearance.rooms[cell]  # a diagonal is open if the corner on its way is
        return 0 if room == POCKET else room

    @kernel(inline=True)
    def _take_links(self, cell: i32, coords: Coords, cost: f64, last_way: i32) -> i32:
        """Cross the links that begin in a cell. Returns how many it has looked at."""
        ways = self.access.bins[self._filled_bin(coords)]
        for index in range(ways.first, ways.stop):
            way = self.access.binned.items[index]
            if self.access.entrance(way).cell == cell:
                self.arrivals.set(way, cost, last_way)
                price = self.access.price(way) + self.access.wall_query.tolerance
                self._land(self.access.landing(way).cell, cost + price, way)
        return ways.stop - ways.first

    @kernel(inline=True)
    def _filled_bin(self, coords: Coords) -> i32:
        x, y = coords.x // LINK_BIN_SIDE, coords.y // LINK_BIN_SIDE
        number = y * self.bins_across + x
        if not self.access.has_bin(number):
            low = self.table.to_world(x * LINK_BIN_SIDE, y * LINK_BIN_SIDE)
            high = self.table.to_world((x + 1) * LINK_BIN_SIDE, (y + 1) * LINK_BIN_SIDE)
            self.access.find_near(Extent(low, high))
            self.access.fill_bin(number, NOWHERE)
        return number

    @kernel
    def _land(self, cell: i32, cost: f64, last_way: i32) -> None:
        self._offer(cell, self.table.coords(cell), cost, last_way, NO_DIRECTION)

    @kernel(inline=True)
    def _offer(self, cell: i32, coords: Coords, cost: f64, last_way: i32, arrival: i32) -> None:
        if cost >= self.node_pool.cost(cell) * IMPROVEMENT_FACTOR or cost >= self.best:
            return
        self.node_pool.open(cell, cost, last_way, arrival)
        if cell == self.goal_cell:
            self._reach_goal(cost, last_way)
            return
        left = self.estimate.at(self.table.center(coords))
        left = max(left - self.walk_slack * self.estimate.rate, 0.0)
        key = cost + self.options.weight * left
        if cost + left >= self.best:
            return
        if key <= self.level + self.key_slack:
            self.ties.push(cell)
        else:
            self.frontier.push(key, cell)

    @kernel
    def _reach_goal(self, cost: f64, way: i32) -> None:
        self.best, self.ways.count = cost, 0
        while way != NO_WAY:
            self.ways.push(way)
            way = self.arrivals.arrivals[way].origin
