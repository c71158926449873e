"""Bodies whose moves collide take turns, in the order of right of way.

This is priority inheritance with backtracking (PIBT; Okumura, Machida, Défago and Tamura, 2022),
for discs in place of cells. On its turn a body takes the move nearest to the one that it wants,
clear of walls and of those who have had their turn. Any other body in its way inherits its right of
way, and takes the next turn to get clear. If that body cannot, the first chooses again.

No body ever moves onto the place of one whose turn is not over. So standing still is always
possible, and no step makes an overlap deeper than `MAX_OVERLAP`.
"""

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    add,
    along,
    clamp_length,
    cross,
    distance,
    distance_squared,
    dot,
    left_of,
    nearest_on_segment,
    norm,
    segment_distance_squared,
    sub,
    unit,
)
from navkit.native import INFINITY, Bool, Ints, f64, i32, kernel, reserve, sqrt
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.contacts import MAX_OVERLAP, PILE_OVERLAP, ContactPairList, Moves
from navkit.steering.avoid.linear_program import LinearProgram
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.avoid.right_of_way import awaits, goes_before, may_push, new_claim
from navkit.steering.records import ASLEEP, IMMOVABLE, NOBODY, WAITING_TIER, HalfPlane, Turn
from navkit.steering.step.local_steering import MAX_PUSHED_SPEED, LocalSteering

# The values of `Turns.stages`.
AWAITING_TURN = 0
TAKING_TURN = 1
HAD_TURN = 2

ROUNDING = 1e-5  # of a squared distance
VISIBLE_MOVE = 0.01  # in radii
RESISTED = 0.3  # a body that pushes, and makes less than this share of its move, is resisted
CROWD_RIM = 1.2  # as a multiple of `Progress.gather_radius`
MAX_CHAIN = 48  # the most bodies in a row that one push moves in a step
CONTACT = 0.975  # in sums of the two radii: nearer ends collide
GOING_AWAY = 0.3  # a body that leaves at this share of its top speed is followed, and not pushed
SIDEWAYS = 0.15  # a pushed body also moves aside by this share of the push


@kernel
class Turns:
    """Corrects the ends in `Moves`. Call `note_collisions` for each chunk, and then `take_all`."""

    steering: LocalSteering
    grid: BodyGrid
    moves: Moves
    nearby: Neighbors
    program: LinearProgram  # here it chooses moves, not velocities
    stages: Ints  # by body
    is_listed: Ints  # by body: whether it is in `listed`
    listed: IntList  # the bodies that need a turn, or have had one
    spare: IntList  # for sorting those
    neighbors: IntList  # a stack: those of each body that is taking its turn

    def __init__(self, steering: LocalSteering) -> None:
        self.steering, self.grid, self.moves = steering, steering.grid, steering.moves
        self.program, self.nearby = steering.orca.program, steering.nearby
        self.stages = zeroed("i32", self.grid.points.shape[0])
        self.is_listed = zeroed("i32", self.grid.points.shape[0])
        self.listed, self.spare, self.neighbors = IntList(), IntList(), IntList()

    @kernel
    def note_collisions(self, pairs: ContactPairList) -> None:
        for index in range(pairs.count):
            one, other = pairs.items[index].first, pairs.items[index].second
            if self.grid.bodies[other].is_piled:
                continue
            least = CONTACT * (self.grid.bodies[one].radius + self.grid.bodies[other].radius)
            before = sub(self.grid.points[other], self.grid.points[one])
            after = sub(self.moves.ends[other], self.moves.ends[one])
            # In one long step they could also pass through each other and end clear.
            tunnels: Bool = (
                dot(before, after) < 0
                and segment_distance_squared(before, after, Vec(0, 0)) < least * least / 2
            )
            if tunnels or (
                dot(after, after) < least * least and not self._are_at_rest(before, after, least)
            ):
                self._list(one)
                self._list(other)

    @kernel(inline=True)
    def _are_at_rest(self, before: Vec, after: Vec, least: f64) -> Bool:
        """Whether two bodies that touch come no nearer, and overlap no more than is allowed."""
        allowed = least * (1 - MAX_OVERLAP)
        return dot(after, after) >= max(dot(before, before), allowed * allowed)

    @kernel(inline=True)
    def _list(self, index: i32) -> None:
        if not self.is_listed[index]:
            self.is_listed[index] = True
            self.listed.push(index)

    @kernel
    def take_all(self) -> None:
        for index in range(self.listed.count):
            body = cython.address(self.grid.bodies[self.listed.items[index]])
            if body.is_overlapped:  # it may push others that stand, to get clear
                body.claim = new_claim(WAITING_TIER, body.claim.priority, INFINITY, body.slot)
        self._sort()
        place: i32 = 0
        while place < self.listed.count:  # a turn may list more
            index = self.listed.items[place]
            if self.stages[index] == AWAITING_TURN and not self.grid.bodies[index].flags & ASLEEP:
                self._take_turn(index, index, NOBODY, 0)
            place += 1
        while self.listed.count > 0:
            index = self.listed.pop()
            self.stages[index], self.is_listed[index] = AWAITING_TURN, False

    @kernel
    def _sort(self) -> None:
        """A merge sort of `listed`, by right of way."""
        count = self.listed.count
        reserve(self.spare.items, count)
        width: i32 = 1
        while width < count:
            for run in range((count - 1) // (2 * width) + 1):
                first = 2 * width * run
                self._merge(first, min(first + width, count), min(first + 2 * width, count))
            for place in range(count):
                self.listed.items[place] = self.spare.items[place]
            width *= 2

    @kernel(inline=True)
    def _merge(self, first: i32, middle: i32, stop: i32) -> None:
        left, right = first, middle
        for place in range(first, stop):
            takes_left: Bool = right == stop or (
                left < middle
                and goes_before(
                    cython.address(self.grid.bodies[self.listed.items[left]]),
                    cython.address(self.grid.bodies[self.listed.items[right]]),
                )
            )
            self.spare.items[place] = self.listed.items[left if takes_left else right]
            left, right = left + takes_left, right + 1 - takes_left

    @kernel
    def _take_turn(self, index: i32, leader: i32, pusher: i32, chain: i32) -> None:
        """Settle a body's move. It has the right of way of `leader`, and must clear `pusher`."""
        self._list(index)
        self.stages[index] = TAKING_TURN
        first = self.neighbors.count
        self._find_neighbors(index)
        stop = self.neighbors.count
        turn = Turn(index, pusher, self.moves.ends[index], first, stop, chain >= MAX_CHAIN, CONTACT)
        if pusher != NOBODY and self._is_pushed(index, pusher, leader):
            turn.room = 1 - MAX_OVERLAP
            self._choose_move(turn)
        elif self._collides(turn):
            turn.is_last |= self._is_queuing(turn)
            self._choose_move(turn)
        turn.room = 1 - MAX_OVERLAP
        other = self._next_in_the_way(turn)
        meant = distance_squared(self.moves.ends[index], self.grid.points[index])
        while other != NOBODY:
            self._pass_turn(index, leader, other, chain)
            if self._collides(turn):
                self._choose_move(turn)
            other = self._next_in_the_way(turn)
        if index == leader:
            made = distance_squared(self.moves.ends[index], self.grid.points[index])
            self.grid.bodies[index].is_resisted = made < RESISTED * RESISTED * meant
        self.neighbors.count, self.stages[index] = first, HAD_TURN

    @kernel(inline=True)
    def _pass_turn(self, index: i32, leader: i32, other: i32, chain: i32) -> None:
        """Let the other body move first: under this one's right of way, or else under its own."""
        body = cython.address(self.grid.bodies[other])
        if not may_push(cython.address(self.grid.bodies[leader]), body) or self._is_at_rim(
            other, leader
        ):
            self._take_turn(other, other, NOBODY, chain + 1)
            return
        leaving = dot(sub(self.moves.ends[other], body.position), self._away(other, index))
        least = GOING_AWAY * body.max_speed * self.steering.dt
        # By a wall, one that turns off is let go too, or it would be wedged in the bend.
        is_turning_off: Bool = (
            body.wall_distance < 2 * body.radius
            and leaving > -least
            and distance(self.moves.ends[other], body.position) > least
        )
        is_followed: Bool = body.is_walking != 0 and (leaving > least or is_turning_off)
        is_followed = is_followed and not self.grid.bodies[index].flags & IMMOVABLE
        self._take_turn(other, leader, NOBODY if is_followed else index, chain + 1)
        if is_followed and distance(self.moves.ends[other], body.position) < RESISTED * least:
            body.pusher, body.first_pusher = index, leader  # its follower may have wedged it

    @kernel(inline=True)
    def _is_at_rim(self, index: i32, leader: i32) -> Bool:
        """Whether those who come after it have pushed a body as far past their goal as it goes."""
        body = cython.address(self.grid.bodies[index])
        if not awaits(body, cython.address(self.grid.bodies[leader])):
            return False
        outward = sub(body.position, self.steering.pool.requests[body.slot].goal)
        rim = self.steering.pool.progress[body.slot].gather_radius * CROWD_RIM
        return dot(outward, outward) > rim * rim and dot(outward, self._away(index, leader)) > 0

    @kernel(inline=True)
    def _find_neighbors(self, index: i32) -> None:
        """Stack the bodies that this one could touch, less those that it is piled on."""
        body = cython.address(self.grid.bodies[index])
        self.nearby.find_within(
            index, body.radius + self.grid.largest + self.steering.closing(body)
        )
        for near in range(self.nearby.count):
            other = self.nearby.found[near]
            touching = body.radius + self.grid.bodies[other].radius
            overlap = 1 - sqrt(self.nearby.squares[near]) / touching
            is_mutual: Bool = not self.grid.has_layers or self.grid.avoids(other, index)
            if (
                is_mutual
                and not self.grid.bodies[other].is_piled
                and (
                    overlap > 1.1 * MAX_OVERLAP
                    if body.flags & IMMOVABLE
                    else overlap < PILE_OVERLAP
                )
            ):
                self.neighbors.push(other)

    @kernel(inline=True)
    def _away(self, index: i32, other: i32) -> Vec:
        """The direction from the other body to this one."""
        return unit(sub(self.grid.points[index], self.grid.points[other]))

    @kernel(inline=True)
    def _push(self, index: i32, pusher: i32) -> HalfPlane:
        """The moves that take a body clear of where its pusher wants to be."""
        normal = self._away(index, pusher)
        least = (1 - 0.95 * MAX_OVERLAP) * (
            self.grid.bodies[index].radius + self.grid.bodies[pusher].radius
        )
        return HalfPlane(
            normal, least - dot(normal, sub(self.grid.points[index], self.moves.ends[pusher]))
        )

    @kernel(inline=True)
    def _is_pushed(self, index: i32, pusher: i32, leader: i32) -> Bool:
        push = self._push(index, pusher)
        self.grid.bodies[index].first_pusher = leader
        if push.offset > 0 and dot(self.grid.bodies[index].preferred, push.normal) <= 0:
            self.grid.bodies[index].pusher = pusher
        return dot(push.normal, sub(self.moves.ends[index], self.grid.points[index])) < push.offset

    @kernel(inline=True)
    def _is_obstacle(self, turn: Turn, other: i32) -> Bool:
        """Whether the other body cannot be asked to move during this turn."""
        body = cython.address(self.grid.bodies[other])
        is_fixed: Bool = body.flags & IMMOVABLE != 0 or (
            body.flags & ASLEEP != 0 and not self.steering.active_set.has_all_round(body.slot)
        )
        return self.stages[other] != AWAITING_TURN or is_fixed or turn.is_last != 0

    @kernel(inline=True)
    def _obstacle_at(self, other: i32) -> Vec:
        return self.moves.ends[other] if self.stages[other] == HAD_TURN else self.grid.points[other]

    @kernel(inline=True)
    def _room(self, turn: Turn, other: i32) -> f64:
        """How far the two centres must stay apart."""
        room = turn.room if self.stages[other] == HAD_TURN else 1 - MAX_OVERLAP
        return room * (self.grid.bodies[turn.index].radius + self.grid.bodies[other].radius)

    @kernel(inline=True)
    def _hits(self, index: i32, center: Vec, room: f64) -> Bool:
        """Whether the body's move takes it nearer to a point than `room`, and than it was."""
        start = self.grid.points[index]
        nearest = segment_distance_squared(start, self.moves.ends[index], center)
        return nearest < (1 - ROUNDING) * min(room * room, distance_squared(start, center))

    @kernel
    def _collides(self, turn: Turn) -> Bool:
        for place in range(turn.first, turn.stop):
            other = self.neighbors.items[place]
            if self._is_obstacle(turn, other) and self._hits(
                turn.index, self._obstacle_at(other), self._room(turn, other)
            ):
                self.grid.bodies[other].must_stay_awake = True
                return True
        return False

    @kernel
    def _is_queuing(self, turn: Turn) -> Bool:
        """Whether a walking body that has had its turn is in this body's way."""
        for place in range(turn.first, turn.stop):
            other = self.neighbors.items[place]
            is_first: Bool = (
                self.stages[other] == HAD_TURN and self.grid.bodies[other].is_walking != 0
            )
            if is_first and self._hits(turn.index, self.moves.ends[other], self._room(turn, other)):
                return True
        return False

    @kernel
    def _next_in_the_way(self, turn: Turn) -> i32:
        """A neighbour that has yet to have its turn, and is or wants to be in this body's way."""
        index = turn.index
        for place in range(turn.first, turn.stop):
            other = self.neighbors.items[place]
            if self.stages[other] != AWAITING_TURN:
                continue
            room = self._room(turn, other)
            is_in_the_way: Bool = distance_squared(
                self.moves.ends[index], self.moves.ends[other]
            ) < room * room or self._hits(index, self.grid.points[other], room)
            if is_in_the_way and not self._is_obstacle(turn, other):
                return other
            if is_in_the_way:
                self._list(other)
        return NOBODY

    @kernel
    def _choose_move(self, turn: Turn) -> None:
        """Take the allowed move nearest to the wanted one, or else the furthest from the pusher."""
        index = turn.index
        body = cython.address(self.grid.bodies[index])
        if body.flags & IMMOVABLE:
            return
        wanted = sub(turn.wanted, body.position)
        self._add_constraints(turn)
        is_solved: Bool = False
        if turn.pusher == NOBODY:
            is_solved = self.program.solve_hard(wanted, False)
        else:
            push = self._push(index, turn.pusher)
            pushing = sub(self.moves.ends[turn.pusher], self.grid.points[turn.pusher])
            side = SIDEWAYS if cross(pushing, push.normal) >= 0 else -SIDEWAYS
            wanted = along(wanted, left_of(push.normal), side * max(push.offset, 0.0))
            pusher = cython.address(self.grid.bodies[turn.pusher])
            if awaits(body, pusher) or pusher.pusher != NOBODY:
                # A crowd that shifts as one makes room, where a wedge would only jam it.
                wanted = clamp_length(pushing, 2 * max(push.offset, 0.0))
            self.program.add_hard(push.normal, push.offset)
            is_solved = self.program.solve_hard(wanted, False)
            self.program.hard_count -= 1
            if not is_solved:
                body.pusher = turn.pusher  # even if it wants to go that way, it is in the way
                is_solved = self.program.solve_hard(push.normal, True)
        self.moves.ends[index] = add(body.position, self.program.velocity)
        if is_solved:
            self.steering.keep_out_of_walls(index)
        if not is_solved or self._collides(turn):  # only rounding leads here
            self.moves.stay(index)

    @kernel(inline=True)
    def _add_constraints(self, turn: Turn) -> None:
        """Keep the move clear of walls and obstacles. Standing still satisfies all of these."""
        body = cython.address(self.grid.bodies[turn.index])
        longest = MAX_PUSHED_SPEED * body.max_speed * self.steering.dt
        wall_count: i32 = 0
        if body.wall_distance < body.radius + longest:
            location = self.steering.follower.location(body.slot)
            self.steering.follower.wall_query.gather_round(location, body.radius + longest)
            wall_count = self.steering.follower.wall_query.walls.count
        self.program.begin(longest, wall_count + turn.stop - turn.first + 2)
        if norm(body.velocity) * self.steering.dt > VISIBLE_MOVE * body.radius:
            self.program.add_hard(unit(body.velocity), 0)  # turning back at once looks like shaking
        for place in range(wall_count):
            wall = cython.address(self.steering.follower.wall_query.walls.items[place])
            offset = sub(body.position, nearest_on_segment(wall.start, wall.end, body.position))
            self.program.add_hard(unit(offset), min(body.radius - norm(offset), 0.0))
        for place in range(turn.first, turn.stop):
            other = self.neighbors.items[place]
            if self._is_obstacle(turn, other):
                self._keep_clear(
                    body.position, turn.wanted, self._obstacle_at(other), self._room(turn, other)
                )

    @kernel(inline=True)
    def _keep_clear(self, start: Vec, wanted: Vec, center: Vec, room: f64) -> None:
        """Stay behind a tangent of a disc, and if possible one that spares the wanted move."""
        offset = sub(nearest_on_segment(start, wanted, center), center)
        if dot(offset, offset) < room * room:
            offset = sub(start, center)
        normal = unit(offset)
        self.program.add_hard(normal, min(room - dot(normal, sub(start, center)), 0.0))
