"""Finds a free place on the ring round a target, and a way to it that passes those already there.

The ring is all the points at one distance from the target. The search walks along it in both
directions, and slides along any wall that it meets. So it needs no knowledge of the map or of the
target's shape, and a place that it finds can be walked to.

An agent gets to its place by the lane, which runs just outside the bodies on the ring.
"""

import cython

from navkit.geometry.arrays import VecList, zeroed
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import (
    along,
    clamp,
    cross,
    distance,
    dot,
    left_of,
    norm,
    same,
    scale,
    segment_distance_squared,
    sub,
    unit,
)
from navkit.map.query.path import Path
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import LEFT, NOWHERE, RIGHT, Location
from navkit.native import INFINITY, Bool, f64, fabs, i32, kernel, sqrt
from navkit.steering.follow.follower import PathFollower
from navkit.steering.follow.occupancy import ELBOW_ROOM, Occupancy
from navkit.steering.follow.side_paths import path_through, reverse_points
from navkit.steering.pool import AgentPool
from navkit.steering.records import ARRIVED, HAS_STATION, NOBODY, LocationArray

# Lengths are in radii of the agent.
RING_ERROR = 0.02  # a new place may be this far off the ring
RING_SLACK = 0.25  # and it is kept until the target has moved this far
RING_STRIDE = 1.0
MIN_STRIDE = 0.01
PLACE_SPACING = 1.015  # between neighbours, as a multiple of the least that is free
LANE_OFFSET = 2.2  # from the ring
MIN_LANE_OFFSET = 1.8  # where walls leave less, nobody can pass
SHORT_WAY = 2.5  # to a place this near, an agent does not go by the lane
SNAP_RANGE = 8.0  # this near to a neighbour, a place leaves room between for whole bodies
WORK_PER_SLIDE = 400  # this and the next are in the units of `Occupancy.work`
WORK_PER_GAP = 40
MAX_STRIDES = 256  # in each direction
MAX_MISSES = 16  # strides in a row that walls keep off the ring


@kernel
class Target:
    """What a ring goes round. This base class is a point, which serves for an agent."""

    center: Position  # this and the next are a disc that holds all of it
    size: f64
    touching: f64  # the least distance from it at which the agent may stand
    reach: f64  # the greatest
    path_end: f64  # how far from it a path to it ends

    @kernel
    def nearest(self, point: Vec) -> Vec:
        return self.center.point

    @kernel
    def gap(self, point: Vec) -> f64:
        return distance(point, self.center.point)

    @kernel
    def outward(self, point: Vec) -> Vec:
        return unit(sub(point, self.center.point))

    @kernel
    def is_in_way(self, start: Vec, end: Vec, radius: f64) -> Bool:
        """Whether a body on this line would run into it, if no wall says so."""
        least = self.touching - RING_SLACK * radius
        return segment_distance_squared(start, end, self.center.point) < least * least

    @kernel
    def is_seen_from(self, location: Location, wall_query: WallQuery) -> Bool:
        is_clear: Bool = wall_query.cast(location, self.center.point, 0).fraction == 1
        return is_clear and wall_query.gathered_floor(self.center)


@kernel
class RingSearch:
    """Call `begin`, and then `find`. The results describe the latest place found."""

    pool: AgentPool
    follower: PathFollower
    taken: Occupancy
    target: Target
    slot: i32  # of the agent
    radius: f64
    ring: f64  # its distance from the target
    entry: Location  # where the agent would first reach the ring
    trail: LocationArray  # along the ring, from the entry to the place
    count: i32  # the length of the trail
    wanted: Vec  # the one place that will do, if `is_particular`
    is_particular: Bool
    mover: i32  # the slot of whoever is to go to the place
    points: VecList  # scratch for `way`

    def __init__(self, follower: PathFollower) -> None:
        self.pool, self.follower = follower.pool, follower
        self.taken, self.points = Occupancy(self.pool, True), VecList()
        self.trail = zeroed("Location", MAX_STRIDES + 1)

    @kernel(gil=True)
    def begin(self, slot: i32, target: Target) -> Bool:
        """Returns false unless the agent can walk straight to the ring, and sees the target there.

        For an agent that is within reach already, the ring is the one that it stands on.
        """
        self.slot, self.target, self.radius = slot, target, self.pool.agents[slot].radius
        start = self.follower.location(slot)
        if start.cell == NOWHERE:
            return False
        gap = target.gap(start.point)
        self.ring, self.entry = clamp(gap, target.touching, target.reach), start
        if gap != self.ring:
            self.entry = self._slide_to(start, self._onto_ring(start.point))
        self.ring = max(self.ring, min(self.radius, target.reach))  # it may stand on the target
        is_near: Bool = target.gap(self.entry.point) < target.reach + LANE_OFFSET * self.radius
        return is_near and self._sees_target(self.entry)

    @kernel
    def find(self) -> Bool:
        """Find the free place nearest to the entry. Returns false if there is none."""
        self.is_particular = False
        is_found = self._search()
        if is_found and self.count == 1:
            self._close_up()
        return is_found

    @kernel
    def find_way_to(self, place: Vec) -> Bool:
        """Like `find`, for one place, whoever has it now."""
        self.is_particular, self.wanted = True, place
        if not self._search():
            return False
        self.trail[self.count - 1] = self.follower.slide(self.place(), place, self.radius)
        return distance(self.place().point, place) < RING_ERROR * self.radius

    @kernel
    def _search(self) -> Bool:
        self._gather_taken()
        self.mover, self.trail[0], self.count = self.slot, self.entry, 1
        if self._is_free(self.entry):
            return True
        left = self._walk_round(LEFT, INFINITY)
        right = self._walk_round(RIGHT, left)
        if right == INFINITY and left < INFINITY:
            self._walk_round(LEFT, INFINITY)
        return min(left, right) < INFINITY

    @kernel
    def is_on_taken_place(self, slot: i32) -> Bool:
        self.taken.gather(slot, self.pool.agents[slot].position, 0)
        return self.taken.first_overlapped(self.pool.place_of(slot)) != NOBODY

    @kernel(inline=True)
    def place(self) -> Location:
        return self.trail[self.count - 1]

    @kernel
    def _gather_taken(self) -> None:
        """Keep only the bodies that are on the ring or in its lane."""
        width = (LANE_OFFSET + 1) * self.radius
        if self.target.size + self.ring < MAX_STRIDES * self.radius:
            self.taken.gather(
                self.slot, self.target.center.point, self.target.size + self.ring + width
            )
        else:
            self.taken.gather(self.slot, self.entry.point, MAX_STRIDES * self.radius)
        self.taken.work += WORK_PER_GAP * self.taken.near.count
        kept: i32 = 0
        for index in range(self.taken.near.count):
            other = self.taken.near.items[index]
            beyond = self.target.gap(self.taken.points[other]) - self.ring
            self.taken.near.items[kept] = other
            kept += -self.taken.touching(other) < beyond < width + self.taken.touching(other)
        self.taken.near.count = kept

    @kernel
    def _onto_ring(self, point: Vec) -> Vec:
        """It takes two moves to get out of a concave corner."""
        for _ in range(2):
            point = along(self.target.nearest(point), self.target.outward(point), self.ring)
        return point

    @kernel(inline=True)
    def _is_in_reach(self, point: Vec) -> Bool:
        gap, slack = self.target.gap(point), RING_ERROR * self.radius
        return self.target.touching - slack <= gap <= self.target.reach + slack

    @kernel
    def _slide_to(self, start: Location, wanted: Vec) -> Location:
        """A slide round a corner of the target ends off the ring, so it takes a second one."""
        self.taken.work += WORK_PER_SLIDE
        end = self.follower.slide(start, wanted, self.radius)
        if same(end.point, wanted):
            return end
        return self.follower.slide(end, self._onto_ring(end.point), self.radius)

    @kernel(inline=True)
    def _sees_target(self, location: Location) -> Bool:
        return self.target.is_seen_from(location, self.follower.wall_query)

    @kernel(inline=True)
    def _owner_at(self, location: Location) -> i32:
        return self.taken.first_overlapped(self.follower.wall_query.place_of(location))

    @kernel
    def _is_free(self, location: Location) -> Bool:
        if self.is_particular:
            return distance(location.point, self.wanted) < RING_STRIDE * self.radius
        is_clear: Bool = self._is_in_reach(location.point) and self._owner_at(location) == NOBODY
        return is_clear and self._sees_target(location)

    @kernel
    def _close_up(self) -> None:
        """Shift a free entry toward its nearest neighbour, so that no room is wasted between."""
        agent, least = cython.address(self.pool.agents[self.slot]), SNAP_RANGE * self.radius
        if agent.state == ARRIVED and same(agent.position, self.entry.point):
            return
        wanted = self.entry.point
        for index in range(self.taken.near.count):
            other = self.taken.near.items[index]
            offset = sub(self.taken.points[other], self.entry.point)
            between = norm(offset) - PLACE_SPACING * self.taken.touching(other)
            if 0 < between < least and self._is_on_same_ring(other):
                least, waste = between, between % (2 * PLACE_SPACING * ELBOW_ROOM * self.radius)
                wanted = self._onto_ring(along(self.entry.point, unit(offset), waste))
        shifted = self._slide_to(self.entry, wanted)
        if self._is_free(shifted):
            self.trail[0] = shifted

    @kernel
    def _is_on_same_ring(self, other: i32) -> Bool:
        has_same_target: Bool = (
            self.pool.requests[other].target_id == self.pool.requests[self.slot].target_id
        )
        off_ring = fabs(self.target.gap(self.taken.points[other]) - self.ring)
        has_station: Bool = self.pool.agents[other].flags & HAS_STATION != 0
        return has_station and has_same_target and off_ring < RING_SLACK * self.radius

    @kernel
    def _walk_round(self, side: i32, longest: f64) -> f64:
        """Leave a trail to the first free place on one side. Returns its length, or infinity."""
        here, wanted, walked = self.entry, self.entry.point, 0.0
        misses: i32 = 0
        self.count = 1
        while self.count <= MAX_STRIDES and misses < MAX_MISSES and walked < longest:
            ahead = scale(left_of(self.target.outward(wanted)), side)
            stride = self._stride_from(here, ahead)
            wanted, walked = self._onto_ring(along(wanted, ahead, stride)), walked + stride
            here = self.trail[self.count] = self._slide_to(here, wanted)
            self.count += 1
            if self._is_free(here):
                return walked if self.is_particular or self._choose_mover() else INFINITY
            misses = misses + 1 if distance(here.point, wanted) > RING_SLACK * self.radius else 0
            if walked > 4 * self.radius and distance(wanted, self.entry.point) < self.radius:
                break  # it has come full circle
        return INFINITY

    @kernel
    def _stride_from(self, here: Location, ahead: Vec) -> f64:
        """A stride ends just clear of the body that it starts in, so it misses no narrow gap."""
        owner, stride = self._owner_at(here), RING_STRIDE * self.radius
        if owner == NOBODY:
            return stride
        offset = sub(self.taken.points[owner], here.point)
        room, aside = PLACE_SPACING * self.taken.touching(owner), cross(ahead, offset)
        clear_at = dot(ahead, offset) + sqrt(max(room * room - aside * aside, 0.0))
        return clamp(clear_at, MIN_STRIDE * self.radius, stride)

    @kernel
    def _choose_mover(self) -> Bool:
        """If walls leave no lane past the last body on the trail, that one moves up instead."""
        self.mover = self.slot
        for index in range(self.count - 2, -1, -1):
            owner = self._owner_at(self.trail[index])
            if owner == NOBODY:
                continue
            offset = distance(self._lane_at(index).point, self.trail[index].point)
            if offset < MIN_LANE_OFFSET * self.radius:
                self.mover = owner
                return (
                    self._is_on_same_ring(owner) and self.pool.agents[owner].radius <= self.radius
                )
        return True

    @kernel
    def _lane_at(self, index: i32) -> Location:
        start = self.trail[index]
        end = along(start.point, self.target.outward(start.point), LANE_OFFSET * self.radius)
        return self.follower.slide(start, end, self.radius)

    @kernel(gil=True)
    def way(self) -> Path:
        """The mover's path to the place. It joins the lane as far along as it can."""
        start, wall_query = self.follower.location(self.mover), self.follower.wall_query
        heights, corner = [], self.place()
        self.points.count = 0
        for index in range(self.count - 1, -2, -1):
            if (
                self.points.count == 0
                or distance(corner.point, self.points.items[self.points.count - 1]) >= self.radius
            ):
                self.points.push(corner.point)
                heights.append(wall_query.footing(corner).height)
                if self._is_straight_walk(start, corner.point):
                    break
            corner = self._lane_at(max(index, 0))
        if not same(start.point, self.points.items[self.points.count - 1]):
            self.points.push(start.point)
            heights.append(self.pool.params[self.mover].footing.height)
        reverse_points(self.points)
        return path_through(self.points, heights[::-1], self.pool.backend)

    @kernel
    def _is_straight_walk(self, start: Location, end: Vec) -> Bool:
        if not self.follower.sees(self.mover, end) or self.target.is_in_way(
            start.point, end, self.radius
        ):
            return False
        if distance(start.point, end) < SHORT_WAY * self.radius:
            return True
        other = self.taken.first_on_line(self.pool.place_of(self.mover), end)
        return other in (NOBODY, self.mover)


@kernel(inline=True)
def is_in_reach(target: Target, point: Vec, radius: f64) -> Bool:
    slack = RING_SLACK * radius
    return target.touching - slack <= target.gap(point) <= target.reach + slack
