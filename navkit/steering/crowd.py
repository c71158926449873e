"""One step of all the agents: follow, avoid, resolve contacts, keep out of walls, take stock."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList, zeroed
    from navkit.geometry.records import Vec
    from navkit.geometry.vectors import (
        add,
        along,
        distance,
        distance_squared,
        dot,
        limited,
        norm,
        same,
        scale,
        sub,
    )
    from navkit.native import INFINITY, Bool, Ints, f64, i32
    from navkit.space.records import NOWHERE
    from navkit.space.surveyor import Surveyor
    from navkit.steering.avoidance import Avoidance
    from navkit.steering.contacts import Contacts
    from navkit.steering.following import Follower
    from navkit.steering.neighbors import NeighborGrid
    from navkit.steering.planning import Planner
    from navkit.steering.records import (
        ARRIVED,
        BLOCKED,
        MOVING,
        NO_PATH,
        PLANNING,
        REMOVED,
        Body,
        BodyArray,
    )
    from navkit.steering.roster import Roster

NEIGHBORS = cython.declare(i32, 10)
SPARE_NEIGHBORS = cython.declare(i32, 2)
SIGHT_FEEDBACK = cython.declare(f64, 0.015)
# Lengths are in radii, and times in the time that an agent takes to walk its radius.
SIGHT = cython.declare(f64, 10)
SIGHT_MARGIN = cython.declare(f64, 1.03)  # the search starts this far beyond the last furthest
HORIZON = cython.declare(f64, 6)
WALL_HORIZON = cython.declare(f64, 1)
CELL_SIZE = cython.declare(f64, 4)
LOOKOUT = cython.declare(f64, 5)  # walls are sought this many times further than they matter
SHOVE = cython.declare(f64, 1.05)  # the most that being pushed adds to the top speed
# ORCA steers a slightly thinner body past walls, so that a gap of exactly the diameter is open.
WALL_SLACK = cython.declare(f64, 0.98)
PUSH_ROUNDS = cython.declare(i32, 3)
TIME_TO_JOIN = cython.declare(f64, 2)  # held up this long behind arrivals, it has arrived too
JOINING_GAP = cython.declare(f64, 1)
CREEP = cython.declare(f64, 0.02)  # the share of top speed below which a resting agent stays put


@cython.final
@cython.cclass
class Crowd:
    roster: Roster
    follower: Follower
    surveyor: Surveyor
    unsorted: BodyArray
    count: i32
    grid: NeighborGrid
    avoidance: Avoidance
    contacts: Contacts
    end_cells: Ints  # for the bodies that were slid along walls; else NOWHERE
    joiners: IntList
    dt: f64
    fastest: f64
    smallest: f64
    largest: f64
    total_radius: f64

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.surveyor = roster.ground.new_surveyor()
        self.follower = Follower(roster, self.surveyor)
        self.joiners = IntList()
        self._allocate(16)

    def make_planner(self) -> Planner:
        return Planner(self.follower)

    def make_room(self) -> None:
        """Call after adding agents, so that a step never has to allocate."""
        if self.roster.slot_count > self.unsorted.shape[0]:
            self._allocate(max(self.roster.slot_count, 3 * self.unsorted.shape[0] // 2))

    @cython.cfunc
    def _allocate(self, capacity: i32) -> cython.void:
        self.grid = NeighborGrid(capacity)
        self.avoidance = Avoidance(self.grid)
        self.contacts = Contacts(self.grid)
        self.end_cells = zeroed("i32", capacity)
        self.unsorted = zeroed("Body", capacity)

    def step(self, dt: f64) -> None:
        if self.roster.is_still:
            return
        self.make_room()
        self.dt = dt
        self.roster.is_still = True
        self._list_bodies()
        if self.count == 0:
            return
        cell_size = CELL_SIZE * self.total_radius / self.count
        self.grid.sort(self.unsorted, self.count, cell_size, 2 * self.smallest)
        self.contacts.count = self.joiners.count = 0
        first: i32 = 0
        while first < self.count:
            first = self._steer_batch(first)
        self._resolve_contacts()
        self._move()
        self._take_stock()

    @cython.cfunc
    def _list_bodies(self) -> cython.void:
        self.count = 0
        self.fastest = self.largest = self.total_radius = 0
        self.smallest = INFINITY
        for slot in range(self.roster.slot_count):
            walker = cython.address(self.roster.walkers[slot])
            if walker.state == REMOVED:
                continue
            preferred = Vec(0, 0)
            lookahead = HORIZON * walker.radius
            if self._is_walking(slot):
                self.roster.is_still = False
                preferred = self.follower.preferred_velocity(slot, self.dt)
                if self.follower.is_on_last_leg(slot):  # what lies beyond the goal is no danger
                    lookahead = min(
                        lookahead, distance(walker.position, self.roster.progress[slot].target)
                    )
            horizon = (
                max(lookahead / walker.max_speed, self.dt) if walker.max_speed > 0 else self.dt
            )
            self.unsorted[self.count] = Body(
                walker.position,
                walker.velocity,
                preferred,
                walker.radius,
                walker.max_speed,
                horizon,
                walker.sight,
                walker.room,
                slot,
            )
            self.count += 1
            self.fastest = max(self.fastest, walker.max_speed)
            self.smallest = min(self.smallest, walker.radius)
            self.largest = max(self.largest, walker.radius)
            self.total_radius += walker.radius

    @cython.cfunc
    @cython.inline
    def _is_walking(self, slot: i32) -> Bool:
        state = self.roster.walkers[slot].state
        if state == PLANNING:
            return self.roster.paths[slot] is not None
        return state in (MOVING, BLOCKED)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _steer_batch(self, first: i32) -> i32:
        stop = self.avoidance.neighbors.begin_batch(first, NEIGHBORS + SPARE_NEIGHBORS)
        for index in range(first, stop):
            self._find_neighbors(index)
            self.avoidance.neighbors.add_to_batch(index)
        self.avoidance.neighbors.make_planes(1 / self.dt)
        for index in range(first, stop):
            self._set_off(index, self._choose_velocity(index, index - first))
        return stop

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _find_neighbors(self, index: i32) -> cython.void:
        body = cython.address(self.grid.bodies[index])
        margin = min(SHOVE * (body.max_speed + self.fastest) * self.dt, SIGHT * body.radius)
        limit = max(SIGHT * body.radius, 2 * body.radius + margin) + self.largest - body.radius
        guess = max(body.sight, 2 * body.radius + margin)
        reach = self.grid.find_at_least(index, NEIGHBORS, guess, limit)
        self.contacts.note_neighbors(index, margin)
        count = self.grid.found_count
        if NEIGHBORS <= count <= NEIGHBORS + SPARE_NEIGHBORS:
            # Heeding a few more is cheaper than finding the furthest. Aim for one spare.
            body.sight = reach * (1 + SIGHT_FEEDBACK * (NEIGHBORS + 1 - count))
        else:
            body.sight = SIGHT_MARGIN * self.grid.keep_nearest(NEIGHBORS, limit)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _set_off(self, index: i32, velocity: Vec) -> cython.void:
        body = cython.address(self.grid.bodies[index])
        if same(body.preferred, Vec(0, 0)) and norm(velocity) < CREEP * body.max_speed:
            velocity = Vec(0, 0)
        self.contacts.ends[index] = along(body.position, velocity, self.dt)
        self._keep_out_of_walls(index)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _choose_velocity(self, index: i32, member: i32) -> Vec:
        body = cython.address(self.grid.bodies[index])
        horizon = max(body.horizon * (WALL_HORIZON / HORIZON), self.dt)
        reach = body.radius + SHOVE * horizon * body.max_speed
        if body.room < reach:
            # Beside a wall there is no use in looking further than it matters.
            lookout = LOOKOUT * reach if body.room > 0.8 * reach or body.room == 0 else reach
            body.room = self.surveyor.clearance(self.follower.spot(body.slot), lookout)
        if body.room >= reach:
            self.surveyor.walls.count = 0
        radius = WALL_SLACK * body.radius
        return self.avoidance.choose_velocity(body, member, self.surveyor.walls, radius, horizon)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _keep_out_of_walls(self, index: i32) -> cython.void:
        body = cython.address(self.grid.bodies[index])
        free = max(body.room - body.radius, 0.0)
        self.end_cells[index] = NOWHERE
        if distance_squared(self.contacts.ends[index], body.position) > free * free:
            radius = self.roster.ground.felt_radius(body.radius)
            end = self.surveyor.slide(
                self.follower.spot(body.slot), self.contacts.ends[index], radius
            )
            end = self.surveyor.settle(end) if radius == 0 else end
            self.contacts.ends[index] = end.point
            self.end_cells[index] = end.cell

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _resolve_contacts(self) -> cython.void:
        for _ in range(PUSH_ROUNDS):
            self.contacts.pushed.clear()
            if not self.contacts.push_apart():
                return
            self.contacts.push_apart()
            for index in range(self.count):
                if self.contacts.pushed.has(index):
                    body = cython.address(self.grid.bodies[index])
                    step = sub(self.contacts.ends[index], body.position)
                    step = limited(step, SHOVE * body.max_speed * self.dt)
                    self.contacts.ends[index] = add(body.position, step)
                    self._keep_out_of_walls(index)
        while self.contacts.hold_back():
            pass

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _move(self) -> cython.void:
        for index in range(self.count):
            body = cython.address(self.grid.bodies[index])
            walker = cython.address(self.roster.walkers[body.slot])
            step = sub(self.contacts.ends[index], body.position)
            walker.velocity = scale(step, 1 / self.dt)
            walker.sight, walker.place = body.sight, index
            walker.room = body.room - norm(step)
            if not (same(step, Vec(0, 0)) and same(body.velocity, step)):
                self.roster.is_still = False
            if same(step, Vec(0, 0)):
                continue
            walker.position = self.contacts.ends[index]
            if self.end_cells[index] != NOWHERE:
                walker.located, walker.cell = walker.position, self.end_cells[index]

    @cython.cfunc
    def _take_stock(self) -> cython.void:
        for slot in range(self.roster.slot_count):
            if self._is_walking(slot):
                self.follower.take_stock(slot, self.dt)
                if self.roster.progress[slot].stalled > TIME_TO_JOIN and self._meets_arrivals(slot):
                    self.joiners.push(slot)
        while self.joiners.count > 0:
            self.follower.arrive(self.joiners.pop())

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _meets_arrivals(self, slot: i32) -> Bool:
        """Whether it is held up by others who had the same goal and stand in its way."""
        if self.roster.walkers[slot].state not in (MOVING, BLOCKED):
            return False
        index = self.roster.walkers[slot].place
        body = cython.address(self.grid.bodies[index])
        progress = cython.address(self.roster.progress[slot])
        self.grid.find_within(index, (1 + JOINING_GAP) * body.radius + self.largest)
        for near in range(self.grid.found_count):
            other = cython.address(self.grid.bodies[self.grid.found[near]])
            if self.roster.walkers[other.slot].state not in (ARRIVED, NO_PATH):
                continue
            is_close: Bool = (
                distance(other.position, body.position)
                < (1 + JOINING_GAP) * body.radius + other.radius
            )
            shares_goal: Bool = (
                distance(self.roster.progress[other.slot].goal, progress.goal)
                < body.radius + other.radius
            )
            is_ahead: Bool = (
                dot(sub(other.position, body.position), sub(progress.target, body.position)) > 0
            )
            if is_close and shares_goal and is_ahead:
                return True
        return False
