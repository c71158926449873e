"""Hybrid A* (Dolgov, Thrun, Montemerlo and Diebel, 2008) from one end of a drive.

A node is an exact pose, and has three kinds of successor:

- Curves to the next few corners of its guide. These cover most of a drive in a few strides, and
  thread gaps that fixed steps would miss. Each is checked only when its turn comes.
- A curve to the goal, or to a branch of the tree that grows from the goal. That completes a route.
- Short steps, from hard left to hard right, in each gear. Of the poses that are much
  alike, only the cheapest is kept. These find where to turn round, and ways that no guide takes.

The tree from the goal is the same search for a vehicle that is turned round.
"""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import along, distance, dot, scale, sub, unit
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, f64, fabs, i32, i64, kernel, reserve
from navkit.search.best_first import BestFirst
from navkit.vehicles.buckets import Buckets, room_for
from navkit.vehicles.guides import Guides
from navkit.vehicles.lattice import (
    MAX_FINENESS,
    alike_digest,
    grain,
    grains_per_step,
    meeting_digest,
)
from navkit.vehicles.motions import MotionList, is_free, pose_after, retraced, turned_round
from navkit.vehicles.records import (
    BACKWARD,
    FORWARD,
    NO_INDEX,
    Motion,
    Pose,
    PoseNode,
    PoseNodeArray,
)
from navkit.vehicles.road import Road
from navkit.vehicles.trigonometry import angle_of, seen_along

MAX_NODES = 400_000
# Lengths are in turning radii.
FINE_RANGE = 4.0  # steps are finer until this far from the root
NEAR_WALL = 0.75  # steps are coarse where the body has more room than this,
AT_WALL = 0.35  # and of no more than MEDIUM fineness where it has more than this
MEDIUM = 2
MAX_FACING_SHARE = 0.06  # of the plain path: the most that a node is charged for facing away
MEETING_RUN = 1.5  # a curve joins the other tree at least this far beyond the meeting
AIM_RANGE = 3.0  # corners are aimed at up to the first that is further away than this,
MIN_AIMS = 3  # but at least this many,
MAX_AIMS = 8  # and no more than this many
WIDE_PASS = 0.25  # how far outside a corner the widest pose is
POSES_PER_CORNER = 5
SECOND_CHOICE = 0.12  # added to a key for each corner skipped, and for each pose that goes before
ROUGH_WEIGHT = 1.1  # above this, a search is rough enough to reuse its parents' guides
MIN_GAIN = 0.998  # a new route must cost less than this share of the best


@kernel
class BestRoute:
    """The best route so far, from the start to the goal."""

    motions: MotionList
    heading: Vec  # at the start
    cost: f64  # infinite until there is one

    def __init__(self) -> None:
        self.motions = MotionList()


@kernel
class PoseTree(BestFirst):
    """Its owner calls `step`, because the two trees and their guides take turns."""

    road: Road
    guides: Guides
    route: BestRoute
    other: "PoseTree"  # from the other end
    is_from_goal: Bool
    goal: Pose
    goal_height: f64  # as `Road.height_at` gives it
    trap_cost: f64  # added to a route that ends with no way on
    near: f64  # this and the next are as in `DriveQuery`
    seeks_refuge: Bool
    weight: f64  # of the estimate
    takes_steps: Bool  # false while it only follows its guide
    fineness: i32  # the level of the steps, until they are `fine_until` from the root
    fine_until: f64
    horizon: f64  # a node that costs more is left for the other tree to reach
    plain_cost: f64  # from one end to the other
    end_key: f64  # the least key of any node that has got halfway, or over the horizon
    nodes: PoseNodeArray
    count: i32
    motions: MotionList  # of all nodes
    alike: Buckets  # the cheapest node among poses that are much alike
    meetings: Buckets  # the same, more coarsely
    nearest: i32  # the node with the least estimate
    furthest: f64  # the greatest cost of any node expanded

    def __init__(self, road: Road, route: BestRoute, is_from_goal: Bool) -> None:
        BestFirst.__init__(self)
        self.road, self.guides, self.route = road, Guides(road), route
        self.is_from_goal, self.nodes = is_from_goal, zeroed("PoseNode", 256)
        self.motions = MotionList()
        self.alike, self.meetings = Buckets(2 * MAX_NODES), Buckets(MAX_NODES)

    @kernel
    def clear(self) -> None:
        self.restart()
        self.count = self.motions.count = self.alike.count = self.meetings.count = 0
        self.nearest, self.furthest = NO_INDEX, 0
        self.horizon = self.end_key = INFINITY

    @kernel
    def add_root(self, location: Location, heading: Vec, gear: f64) -> i32:
        pose = Pose(location.point, heading)
        root = PoseNode(pose, 0, 0, gear, location.cell, NO_INDEX, 0, 0, NO_INDEX, NO_INDEX)
        return self._open(root, 0)

    @kernel(inline=True)
    def is_full(self) -> Bool:
        return self.count >= MAX_NODES or self.guides.is_full()

    @kernel
    def step(self) -> None:
        """Take one node from the open list, which must not be empty."""
        if self.ties.count > 0:
            self.expand(self.ties.pop())
        else:
            self.level = self.frontier.least_key()
            self.expand(self.frontier.pop())

    @kernel
    def expand(self, node: i32) -> i32:
        bucket = self.nodes[node].bucket
        if self.nodes[node].cell == NOWHERE:
            self._reach_corner(node)
        elif bucket != NO_INDEX and self.alike.entries[bucket].item != node:
            return 1  # a cheaper one has taken its place
        elif self.nodes[node].corner == NO_INDEX:
            self._find_guide(node)
        else:
            self._grow_from(node)
        return 1

    @kernel(inline=True)
    def _open(self, node: PoseNode, key: f64) -> i32:
        reserve(self.nodes, room_for(self.count + 1, MAX_NODES + 1024))
        self.nodes[self.count] = node
        self.frontier.push(key, self.count)
        self.count += 1
        return self.count - 1

    @kernel(inline=True)
    def _key(self, node: i32) -> f64:
        return self.nodes[node].cost + self.weight * self.nodes[node].rest

    @kernel(inline=True)
    def _location(self, node: i32) -> Location:
        return Location(self.nodes[node].pose.point, self.nodes[node].cell)

    @kernel(inline=True)
    def _put_at(self, node: i32) -> None:
        self.road.put(self._location(node), self.nodes[node].pose.heading, self.nodes[node].gear)

    @kernel(inline=True)
    def _fineness_at(self, node: i32) -> i32:
        """Fine steps are spent near the root, and only where walls may call for them."""
        cost, fineness = self.nodes[node].cost, self.fineness
        if cost >= 2 * self.fine_until:
            fineness = min(fineness - 1, MEDIUM)
        elif cost >= self.fine_until and fineness != MEDIUM:
            fineness -= 1
        if fineness <= 0:
            return 0
        radius = self.road.vehicle.turning_radius
        room = self.road.room_at(self._location(node), 1.01 * NEAR_WALL * radius)
        if room > NEAR_WALL * radius:
            return 0
        return min(fineness, MEDIUM) if room > AT_WALL * radius else fineness

    @kernel(inline=True)
    def _cost_of_facing(self, pose: Pose, corner: i32) -> f64:
        """What it adds to a drive to turn toward the corner, with no reverse gear.

        Another way round the walls may need no such turn, so only a little of it is counted.
        """
        if self.road.vehicle.reverse_rate < INFINITY or self.seeks_refuge or self.near > 0:
            return 0
        way = seen_along(
            pose.heading, unit(sub(self.guides.corners[corner].apex.point, pose.point))
        )
        turning = angle_of(way.x, fabs(way.y)) - fabs(way.y)
        cost = turning * self.road.vehicle.turning_radius * self.road.least_rate
        return (
            cost if self.guides.is_goal(corner) else min(cost, MAX_FACING_SHARE * self.plain_cost)
        )

    @kernel
    def _find_guide(self, node: i32) -> None:
        """Replace the estimate that the node had from its parent, and queue it again."""
        parent = self.nodes[node].parent
        is_hinted: Bool = parent != NO_INDEX and self.weight > ROUGH_WEIGHT
        hint = self.nodes[parent].corner if is_hinted else NO_INDEX
        sample = self.guides.sample_near(self._location(node), hint)
        if self.guides.is_searching:
            self.ties.push(node)
        elif self.guides.samples[sample].corner != NO_INDEX:
            self.nodes[node].corner = self.guides.samples[sample].corner
            self.nodes[node].rest = self.guides.rest_from(self.nodes[node].pose.point, sample)
            if parent == NO_INDEX and self.is_from_goal:
                heading = scale(self.nodes[node].pose.heading, -1)
                self.nodes[node].cost = self.other._cost_of_ending(self._location(node), heading)
            facing = self._cost_of_facing(self.nodes[node].pose, self.nodes[node].corner)
            self.push(self._key(node) + facing, node)

    @kernel(inline=True)
    def _cost_of_ending(self, location: Location, heading: Vec) -> f64:
        is_trap: Bool = self.trap_cost > 0 and not self.road.has_way_on(location, heading)
        return self.trap_cost if is_trap else 0.0

    @kernel
    def _grow_from(self, node: i32) -> None:
        own, floor = self.nodes[node], self.road.floor_at(self._location(node))
        if own.cost > self.horizon or own.rest < self.plain_cost / 2:
            self.end_key = min(self.end_key, self.level)
        if own.cost > self.horizon:
            return
        self.expanded += 1
        self.furthest = max(self.furthest, own.cost)
        if self.nearest == NO_INDEX or own.rest < self.nodes[self.nearest].rest:
            self.nearest = node
        if self._may_end_at(node):
            self.end_at(node)
            return
        fineness = self._fineness_at(node)
        self._reach_out(node, max(fineness, 1), floor)
        if self.takes_steps:
            self._take_steps(node, FORWARD, fineness, floor)
            if self.road.vehicle.reverse_rate < INFINITY:
                self._take_steps(node, BACKWARD, fineness, floor)

    @kernel(inline=True)
    def _reach_out(self, node: i32, levels: i32, floor: i64) -> None:
        """Try curves to the guide's corners and to the other tree, unless a node like it has."""
        is_corner: Bool = self.nodes[node].bucket == NO_INDEX
        is_first: Bool = False
        for level in range(levels):
            is_first = self._claim_meeting(node, level, floor)
            if level == 0 and (is_first or is_corner):
                self._aim_at_corners(node)
        if (is_first or is_corner) and self.other.count > 0:
            for level in range(levels):
                self._meet(node, level, floor)

    @kernel(inline=True)
    def _may_end_at(self, node: i32) -> Bool:
        is_near: Bool = self.near > 0 and self.nodes[node].rest <= self.near * self.road.least_rate
        if not ((self.seeks_refuge or is_near) and self.road.is_off_lane(self._location(node))):
            return False
        return self._cost_of_ending(self._location(node), self.nodes[node].pose.heading) == 0

    @kernel(inline=True)
    def _claim_meeting(self, node: i32, fineness: i32, floor: i64) -> Bool:
        """Returns whether the node is the first, or much the cheapest, to meet others here."""
        digest = meeting_digest(self.road.vehicle, self.nodes[node].pose, fineness, floor)
        entry = self.meetings.find_or_add(digest)
        meeting = cython.address(self.meetings.entries[entry])
        if self.nodes[node].cost + grain(self.road.vehicle, fineness) >= meeting.cost:
            return False
        meeting.cost, meeting.item = self.nodes[node].cost, node
        return True

    # Short steps.

    @kernel
    def _take_steps(self, node: i32, gear: f64, fineness: i32, floor: i64) -> None:
        own, vehicle = self.nodes[node], self.road.vehicle
        corner, sides = (
            self.guides.corners[own.corner].apex.point,
            grains_per_step(vehicle, fineness),
        )
        length = sides * grain(vehicle, fineness)
        for side in range(-sides, sides + 1):
            motion = Motion(gear * length, side / (sides * vehicle.turning_radius))
            pose = pose_after(own.pose, motion)
            bucket = self.alike.find_or_add(alike_digest(vehicle, pose, fineness, floor))
            self.road.work += 1
            if own.cost + length * self.road.least_rate >= self.alike.entries[bucket].cost:
                continue
            self._put_at(node)
            if (
                not self.road.drive(motion)
                or own.cost + self.road.cost >= self.alike.entries[bucket].cost
            ):
                continue
            nearer = distance(own.pose.point, corner) - distance(pose.point, corner)
            rest = own.rest - nearer * (
                self.road.cost / length
                if self.road.has_costs and nearer > 0
                else self.road.least_rate
            )
            cost, first = own.cost + self.road.cost, self.motions.count
            self.motions.push(motion)
            child = PoseNode(
                pose,
                cost,
                rest,
                gear,
                self.road.location.cell,
                node,
                first,
                first + 1,
                NO_INDEX,
                bucket,
            )
            self.alike.entries[bucket].cost = cost
            key = cost + self.weight * rest + self._cost_of_facing(pose, own.corner)
            self.alike.entries[bucket].item = self._open(child, key)

    # Curves along the guide.

    @kernel
    def _aim_at_corners(self, node: i32) -> None:
        point, first = self.nodes[node].pose.point, self.nodes[node].corner
        far = AIM_RANGE * self.road.vehicle.turning_radius
        for corner in range(first, first + MAX_AIMS):
            if self.guides.is_goal(corner):
                self.drive_to_goal(node)
                return
            for choice in range(POSES_PER_CORNER):
                if choice != 1 or self.road.vehicle.margin > 0:
                    self._aim_at(node, corner, choice, FORWARD)
                    if self.road.vehicle.reverse_rate < INFINITY:
                        self._aim_at(node, corner, choice, BACKWARD)
            is_far: Bool = distance(point, self.guides.corners[corner].apex.point) > far
            if is_far and corner + 1 - first >= MIN_AIMS:
                return

    @kernel(inline=True)
    def _pose_at(self, corner: i32, choice: i32) -> Pose:
        """One of the ways to pass a corner, the likeliest first."""
        place, vehicle = cython.address(self.guides.corners[corner]), self.road.vehicle
        if choice == 2:
            return place.exit
        if choice == 3:
            return place.entry
        wide = vehicle.margin if choice == 0 else 0.0
        wide = WIDE_PASS * vehicle.turning_radius if choice == 4 else wide
        return Pose(along(place.apex.point, place.outward, wide), place.apex.heading)

    @kernel(inline=True)
    def _aim_at(self, node: i32, corner: i32, choice: i32, gear: f64) -> None:
        """Queue a pose at a corner, at a guess of what the curve to it adds to the guide."""
        own, vehicle = self.nodes[node], self.road.vehicle
        pose, rest = self._pose_at(corner, choice), self.guides.corners[corner].rest
        pose.heading = scale(pose.heading, gear)
        chord = scale(unit(sub(pose.point, own.pose.point)), gear)
        turning = _turning_cost(dot(own.pose.heading, chord)) + _turning_cost(
            dot(pose.heading, chord)
        )
        if vehicle.reverse_rate < INFINITY:
            turning = min(turning, 1.2)
        doubt = SECOND_CHOICE * (corner - own.corner + choice)
        key = self._key(node) + (turning + doubt) * vehicle.turning_radius * self.road.least_rate
        aim = PoseNode(pose, INFINITY, rest, gear, NOWHERE, node, 0, 0, corner + 1, NO_INDEX)
        self._open(aim, key)
        self.road.work += choice & 1

    @kernel
    def _reach_corner(self, node: i32) -> None:
        """Check the curve to a pose that was aimed at, unless its length puts it off."""
        own = self.nodes[node]
        parent = self.nodes[own.parent]
        floor = self.road.floor_at(self._location(own.parent))
        entry = self.alike.find_or_add(
            alike_digest(self.road.vehicle, own.pose, MAX_FINENESS, floor)
        )
        limit = min(self.alike.entries[entry].cost, self.route.cost - own.rest) - parent.cost
        if limit <= self.road.least_rate * distance(parent.pose.point, own.pose.point):
            return
        least = self.road.find_wide_curves(parent.pose, parent.gear, own.pose, MIN_GAIN * limit)
        self.nodes[node].cost = parent.cost + least
        if least == INFINITY:
            return
        if own.cost == INFINITY and self._key(node) > max(self.least_key(), self.level):
            self.push(self._key(node), node)
            return
        curve = self.road.drive_a_curve(self._location(own.parent), parent.pose.heading, limit)
        if curve == NO_INDEX:
            return
        own.first, own.cost = self.motions.count, parent.cost + self.road.cost
        self.road.curves.copy(curve, self.motions)
        own.stop, own.cell, own.gear = self.motions.count, self.road.location.cell, self.road.gear
        self.nodes[node], self.alike.entries[entry].cost = own, own.cost
        self.frontier.push(self._key(node), node)

    # Whole routes.

    @kernel
    def drive_to_goal(self, node: i32) -> None:
        if self.seeks_refuge:
            return
        curve = self._drive_from(node, self.goal, 0, self.goal_height)
        if curve == NO_INDEX:
            return
        cost = self.nodes[node].cost + self.road.cost
        cost += self._cost_of_ending(self.road.location, self.road.heading)
        if cost < self.route.cost:
            self._write_route(node, curve, NO_INDEX, cost)

    @kernel
    def _meet(self, node: i32, fineness: i32, floor: i64) -> None:
        """Join the other tree, if a branch of it passes here."""
        pose = turned_round(self.nodes[node].pose)
        entry = self.other.meetings.find(meeting_digest(self.road.vehicle, pose, fineness, floor))
        if entry == NO_INDEX:
            return
        joint = self.other.meetings.entries[entry].item
        run = (
            MEETING_RUN * self.road.vehicle.turning_radius * self.road.least_rate / (1 << fineness)
        )
        beyond = self.other.nodes[joint].cost - run
        while self.other.nodes[joint].cost > beyond and self.other.nodes[joint].parent != NO_INDEX:
            joint = self.other.nodes[joint].parent
        rest, height = (
            self.other.nodes[joint].cost,
            self.road.height_at(self.other._location(joint)),
        )
        curve = self._drive_from(node, turned_round(self.other.nodes[joint].pose), rest, height)
        if curve != NO_INDEX:
            self._write_route(node, curve, joint, self.nodes[node].cost + self.road.cost + rest)

    @kernel
    def _drive_from(self, node: i32, target: Pose, rest: f64, height: f64) -> i32:
        """A curve that betters the route if it costs `rest` from the target on; or NO_INDEX."""
        own = self.nodes[node]
        limit = MIN_GAIN * self.route.cost - own.cost - rest
        if limit <= self.road.least_rate * distance(own.pose.point, target.point):
            return NO_INDEX
        if own.bucket == NO_INDEX and own.parent != NO_INDEX:
            self.road.find_wide_curves(own.pose, own.gear, target, limit)
        else:
            self.road.find_curves(own.pose, own.gear, target, limit)
        curve = self.road.drive_a_curve(self._location(node), own.pose.heading, limit)
        return curve if curve != NO_INDEX and self.road.is_at_height(height) else NO_INDEX

    @kernel
    def end_at(self, node: i32) -> None:
        if self.nodes[node].cost < self.route.cost:
            self._write_route(node, NO_INDEX, NO_INDEX, self.nodes[node].cost)

    @kernel
    def _write_route(self, node: i32, curve: i32, joint: i32, cost: f64) -> None:
        """Join the branch to `node`, a curve, and the other tree's branch from `joint`."""
        self.route.motions.count, self.route.cost = 0, cost
        root = self._add_way_back(node, self.route.motions)
        self.route.motions.retrace()
        if curve != NO_INDEX:
            self.road.curves.copy(curve, self.route.motions)
        if joint != NO_INDEX:
            self.other._add_way_back(joint, self.route.motions)
        if self.is_from_goal:
            self.route.motions.retrace()
        self.route.heading = self.nodes[root].pose.heading
        if self.is_from_goal:
            self.route.heading = self._heading_at_start(self.route.motions, self.route.heading)

    @kernel
    def _add_way_back(self, node: i32, motions: MotionList) -> i32:
        """Add the motions from the node to its root, turned round. Returns the root."""
        while self.nodes[node].parent != NO_INDEX:
            for index in range(self.nodes[node].stop - 1, self.nodes[node].first - 1, -1):
                motions.push(retraced(self.motions.items[index]))
            node = self.nodes[node].parent
        return node

    @kernel
    def _heading_at_start(self, motions: MotionList, root_heading: Vec) -> Vec:
        """For the tree from the goal, whose own goal is the start."""
        if not is_free(self.goal.heading):
            return scale(self.goal.heading, -1)
        pose = Pose(Vec(0, 0), root_heading)
        for index in range(motions.count - 1, -1, -1):
            pose = pose_after(pose, retraced(motions.items[index]))
        return scale(unit(pose.heading), -1)


@kernel(inline=True)
def _turning_cost(cosine: f64) -> f64:
    """About how many turning radii it adds to a drive, to begin by turning through this angle."""
    return 0.78 * (1 - cosine) * (1 - cosine)
