"""Finds a free place on the ring round a target, and a way to it that passes those already there.

The ring is all the points at one distance from the target. The search walks along it in both
directions, and slides along any wall that it meets. So it needs no knowledge of the map or of the
target's shape, and a place that it finds can be walked to.

An agent gets to its place by the lane, which runs just outside the bodies on the ring. Where walls
leave no room for the lane, the last body in its way moves up instead. A car plans its own way.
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
from navkit.map.query.thing import share_in_sight
from navkit.map.records import LEFT, NOWHERE, RIGHT, Location
from navkit.native import INFINITY, Bool, f64, fabs, i32, kernel, sqrt
from navkit.steering.follow.follower import PathFollower
from navkit.steering.follow.occupancy import ELBOW_ROOM, Occupancy
from navkit.steering.follow.side_paths import path_through, reverse_points
from navkit.steering.pool import AgentPool
from navkit.steering.records import ARRIVED, DRIVES, HAS_STATION, IMMOVABLE, NOBODY, LocationArray

# Lengths are in radii of the agent.
RING_ERROR = 0.02  # a new place may be this far off the ring
RING_SLACK = 0.25  # and it is kept until the target has moved this far
RING_STRIDE = 1.0
MIN_STRIDE = 0.01
PLACE_SPACING = 1.015  # between neighbours, as a multiple of the least that is free
LANE_OFFSET = 2.2  # from the ring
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
    def gap(self, point: Vec) -> f64:
        return distance(point, self.center.point)

    @kernel
    def outward(self, point: Vec) -> Vec:
        return unit(sub(point, self.center.point))

    @kernel
    def onto_ring(self, point: Vec, gap: f64) -> Vec:
        return along(self.center.point, self.outward(point), gap)

    @kernel
    def is_in_reach(self, point: Vec, slack: f64) -> Bool:
        """Too near matters less than too far, so that side has twice the slack."""
        return self.touching - 2 * slack <= self.gap(point) <= self.reach + slack

    @kernel
    def is_in_way(self, start: Vec, end: Vec, radius: f64) -> Bool:
        """Whether a body on this line would run into it, if no wall says so."""
        least = self.touching - RING_SLACK * radius
        return segment_distance_squared(start, end, self.center.point) < least * least

    @kernel
    def is_seen_from(self, location: Location, follower: PathFollower) -> Bool:
        share = share_in_sight(location, self.center.point, follower.wall_query, follower.sight)
        return share == 1 and follower.sight.gathered_floor(self.center)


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
    trail: LocationArray  # along the ring from the entry; each side has one half
    first: i32  # this and the next are the entry's index in `trail`, and the place's
    last: i32
    is_car: Bool
    wanted: Vec  # the one place that will do, if `is_particular`
    is_particular: Bool
    mover: i32  # the slot of whoever is to go to the place
    points: VecList  # scratch for `way`

    def __init__(self, follower: PathFollower) -> None:
        self.pool, self.follower = follower.pool, follower
        self.taken, self.points = Occupancy(self.pool, True), VecList()
        self.trail = zeroed("Location", 2 * (MAX_STRIDES + 1))

    @kernel(gil=True)
    def begin(self, slot: i32, start: Location, target: Target) -> Bool:
        """Returns false unless the agent can walk straight to the ring, or nearly.

        For an agent that is within reach already, the ring is the one that it stands on.
        """
        self.slot, self.target, self.radius = slot, target, self.pool.agents[slot].radius
        self.is_car = self.pool.agents[slot].flags & DRIVES != 0
        if start.cell == NOWHERE:
            return False
        gap = target.gap(start.point)
        self.ring, self.entry = clamp(gap, target.touching, target.reach), start
        if gap != self.ring:
            self.entry = self._slide_to(start, self._onto_ring(start.point))
        self.ring = max(self.ring, min(self.radius, target.reach))  # it may stand on the target
        return target.gap(self.entry.point) < target.reach + LANE_OFFSET * self.radius

    @kernel
    def enters_in_sight(self) -> Bool:
        """Whether the agent sees the target from where it reaches the ring."""
        return self._sees_target(self.entry)

    @kernel
    def find(self) -> Bool:
        """Find the free place nearest to the entry. Returns false if there is none."""
        self.is_particular = False
        is_found = self._search()
        if is_found and self.first == self.last and not self.is_car:
            self._close_up()
        return is_found

    @kernel
    def find_way_to(self, place: Vec) -> Bool:
        """Like `find`, for one place, whoever has it now."""
        self.is_particular, self.wanted = True, place
        if not self._search():
            return False
        self.trail[self.last] = self.follower.slide(self.place(), place, self.radius)
        return distance(self.place().point, place) < RING_ERROR * self.radius

    @kernel
    def _search(self) -> Bool:
        self._gather_taken()
        self.mover, self.trail[0], self.first, self.last = self.slot, self.entry, 0, 0
        if self._is_free(self.entry):
            return True
        left = self._walk_round(LEFT, 0, INFINITY)
        right = self._walk_round(RIGHT, MAX_STRIDES + 1, left)
        return min(left, right) < INFINITY

    @kernel
    def is_on_taken_place(self, slot: i32) -> Bool:
        self.taken.gather(slot, self.pool.agents[slot].position, 0)
        return self.taken.first_overlapped(self.pool.place_of(slot)) != NOBODY

    @kernel(inline=True)
    def place(self) -> Location:
        return self.trail[self.last]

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
            point = self.target.onto_ring(point, self.ring)
        return point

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
        return self.target.is_seen_from(location, self.follower)

    @kernel(inline=True)
    def _owner_at(self, location: Location) -> i32:
        return self.taken.first_overlapped(self.follower.wall_query.place_of(location))

    @kernel
    def _is_free(self, location: Location) -> Bool:
        if self.is_particular:
            return distance(location.point, self.wanted) < RING_STRIDE * self.radius
        is_in_reach = self.target.is_in_reach(location.point, RING_ERROR * self.radius)
        return is_in_reach and self._owner_at(location) == NOBODY and self._sees_target(location)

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
    def _walk_round(self, side: i32, first: i32, longest: f64) -> f64:
        """Take the first free place on one side. Returns how far that is, or infinity if none."""
        here, wanted, walked = self.entry, self.entry.point, 0.0
        misses: i32 = 0
        self.trail[first] = self.entry
        for last in range(first + 1, first + MAX_STRIDES + 1):
            if misses == MAX_MISSES or walked >= longest:
                break
            ahead = scale(left_of(self.target.outward(wanted)), side)
            stride = self._stride_from(here, ahead)
            wanted, walked = self._onto_ring(along(wanted, ahead, stride)), walked + stride
            here = self.trail[last] = self._slide_to(here, wanted)
            if self._is_free(here):
                mover = self._mover_to(first, last)
                if mover == NOBODY:
                    break
                self.mover, self.first, self.last = mover, first, last
                return walked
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
    def _mover_to(self, first: i32, last: i32) -> i32:
        """The slot of whoever can get to the end of that trail, or NOBODY."""
        if self.is_particular or self.is_car:
            return self.slot
        ahead = self.trail[last].point
        for index in range(last, first - 1, -1):
            lane = self.follower.wall_query.place_of(self._lane_at(index))
            if self.target.is_in_way(lane.point, ahead, self.radius):
                return NOBODY
            other = self.taken.first_on_line(lane, ahead, True)
            if other != NOBODY:
                return other if self._can_move_up(other) else NOBODY
            ahead = lane.point
        return self.slot

    @kernel(inline=True)
    def _can_move_up(self, other: i32) -> Bool:
        agent = cython.address(self.pool.agents[other])
        is_movable: Bool = not agent.flags & IMMOVABLE
        return is_movable and agent.radius <= self.radius and self._is_on_same_ring(other)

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
        for index in range(self.last, self.first - 2, -1):
            if (
                self.points.count == 0
                or distance(corner.point, self.points.items[self.points.count - 1]) >= self.radius
            ):
                self.points.push(corner.point)
                heights.append(wall_query.footing(corner).height)
                if self._is_straight_walk(start, corner.point):
                    break
            corner = self._lane_at(max(index, self.first))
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
        other = self.taken.first_on_line(self.pool.place_of(self.mover), end, False)
        return other in (NOBODY, self.mover)
