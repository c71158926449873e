"""One step of the whole crowd, like Detour's `dtCrowd::update`.

1. Agents on links, followers and formations advance (`Orders.advance`), and the ground sets
   each agent's top speed.
2. The agents that take part are collected, and sorted into a proximity grid.
3. Each gets a `Body` with its preferred velocity (`Chunk.describe`).
4. ORCA picks each velocity, and the move is slid along walls (`Chunk.steer`).
5. Cars move along their tracks (`Traffic`). Then bodies whose moves collide take turns, in the
   order of right of way (`Turns`).
6. The agents move, and their progress is checked (`Chunk.move`).
7. The actions that step 6 deferred are applied, in the order of the slots.

Phases 3, 4 and 6 are shared among threads. The result does not depend on how many there are.
"""

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.records import FLAT
from navkit.native import Bool, f64, i32, i64, kernel, perf_counter
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.contacts import Moves
from navkit.steering.command.orders import Orders
from navkit.steering.drive.traffic import Traffic
from navkit.steering.plan.giving_way import GivingWay
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    AIM_AGAIN,
    ARRIVE,
    AWAKE,
    DRIVES,
    ENTER_LINK,
    GIVE_WAY,
    IMMOVABLE,
    KEEP_NEW_PLACE,
    NO_COURSE,
    PASS_WAYPOINT,
    PLAN_BYPASS,
    PLAN_DETOUR,
    PLAN_DIVERSION,
    PLAN_NOTHING,
    RANKED,
    REJOIN,
    REPORT_BLOCKED,
    RETURN,
    REVIEW_YIELDING,
    SEEK_DETOUR,
    SEEK_DIVERSION,
    SLIP,
    SLIPPING,
)
from navkit.steering.state_machine import queue_plan, queued_plan_of, report_blocked
from navkit.steering.step.active_set import ActiveSet
from navkit.steering.step.chunk import Chunk, updated_estimate
from navkit.steering.step.ground_speed import GroundSpeeds
from navkit.steering.step.thread_pool import StepThreadPool
from navkit.steering.step.turns import Turns

CELL_SIZE = 5.0  # of the proximity grid, in mean radii
MIN_CHUNK_SIZE = 1000  # fewer bodies are not worth waking a thread for


@kernel
class Crowd:
    """Runs the phases of a step, and owns their scratch space."""

    pool: AgentPool
    orders: Orders
    ground_speeds: GroundSpeeds
    traffic: Traffic
    active_set: ActiveSet
    grid: BodyGrid
    moves: Moves
    turns: Turns
    giving_way: GivingWay
    chunks: list[Chunk]  # one for each thread that could be of use
    used_chunks: list[Chunk]  # those that this step needs
    workers: i32  # the most threads to use, counting the caller's
    thread_pool: StepThreadPool
    moves_agents: Bool  # false if a step sets only velocities
    finishing_time: f64  # the seconds that one body takes in phases 5 to 7; an estimate

    def __init__(self, orders: Orders, workers: i32, moves_agents: Bool) -> None:
        self.pool, self.orders = orders.pool, orders
        self.workers, self.moves_agents = workers, moves_agents
        self.ground_speeds = GroundSpeeds(self.pool)
        self.traffic = Traffic(orders, moves_agents)
        self.thread_pool = StepThreadPool(workers - 1)
        self._allocate(16)

    @kernel(public=True)
    def make_room(self, count: i32) -> None:
        """Grow the scratch space. Call it before adding agents, so a step need not allocate."""
        capacity = self.active_set.slots.shape[0]
        if count > capacity:
            self._allocate(max(count, 3 * capacity // 2))
        elif not self.chunks:
            self._allocate(capacity)

    @kernel(gil=True)
    def _allocate(self, capacity: i32) -> None:
        self._drop_scratch()
        self.active_set, self.grid = ActiveSet(self.pool, capacity), BodyGrid(capacity)
        self.moves = Moves(self.grid)
        chunks = [
            Chunk(self.active_set, self.moves, self.moves_agents)
            for _ in range(self._chunks_for(capacity))
        ]
        self.turns = Turns(cython.cast(Chunk, chunks[0]).local_steering)
        self.giving_way = GivingWay(self.orders.courses, self.grid)
        self.chunks = chunks  # last, since they stand for all the rest

    @kernel(gil=True)
    def _drop_scratch(self) -> None:
        """Have `make_room` make it anew."""
        self.chunks, self.used_chunks = [], []
        if self.active_set is not None:
            self.active_set.count = 0

    @kernel(gil=True)
    def _chunks_for(self, count: i32) -> i32:
        return max(min(self.workers, count // MIN_CHUNK_SIZE), 1)

    def step(self, dt: f64, deadline: f64) -> float:
        """Move all agents by `dt` seconds, aiming to finish by `deadline` on `perf_counter`.

        Returns the share of walking agents whose avoidance there was time to solve.
        """
        self.make_room(self.pool.slot_count)
        self.pool.follow_map()
        self.orders.advance(dt)
        self.ground_speeds.update()
        try:
            # Wake the threads early, going by the size of the last step.
            self.thread_pool.start_threads(self._chunks_for(self.active_set.count) - 1)
            return self._step(dt, deadline)
        except MemoryError:
            self._drop_scratch()  # it holds half a step
            raise
        finally:
            self.thread_pool.release_threads()

    @kernel(gil=True)
    def _step(self, dt: f64, deadline: f64) -> f64:
        self.active_set.least_tile_size = self.traffic.longest_lane()
        self.active_set.collect()
        if self.active_set.count == 0:
            return 1
        self.pool.steps += 1
        self._sort()
        steering_deadline = deadline - (
            self.finishing_time * self.active_set.count + self.traffic.least_time
        )
        self._share_out(dt, steering_deadline)
        self.thread_pool.run(Chunk.describe, self.used_chunks)
        self.thread_pool.run(Chunk.steer, self.used_chunks)
        if self.active_set.flags & DRIVES:
            self.traffic.drive_all(self.turns.steering, steering_deadline)
        else:
            self.traffic.least_time = 0
        began = perf_counter()
        chunk: Chunk
        for chunk in self.used_chunks:
            self.turns.note_collisions(chunk.local_steering.pairs)
        self.turns.take_all()
        self.thread_pool.run(Chunk.move, self.used_chunks)
        walking = coasted = 0
        self.giving_way.begin_step()
        for chunk in self.used_chunks:
            self._apply_deferred(chunk.monitor.deferred)
            walking, coasted = walking + chunk.walking, coasted + chunk.coasted
        self.orders.link_traversal.admit_applicants(dt)
        took = (perf_counter() - began) / self.active_set.count
        self.finishing_time = updated_estimate(self.finishing_time, took)
        return 1 - coasted / cython.cast(f64, max(walking, 1))

    def constraints(self, slot: i32, serial: i64) -> list[tuple[float, float, float]]:
        """The agent's ORCA half-planes in the latest step, for `Agent.constraints`."""
        flags = self.pool.agents[self.pool.checked_slot(slot, serial)].flags
        if not (flags & IMMOVABLE or self.pool.is_behind()):
            for index in range(
                self.active_set.count if self.pool.sleep_tiles[slot] == AWAKE else 0
            ):
                if self.grid.bodies[index].slot == slot:
                    return cython.cast(Chunk, self.chunks[0]).local_steering.planes_of(index)
        return []

    @kernel(gil=True)
    def _sort(self) -> None:
        active_set = self.active_set
        cell_size = CELL_SIZE * active_set.total_radius / active_set.count
        self.grid.flier_count = active_set.count - active_set.ground_count
        self.grid.sort(active_set.positions, active_set.count, cell_size, 2 * active_set.smallest)
        self.grid.largest = active_set.largest
        self.grid.has_floors = self.pool.backend.up != FLAT
        self.grid.floor_reach = self.pool.backend.floor_reach
        self.grid.is_ranked = active_set.flags & (RANKED | IMMOVABLE | SLIPPING) != 0
        self.grid.has_layers = active_set.flags & (RANKED | SLIPPING) != 0

    @kernel(gil=True)
    def _share_out(self, dt: f64, deadline: f64) -> None:
        """Split the active agents evenly among the chunks."""
        count: i64 = self.active_set.count
        parts: i64 = self._chunks_for(count)
        self.used_chunks = self.chunks[:parts]
        for part in range(parts):
            chunk: Chunk = self.used_chunks[part]
            chunk.first, chunk.stop = count * part // parts, count * (part + 1) // parts
            chunk.dt, chunk.deadline = dt, deadline

    @kernel(gil=True)
    def _apply_deferred(self, deferred: IntList) -> None:
        """Apply and clear the actions that a `ProgressMonitor` has deferred."""
        for index in range(0, deferred.count, 2):
            body, action = deferred.items[index], deferred.items[index + 1]
            slot = self.grid.bodies[body].slot
            if self.giving_way.just_yielded.has(body):
                continue  # the action was meant for its old course
            if (
                action in (PASS_WAYPOINT, ENTER_LINK, ARRIVE)
                and self.pool.agents[slot].course == NO_COURSE
            ):
                continue  # an earlier action has ended its walk
            if action == PASS_WAYPOINT:
                self.orders.courses.pass_waypoints(slot)
            elif action == ENTER_LINK:
                self.orders.link_traversal.apply(slot)
            elif action == ARRIVE:
                self.orders.courses.arrive(slot)
            elif action == GIVE_WAY:
                self.giving_way.give_way(body)
            elif action == REVIEW_YIELDING:
                self.giving_way.yielding.review(body)
            elif action == KEEP_NEW_PLACE:
                self.orders.courses.rest_here(slot)
            elif action == SLIP:
                self.giving_way.yielding.slip(body)
            elif action == RETURN:
                self.giving_way.yielding.walk_back(slot)
            elif action == REJOIN:
                self.orders.courses.rejoin(slot)
            elif action == AIM_AGAIN:
                self.orders.pursuits.aim_again(slot)
            elif action == SEEK_DIVERSION:
                if queued_plan_of(self.pool, slot) == PLAN_NOTHING:
                    queue_plan(self.pool, slot, PLAN_DIVERSION)
            elif action == REPORT_BLOCKED:
                report_blocked(self.pool, slot)
            else:
                self.orders.courses.seek(
                    slot, PLAN_DETOUR if action == SEEK_DETOUR else PLAN_BYPASS
                )
        deferred.count = 0

    def resume(self) -> None:
        """Call once the agents have been restored."""
        self.make_room(self.pool.slot_count)
        self.active_set.count = 0
        self.active_set.tile_size = 0  # the sleepers' tiles may be those of another size
        self.ground_speeds.are_plain = False
