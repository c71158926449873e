"""Finds the cheapest path through a corridor of pieces: taut within areas, refracted between them.

The corridor is pinned where it crosses borders. The funnel pulls each leg between two pins tight,
then the pins slide along their borders toward Snell's law, and the two steps repeat until the cost
stops falling.
"""

from navkit.geometry.half_edges import face_of
from navkit.geometry.records import Strip, Vec
from navkit.geometry.refraction import refraction_point
from navkit.geometry.sweeps import strip_around
from navkit.geometry.vectors import distance, dot, sub
from navkit.map.query.widen import PivotList
from navkit.native import INFINITY, Bool, f64, i32, kernel
from navkit.navmesh.areas.pinned_corridor import PinnedCorridor
from navkit.navmesh.areas.segment_cost import SegmentCost
from navkit.scheduler.budget import Budget, Task

MAX_PULLS = 6  # how often the whole path is pulled tight
SETTLED_GAIN = 1e-4  # a pull that saves less than this share of the cost is the last
SLIDES_PER_PULL = 3  # how often each crossing slides between two pulls
MAX_RELEASES = 32  # from vertices in open ground; each release pulls a leg again
CROSSING_PRECISION = 1e-5  # as a share of the distance between the crossing's two neighbours


@kernel
class AreaStringPuller(Task):
    """The resumable task."""

    segment_cost: SegmentCost
    corridor: PinnedCorridor  # the input, which it may lead round the other side of some vertices
    bends: PivotList  # the output; a pin among them has a `side` of 0
    leg: i32  # the index of the pin that the leg in hand starts at
    pulls: i32
    releases: i32
    cost: f64  # of this pull so far
    last_cost: f64  # of the pull before
    is_settled: Bool

    def __init__(self, segment_cost: SegmentCost, corridor: PinnedCorridor) -> None:
        self.segment_cost, self.corridor, self.bends = segment_cost, corridor, PivotList()

    @kernel
    def begin(self) -> None:
        self.last_cost, self.is_settled = INFINITY, False
        self.pulls = self.releases = 0
        self._begin_pull()

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while not (self.is_settled or budget.is_spent()) and self.corridor.funnel.advance(budget):
            budget.spend(self._take_taut_leg())
        return self.is_settled

    @kernel
    def _begin_pull(self) -> None:
        self.bends.count = self.leg = 0
        self.bends.push(self.corridor.pins.items[0])
        self.corridor.begin_leg(0)
        self.cost = 0

    @kernel
    def _take_taut_leg(self) -> i32:
        """Take the funnel's result, and start the next leg or pull. Returns the work done."""
        rate = self.segment_cost.rate(self.corridor.pins.items[self.leg].cell)
        if self.releases < MAX_RELEASES and self._release_leg(rate):
            self.releases += 1
            self.corridor.begin_leg(self.leg)
            return 2
        for index in range(1, self.corridor.funnel.pivots.count):
            self.cost += rate * distance(
                self.corridor.funnel.pivots.items[index - 1].point,
                self.corridor.funnel.pivots.items[index].point,
            )
            self.bends.push(self.corridor.funnel.pivots.items[index])
        self.leg += 1
        if self.leg < self.corridor.pins.count - 1:
            self.corridor.begin_leg(self.leg)
            return 1
        self.pulls += 1
        has_stalled: Bool = self.cost >= self.last_cost * (1 - SETTLED_GAIN)
        self.last_cost = self.cost
        if self.pulls < MAX_PULLS and self.corridor.pins.count > 2 and not has_stalled:
            self._straighten()
            for _ in range(SLIDES_PER_PULL):
                self._slide_crossings()
            self._begin_pull()
        else:
            self.is_settled = True
        return 1 + self.bends.count

    @kernel
    def _release_leg(self, rate: f64) -> Bool:
        """Lead the corridor round the other side of a vertex at which the leg bends for nothing.

        The search may have passed a vertex in open ground on the wrong side.
        """
        for index in range(1, self.corridor.funnel.pivots.count - 1):
            bend = self.corridor.funnel.pivots.items[index]
            if not self.corridor.is_in_open_ground(bend):
                continue
            is_open: Bool = self.corridor.find_detour_at_bend(self.leg, bend.point)
            if is_open and self._border_after(0, rate) < 0:
                self.corridor.take_detour(self.leg + 1)
                return True
        return False

    @kernel
    def _straighten(self) -> None:
        """Try the straight line, since sliding one crossing at a time only creeps toward it."""
        if self.bends.count != self.corridor.pins.count:
            return
        cost = 0.0
        for index in range(1, self.bends.count):
            leg = distance(self._straight_pin(index - 1), self._straight_pin(index))
            cost += leg * self.segment_cost.rate(self.corridor.pins.items[index - 1].cell)
        for index in range(self.bends.count if cost <= self.cost else 0):
            self.bends.items[index].point = self._straight_pin(index)

    @kernel
    def _straight_pin(self, number: i32) -> Vec:
        if number in (0, self.corridor.pins.count - 1):
            return self.corridor.pins.items[number].point
        border, goal = self._border(number), self.corridor.pins.items[self.corridor.pins.count - 1]
        return refraction_point(border, self.corridor.pins.items[0].point, 1, goal.point, 1, 0)

    @kernel(inline=True)
    def _border(self, pin: i32) -> Strip:
        return self._strip_of(self.corridor.portals.items[self.corridor.pins.items[pin].corner - 1])

    @kernel(inline=True)
    def _strip_of(self, edge: i32) -> Strip:
        start = self.corridor.spans.start(edge)
        return strip_around(start, self.corridor.spans.end(edge), 0)

    @kernel
    def _slide_crossings(self) -> None:
        number: i32 = 0
        for index in range(1, self.bends.count - 1):
            if self.bends.items[index].side != 0:
                continue
            number += 1
            before, after = self.bends.items[index - 1].point, self.bends.items[index + 1].point
            self._slide_crossing(number, before, after)
            self.bends.items[index].point = self.corridor.pins.items[number].point

    @kernel(inline=True)
    def _slide_crossing(self, pin: i32, before: Vec, after: Vec) -> None:
        """Move a pin to its best point. From an end of its portal it goes on along the next."""
        border = self._border(pin)
        precision = CROSSING_PRECISION * distance(before, after) + self.segment_cost.mesh.tolerance
        near_rate = self.segment_cost.rate(self.corridor.pins.items[pin - 1].cell)
        far_rate = self.segment_cost.rate(self.corridor.pins.items[pin].cell)
        point = refraction_point(border, before, near_rate, after, far_rate, precision)
        self.corridor.pins.items[pin].point = point
        reached = dot(sub(point, border.origin), border.axis)
        if precision < reached < border.length - precision:
            return
        if not self.corridor.find_detour_at_pin(pin, 2 * reached > border.length):
            return
        place = self._border_after(0, near_rate)
        if place >= 0 and self._border_after(place, far_rate) < 0:
            border = self._strip_of(self.corridor.detour.items[place])
            onward = refraction_point(border, before, near_rate, after, far_rate, precision)
            if distance(onward, point) > 2 * precision:
                self.corridor.move_pin(pin, place, onward)

    @kernel(inline=True)
    def _border_after(self, first: i32, rate: f64) -> i32:
        """The first portal of the detour, from index `first`, into another rate; or -1."""
        for place in range(first, self.corridor.detour.count):
            if self.segment_cost.rate(face_of(self.corridor.detour.items[place])) != rate:
                return place
        return -1
