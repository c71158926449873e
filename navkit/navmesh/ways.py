"""What the terrain search keeps: funnels that share their chains, and who holds each slot."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import Marks, doubled, enlarged, zeroed
    from navkit.geometry.records import Vec
    from navkit.geometry.vectors import cross, distance, rough_norm, sub
    from navkit.native import INFINITY, Bool, Ints, f64, i32
    from navkit.navmesh.records import NO_STEP, Bend, BendArray, Slot, SlotArray, Way, WayArray
    from navkit.space.records import LEFT, RIGHT


@cython.final
@cython.cclass
class Ways:
    bends: BendArray
    bend_count: i32
    items: WayArray
    count: i32
    tolerance: f64

    def __init__(self, tolerance: f64) -> None:
        self.bends, self.items = zeroed("Bend", 1024), zeroed("Way", 1024)
        self.tolerance = tolerance

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def add(self, way: Way) -> i32:
        if self.count == self.items.shape[0]:
            self._grow_ways()
        self.items[self.count] = way
        self.count += 1
        return self.count - 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def add_bend(self, point: Vec, cost: f64, parent: i32) -> i32:
        if self.bend_count == self.bends.shape[0]:
            self._grow_bends()
        self.bends[self.bend_count] = Bend(point, cost, parent)
        self.bend_count += 1
        return self.bend_count - 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def cost_from(self, bend: i32, point: Vec, rate: f64) -> f64:
        return self.bends[bend].cost + rate * distance(self.bends[bend].point, point)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def reach(self, bend: i32, point: Vec, rate: f64) -> i32:
        return self.add_bend(point, self.cost_from(bend, point, rate), bend)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def hider(self, bend: i32, apex: i32, side: i32, point: Vec) -> i32:
        """The last bend of one chain that the way to `point` turns round, or else the apex."""
        while bend != apex:
            here = cython.address(self.bends[bend])
            heading = sub(here.point, self.bends[here.parent].point)
            if side * cross(heading, sub(point, here.point)) > self.tolerance * rough_norm(heading):
                break
            bend = here.parent
        return bend

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def last_bend(self, way: Way, point: Vec) -> i32:
        bend = self.hider(way.left, way.apex, LEFT, point)
        return bend if bend != way.apex else self.hider(way.right, way.apex, RIGHT, point)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def cost_to(self, way: Way, point: Vec, rate: f64) -> f64:
        return self.cost_from(self.last_bend(way, point), point, rate)

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def _grow_ways(self) -> cython.void:
        self.items = doubled(self.items.base)

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def _grow_bends(self) -> cython.void:
        self.bends = doubled(self.bends.base)


@cython.final
@cython.cclass
class Slots:
    """For each slot of each portal met so far, the cheapest way to it: its cost and the way."""

    firsts: Ints  # by edge
    met: Marks
    items: SlotArray
    count: i32

    def __init__(self, edge_count: i32) -> None:
        self.firsts, self.met = zeroed("i32", edge_count), Marks(edge_count)
        self.items = zeroed("Slot", 1024)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def fit(self, edge_count: i32) -> cython.void:
        if edge_count > self.firsts.shape[0]:
            self._take_more_edges(edge_count)

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def _take_more_edges(self, edge_count: i32) -> cython.void:
        self.firsts = enlarged(self.firsts.base, edge_count)
        self.met.fit(self.firsts.shape[0])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def first(self, edge: i32, count: i32) -> i32:
        if not self.met.has(edge):
            self.met.mark(edge)
            self.firsts[edge] = self.count
            if self.count + count > self.items.shape[0]:
                self._grow()
            for index in range(self.count, self.count + count):
                self.items[index] = Slot(INFINITY, NO_STEP, count)
            self.count += count
        return self.firsts[edge]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def is_held(self, edge: i32, way: i32) -> Bool:
        first = self.firsts[edge]
        for index in range(first, first + self.items[first].siblings):
            if self.items[index].way == way:
                return True
        return False

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def _grow(self) -> cython.void:
        self.items = doubled(self.items.base)
