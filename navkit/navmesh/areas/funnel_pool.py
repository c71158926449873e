"""The storage of an `AreaAStar`: its funnels, and which of them holds each slot of each portal."""

import cython

from navkit.geometry.arrays import Marks, zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, orient
from navkit.map.records import LEFT, RIGHT
from navkit.native import INFINITY, Bool, Ints, f64, i32, kernel, reserve
from navkit.navmesh.areas.records import NO_ESTIMATE, FunnelEnd, PathBend, PathBendArray
from navkit.navmesh.records import (
    NO_STEP,
    FunnelNode,
    FunnelNodeArray,
    PortalSlot,
    PortalSlotArray,
)


@kernel(inline=True)
def funnel_between(left: FunnelEnd, right: FunnelEnd, edge: i32, previous: i32) -> FunnelNode:
    """Its apex is the last bend that both paths share. A bend's parent has a lower index."""
    apex = max(min(left.on_left, right.on_left), min(left.on_right, right.on_right))
    return FunnelNode(apex, left.bend, right.bend, edge, previous)


@kernel
class FunnelPool:
    """All the funnels of one search. Their chains share one tree of bends, so none is copied."""

    bends: PathBendArray
    bend_count: i32
    items: FunnelNodeArray  # the nodes, which the open list refers to by index
    count: i32

    def __init__(self) -> None:
        self.bends, self.items = zeroed("PathBend", 1024), zeroed("FunnelNode", 1024)

    @kernel(inline=True)
    def add(self, funnel: FunnelNode) -> i32:
        reserve(self.items, self.count + 1)
        self.items[self.count] = funnel
        self.count += 1
        return self.count - 1

    @kernel(inline=True)
    def add_bend(self, point: Vec, cost: f64, parent: i32) -> i32:
        reserve(self.bends, self.bend_count + 1)
        self.bends[self.bend_count] = PathBend(point, cost, parent, NO_ESTIMATE)
        self.bend_count += 1
        return self.bend_count - 1

    @kernel(inline=True)
    def cost_from(self, bend: i32, point: Vec, rate: f64) -> f64:
        return self.bends[bend].cost + rate * distance(self.bends[bend].point, point)

    @kernel(inline=True)
    def reach(self, bend: i32, point: Vec, rate: f64) -> i32:
        """Add a bend at the point, in a straight line from another, and return its index."""
        return self.add_bend(point, self.cost_from(bend, point, rate), bend)

    @kernel(inline=True)
    def _blocking_bend(self, bend: i32, apex: i32, side: i32, point: Vec) -> i32:
        """The last bend of one chain that the path to `point` turns round, or else the apex."""
        while bend != apex:
            here = cython.address(self.bends[bend])
            if side * orient(self.bends[here.parent].point, here.point, point) > 0:
                break
            bend = here.parent
        return bend

    @kernel(inline=True)
    def _sight(self, funnel: FunnelNode, point: Vec) -> FunnelEnd:
        """The bend from which the funnel's path to the point runs straight."""
        bend = self._blocking_bend(funnel.left, funnel.apex, LEFT, point)
        if bend != funnel.apex:
            return FunnelEnd(bend, bend, funnel.apex)
        bend = self._blocking_bend(funnel.right, funnel.apex, RIGHT, point)
        return FunnelEnd(bend, funnel.apex, bend)

    @kernel(inline=True)
    def last_bend(self, funnel: FunnelNode, point: Vec) -> i32:
        return self._sight(funnel, point).bend

    @kernel(inline=True)
    def extend(self, funnel: FunnelNode, point: Vec, rate: f64) -> FunnelEnd:
        """Add a bend at a point beyond the funnel's portal."""
        end = self._sight(funnel, point)
        end.bend = self.reach(end.bend, point, rate)
        return end

    @kernel(inline=True)
    def cost_to(self, funnel: FunnelNode, point: Vec, rate: f64) -> f64:
        return self.cost_from(self.last_bend(funnel, point), point, rate)


@kernel
class PortalSlots:
    """The slots of the portals that a search has met. They are made when first asked for."""

    firsts: Ints  # by edge: the index of its first slot
    met: Marks  # by edge: whether it has slots in this search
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
        """The index of the portal's first slot. A portal that is new gets `count` slots."""
        if not self.met.has(edge):
            self.met.mark(edge)
            self.firsts[edge] = self.count
            reserve(self.items, self.count + count)
            for index in range(self.count, self.count + count):
                self.items[index] = PortalSlot(INFINITY, NO_STEP, count)
            self.count += count
        return self.firsts[edge]

    @kernel(inline=True)
    def first_shared(self, edge: i32, twin: i32, count: i32) -> i32:
        """Like `first`, for slots that the portal's two sides share."""
        first = self.first(min(edge, twin), count)
        self.firsts[edge] = first
        return first

    @kernel(inline=True)
    def is_held(self, edge: i32, funnel: i32) -> Bool:
        """Whether the funnel still holds any slot of the portal."""
        first = self.firsts[edge]
        for index in range(first, first + self.items[first].slot_count):
            if self.items[index].funnel == funnel:
                return True
        return False
