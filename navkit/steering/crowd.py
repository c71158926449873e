"""One step of all the agents: follow, avoid, keep out of walls, resolve contacts, take stock."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import zeroed
    from navkit.geometry.records import Vec, VecArray
    from navkit.geometry.vectors import (
        add,
        along,
        distance,
        distance_squared,
        lerp,
        limited,
        norm,
        rough_norm,
        same,
        scale,
        sub,
    )
    from navkit.native import INFINITY, Bool, Ints, f64, i32, i64, sqrt
    from navkit.space.records import NOWHERE
    from navkit.space.surveyor import Surveyor
    from navkit.steering.arrival import Arrivals
    from navkit.steering.avoidance import Avoidance
    from navkit.steering.contacts import DEEPEST_OVERLAP, IGNORED_OVERLAP, Contacts
    from navkit.steering.crossing import Crossings
    from navkit.steering.following import Follower
    from navkit.steering.manners import (
        CREEP,
        RESTING_WEIGHT,
        insistence_of,
        size_up_neighbors,
        step_aside,
        walking_weight,
    )
    from navkit.steering.neighbors import NeighborGrid
    from navkit.steering.planning import Planner
    from navkit.steering.records import (
        BLOCKED,
        HORIZON_IN_RADII,
        MOVING,
        ON_LINK,
        PLANNING,
        REMOVED,
        SIGHT_IN_RADII,
    )
    from navkit.steering.roster import Roster

NEIGHBORS = cython.declare(i32, 10)
SPARE_NEIGHBORS = cython.declare(i32, 2)  # heeding these too is cheaper than weeding them out
SIGHT_FEEDBACK = cython.declare(f64, 0.01)  # how fast the search radius settles on one spare
# Lengths are in radii, and times in the time that an agent takes to walk its radius.
CELL_SIZE = cython.declare(f64, 5)
LOOKOUT = cython.declare(f64, 8)  # walls are sought this many times further than they matter
SHOVE = cython.declare(f64, 1.05)  # the most that being pushed adds to the top speed
# ORCA steers a slightly thinner body past walls, so that a gap of exactly the diameter is open.
WALL_SLACK = cython.declare(f64, 0.98)
# Half-planes are too cautious for a longer step round a corner. Sliding alone keeps it out.
LONGEST_GUIDED_STEP = cython.declare(f64, 1.5)
PUSH_ROUNDS = cython.declare(i32, 6)


@cython.final
@cython.cclass
class Crowd:
    roster: Roster
    follower: Follower
    surveyor: Surveyor
    unsorted: VecArray  # the positions of the living, in slot order
    count: i32
    grid: NeighborGrid
    avoidance: Avoidance
    contacts: Contacts
    end_cells: Ints  # for the bodies that were slid along walls; else NOWHERE
    arrivals: Arrivals
    crossings: Crossings
    dt: f64
    step_rate: f64
    fastest: f64
    smallest: f64
    largest: f64
    total_radius: f64

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.surveyor = roster.ground.new_surveyor()
        self.follower = Follower(roster, self.surveyor)
        self.crossings = Crossings(self.follower)
        self.arrivals = Arrivals(self.follower)
        self._allocate(16)

    def make_planner(self) -> Planner:
        return Planner(self.follower)

    def finish_link(self, slot: i32, serial: i64) -> None:
        self.crossings.finish(slot, serial)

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
        self.unsorted = zeroed("Vec", capacity)

    def step(self, dt: f64) -> None:
        if self.roster.is_still:
            return
        self.make_room()
        self.dt, self.step_rate = dt, 1 / dt
        self.roster.is_still = True
        self._list_positions()
        if self.count == 0:
            return
        cell_size = CELL_SIZE * self.total_radius / self.count
        self.grid.sort(self.unsorted, self.count, cell_size, 2 * self.smallest)
        for slot in range(self.roster.slot_count):
            if self.roster.walkers[slot].state not in (REMOVED, ON_LINK):
                self._describe(slot)
        self.contacts.count = 0
        first: i32 = 0
        while first < self.count:
            first = self._steer_batch(first)
        self._resolve_contacts()
        self._move()
        self._take_stock()

    @cython.cfunc
    def _list_positions(self) -> cython.void:
        count: i32 = 0
        fastest = largest = total_radius = 0.0
        smallest = INFINITY
        for slot in range(self.roster.slot_count):
            walker = cython.address(self.roster.walkers[slot])
            if walker.state == ON_LINK:
                self.crossings.advance(slot, self.dt)
            if walker.state not in (REMOVED, ON_LINK):
                self.unsorted[count], walker.place = walker.position, count
                count += 1
                fastest = max(fastest, walker.max_speed)
                smallest, largest = min(smallest, walker.radius), max(largest, walker.radius)
                total_radius += walker.radius
        self.count, self.fastest, self.total_radius = count, fastest, total_radius
        self.smallest, self.largest = smallest, largest

    @cython.cfunc
    @cython.inline
    def _describe(self, slot: i32) -> cython.void:
        walker = cython.address(self.roster.walkers[slot])
        walker.place = self.grid.places[walker.place]
        body = cython.address(self.grid.bodies[walker.place])
        progress = cython.address(self.roster.progress[slot])
        lookahead = HORIZON_IN_RADII * walker.radius
        body.preferred, body.insistence, body.weight = Vec(0, 0), 0, RESTING_WEIGHT
        body.is_walking = self._is_walking(slot)
        if body.is_walking:
            self.roster.is_still = False
            body.preferred = self.follower.preferred_velocity(slot, self.dt)
            body.insistence, body.weight = (
                insistence_of(progress, walker.room < 2 * walker.radius),
                walking_weight(slot),
            )
            away = distance_squared(walker.position, progress.target)
            if away < lookahead * lookahead and self.follower.is_on_last_leg(slot):
                lookahead = sqrt(away)  # what lies beyond the goal is no danger
        body.horizon = (
            max(lookahead / walker.max_speed, self.dt) if walker.max_speed > 0 else self.dt
        )
        body.weight *= walker.radius * walker.radius
        body.position, body.velocity = walker.position, walker.velocity
        body.radius, body.max_speed = walker.radius, walker.max_speed
        body.sight, body.room, body.slot = walker.sight, walker.room, slot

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
            self.avoidance.neighbors.add_to_batch(index, self.step_rate)
        self.avoidance.neighbors.make_planes()
        for index in range(first, stop):
            self._set_off(index, self._choose_velocity(index, index - first))
        return stop

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _find_neighbors(self, index: i32) -> cython.void:
        body = cython.address(self.grid.bodies[index])
        usual_limit = SIGHT_IN_RADII * body.radius
        closing = min(SHOVE * (body.max_speed + self.fastest) * self.dt, usual_limit)
        touching = 2 * body.radius + closing
        limit = max(usual_limit, touching) + self.largest - body.radius
        reach = self.grid.find_at_least(index, NEIGHBORS, max(body.sight, touching), limit)
        self.contacts.note_neighbors(index, touching)
        if body.insistence > 0:
            progress = cython.address(self.roster.progress[body.slot])
            body.leeway = size_up_neighbors(self.grid, index, progress)
        elif not (body.is_walking or same(body.velocity, Vec(0, 0))):
            body.preferred = step_aside(self.grid, index)
        spare = self.grid.found_count - NEIGHBORS
        if 0 <= spare <= SPARE_NEIGHBORS:
            body.sight = reach * (1 + SIGHT_FEEDBACK * (0.8 - spare))
        else:
            body.sight = (1 + 3 * SIGHT_FEEDBACK) * self.grid.keep_nearest(NEIGHBORS, limit)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _choose_velocity(self, index: i32, member: i32) -> Vec:
        body = cython.address(self.grid.bodies[index])
        horizon = max(body.horizon * (1.0 / HORIZON_IN_RADII), self.dt)  # walls keep still
        reach = body.radius + SHOVE * horizon * body.max_speed
        if body.max_speed * self.dt > LONGEST_GUIDED_STEP * body.radius:
            reach = -INFINITY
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
    def _set_off(self, index: i32, velocity: Vec) -> cython.void:
        body = cython.address(self.grid.bodies[index])
        if body.insistence > 0:
            forced = scale(sub(body.preferred, velocity), body.insistence)
            velocity = add(velocity, limited(forced, body.leeway * self.step_rate))
        elif not body.is_walking and rough_norm(velocity) < CREEP * body.max_speed:
            velocity = Vec(0, 0)
        self.contacts.ends[index] = along(body.position, velocity, self.dt)
        self._keep_out_of_walls(index)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _keep_out_of_walls(self, index: i32) -> cython.void:
        body = cython.address(self.grid.bodies[index])
        free = max(body.room - body.radius, 0.0)
        self.end_cells[index] = NOWHERE
        if distance_squared(self.contacts.ends[index], body.position) > free * free:
            self._slide(index)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _slide(self, index: i32) -> cython.void:
        """A step never bends: a slide that went round a corner would look like a jump over it."""
        body = cython.address(self.grid.bodies[index])
        radius = self.roster.ground.felt_radius(body.radius)
        start = self.follower.spot(body.slot)
        end = self.surveyor.slide(start, self.contacts.ends[index], radius)
        if distance(end.point, start.point) > radius:
            hit = self.surveyor.cast(start, end.point, radius / 2)
            if hit.fraction < 1:
                free = self.surveyor.cast(start, end.point, radius).fraction
                end = self.surveyor.slide(start, lerp(start.point, end.point, free), radius)
        end = self.surveyor.settle(end) if radius == 0 else end
        self.contacts.ends[index], self.end_cells[index] = end.point, end.cell

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _resolve_contacts(self) -> cython.void:
        self.contacts.pick_close_pairs()
        ignored = IGNORED_OVERLAP
        for _ in range(PUSH_ROUNDS):
            if not self.contacts.push_apart(ignored):
                break
            self.contacts.push_apart(ignored)
            ignored = DEEPEST_OVERLAP / 3  # the rest can wait for the next step
            while self.contacts.pushed.count > 0:
                index = self.contacts.take_pushed()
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
            walker.velocity = scale(step, self.step_rate)
            walker.sight = body.sight
            walker.room = body.room - norm(step)
            if not same(step, Vec(0, 0)):
                walker.position = self.contacts.ends[index]
                if self.end_cells[index] != NOWHERE:
                    walker.located, walker.cell = walker.position, self.end_cells[index]
            if not (same(step, Vec(0, 0)) and same(body.velocity, step)):
                self.roster.is_still = False

    @cython.cfunc
    def _take_stock(self) -> cython.void:
        for slot in range(self.roster.slot_count):
            if self._is_walking(slot):
                if self.follower.take_stock(slot, self.dt):
                    self.crossings.begin(slot)
                else:
                    self.arrivals.consider(slot, self.grid, self.largest)
        self.arrivals.admit()
