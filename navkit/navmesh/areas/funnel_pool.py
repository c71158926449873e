"""What the terrain search keeps: funnels that share their chains, and who holds each slot."""

import cython

from navkit.geometry.arrays import Marks, zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import cross, distance, manhattan_norm, sub
from navkit.map.records import LEFT, RIGHT
from navkit.native import INFINITY, Bool, Ints, f64, i32, kernel, reserve
from navkit.navmesh.records import (
    NO_STEP,
    Bend,
    BendArray,
    FunnelNode,
    FunnelNodeArray,
    PortalSlot,
    PortalSlotArray,
)


@kernel
class FunnelPool:
    bends: BendArray
    bend_count: i32
    items: FunnelNodeArray
    count: i32
    tolerance: f64

    def __init__(self, tolerance: f64) -> None:
        self.bends, self.items = zeroed("Bend", 1024), zeroed("FunnelNode", 1024)
        self.tolerance = tolerance

    @kernel(inline=True)
    def add(self, way: FunnelNode) -> i32:
        reserve(self.items, self.count + 1)
        self.items[self.count] = way
        self.count += 1
        return self.count - 1

    @kernel(inline=True)
    def add_bend(self, point: Vec, cost: f64, parent: i32) -> i32:
        reserve(self.bends, self.bend_count + 1)
        self.bends[self.bend_count] = Bend(point, cost, parent)
        self.bend_count += 1
        return self.bend_count - 1

    @kernel(inline=True)
    def cost_from(self, bend: i32, point: Vec, rate: f64) -> f64:
        return self.bends[bend].cost + rate * distance(self.bends[bend].point, point)

    @kernel(inline=True)
    def reach(self, bend: i32, point: Vec, rate: f64) -> i32:
        return self.add_bend(point, self.cost_from(bend, point, rate), bend)

    @kernel(inline=True)
    def blocking_bend(self, bend: i32, apex: i32, side: i32, point: Vec) -> i32:
        """The last bend of one chain that the way to `point` turns round, or else the apex."""
        while bend != apex:
            here = cython.address(self.bends[bend])
            heading = sub(here.point, self.bends[here.parent].point)
            if side * cross(heading, sub(point, here.point)) > self.tolerance * manhattan_norm(
                heading
            ):
                break
            bend = here.parent
        return bend

    @kernel(inline=True)
    def last_bend(self, way: FunnelNode, point: Vec) -> i32:
        bend = self.blocking_bend(way.left, way.apex, LEFT, point)
        return bend if bend != way.apex else self.blocking_bend(way.right, way.apex, RIGHT, point)

    @kernel(inline=True)
    def cost_to(self, way: FunnelNode, point: Vec, rate: f64) -> f64:
        return self.cost_from(self.last_bend(way, point), point, rate)


@kernel
class PortalSlots:
    """For each slot of each portal met so far, the cheapest way to it: its cost and the way."""

    firsts: Ints  # by edge
    met: Marks
    items: PortalSlotArray
    count: i32

    def __init__(self, edge_count: i32) -> None:
        self.firsts, self.met = zeroed("i32", edge_count), Marks(edge_count)
        self.items = zeroed("PortalSlot", 1024)

    @kernel(inline=True)
    def fit(self, edge_count: i32) -> None:
        reserve(self.firsts, edge_count)
        self.met.fit(edge_count)

    @kernel(inline=True)
    def first(self, edge: i32, count: i32) -> i32:
        if not self.met.has(edge):
            self.met.mark(edge)
            self.firsts[edge] = self.count
            reserve(self.items, self.count + count)
            for index in range(self.count, self.count + count):
                self.items[index] = PortalSlot(INFINITY, NO_STEP, count)
            self.count += count
        return self.firsts[edge]

    @kernel(inline=True)
    def is_held(self, edge: i32, way: i32) -> Bool:
        first = self.firsts[edge]
        for index in range(first, first + self.items[first].slot_count):
            if self.items[index].way == way:
                return True
        return False
