"""Every change of an agent's state, and the queue of agents that wait for the planner.

No other module assigns `AgentRecord.state`, so this table is complete:

| From                 | To                       | When                      | Function           |
|----------------------|--------------------------|---------------------------|--------------------|
| a free slot          | IDLE                     | it is added               | `mark_spawned`     |
| any but ON_LINK      | PLANNING                 | an order, or a cut path   | `replan`           |
| MOVING, BLOCKED      | PLANNING                 | its field cannot lead it  | `await_path`       |
| PLANNING             | MOVING                   | its plan is ready         | `finish_planning`  |
| any but ON_LINK      | MOVING                   | a course without a plan   | `start_moving`     |
| MOVING               | BLOCKED                  | it has long been stuck    | `report_blocked`   |
| BLOCKED              | MOVING                   | it gets on again          | `clear_blocked`    |
| MOVING, BLOCKED      | ON_LINK                  | it reaches a link         | `enter_link`       |
| ON_LINK              | IDLE, PLANNING, MOVING   | it lands                  | `leave_link`       |
| any but ON_LINK      | IDLE, ARRIVED, NO_PATH   | it stops                  | `come_to_rest`     |
| any                  | REMOVED                  | it is removed             | `remove_agent`     |

An agent on a link cannot change course. An order that it gets there sets the state that it will
land in.
"""

import cython

from navkit.geometry.positions import as_position
from navkit.geometry.records import Position, Vec
from navkit.map.links import Link
from navkit.native import INFINITY, Bool, Pointer, i32, kernel, sqrt
from navkit.steering.group_order import OrderTerms
from navkit.steering.pool import AgentPool, thing_order_of
from navkit.steering.records import (
    ARRIVED,
    BLOCKED,
    BOARDED,
    HAS_MOTION_LIMITS,
    HAS_TARGET,
    HOLDING,
    IDLE,
    MOVING,
    NO_COURSE,
    NO_PATH,
    ON_LINK,
    ORDER_FLAGS,
    PLAN_NOTHING,
    PLAN_PATH,
    PLANNING,
    QUEUED,
    REMOVED,
    RETURNING,
    AgentRecord,
)
from navkit.steering.thing_order import ThingOrder


@kernel(inline=True)
def queued_plan_of(pool: AgentPool, slot: i32) -> i32:
    """The kind of plan that the agent waits for, or PLAN_NOTHING."""
    return pool.requests[slot].queued_plan & ~QUEUED


@kernel(gil=True)
def queue_plan(pool: AgentPool, slot: i32, plan_kind: i32) -> None:
    """Replace the plan that the agent waits for. It keeps any place that it has in the queue."""
    request = cython.address(pool.requests[slot])
    was_waiting: Bool = queued_plan_of(pool, slot) != PLAN_NOTHING
    pool.waiting_count += (plan_kind != PLAN_NOTHING) - was_waiting
    request.queued_plan = plan_kind | (request.queued_plan & QUEUED)
    if plan_kind != PLAN_NOTHING and not request.queued_plan & QUEUED:
        request.queued_plan |= QUEUED
        pool.queue.append(slot)


@kernel(gil=True)
def take_queued_plan(pool: AgentPool, slot: i32) -> i32:
    """Clear and return the plan that a slot was queued for, once it has left the queue."""
    plan_kind = queued_plan_of(pool, slot)
    pool.waiting_count -= plan_kind != PLAN_NOTHING
    pool.requests[slot].queued_plan = PLAN_NOTHING
    return plan_kind


@kernel(gil=True)
def mark_spawned(pool: AgentPool, slot: i32) -> None:
    pool.agents[slot].state = IDLE


@kernel(gil=True)
def start_order(pool: AgentPool, slot: i32, goal: Position, terms: OrderTerms) -> None:
    """Make this the agent's present order, and ask for a path."""
    request, progress = cython.address(pool.requests[slot]), cython.address(pool.progress[slot])
    pool.group_orders[slot], gather_radius, progress.stop_distance = terms
    pool.may_have_visitors |= isinstance(terms[0], ThingOrder)
    progress.speed_limit, progress.march_beyond = INFINITY, 0
    progress.has_next_order = len(pool.queued_orders) > 0 and slot in pool.queued_orders
    request.goal = request.planned_goal = goal.point
    request.goal_height = request.planned_goal_height = goal.height
    request.number, request.blocked_formation_size = request.number + 1, 0
    pool.agents[slot].flags &= ~ORDER_FLAGS | HOLDING
    request.left_before_yielding = INFINITY
    request.station_tries = request.most_seated = 0
    forget_progress(pool, slot)
    request.diversion_cooldown = 2  # a hold-up may pass by itself
    pool.set_gather_radius(slot, gather_radius)
    replan(pool, slot)


@kernel(inline=True)
def forget_progress(pool: AgentPool, slot: i32) -> None:
    """The agent has another goal, so how long it has failed to near the old one means nothing."""
    request, progress = cython.address(pool.requests[slot]), cython.address(pool.progress[slot])
    request.least_left, request.setbacks, request.bypasses = INFINITY, 0, 0
    progress.jam_time = progress.fruitless_time = 0


@kernel(gil=True)
def retry_order(pool: AgentPool, slot: i32) -> None:
    """Set off again for a goal that was out of reach. A formation's members go as a plain group."""
    if pool.agents[slot].flags & HAS_TARGET or thing_order_of(pool, slot) is not None:
        replan(pool, slot)
        return
    progress, size = pool.progress[slot], pool.requests[slot].blocked_formation_size
    gather_radius = pool.agents[slot].radius * sqrt(size) if size else progress.gather_radius
    stop_distance = max(progress.stop_distance, 0.0)
    start_order(pool, slot, pool.final_goal(slot), (None, gather_radius, stop_distance))


@kernel(gil=True)
def start_next_order(pool: AgentPool, slot: i32) -> Bool:
    """Start the first of the agent's queued orders. Returns false if it has none."""
    if slot not in pool.queued_orders:
        return False
    goal, terms, (x, y) = pool.queued_orders[slot].pop(0)
    pool.requests[slot].goal_heading = Vec(x, y)
    if not pool.queued_orders[slot]:
        del pool.queued_orders[slot]
    pool.drop_course(slot)
    pool.requests[slot].stop_count += 1
    goal_group = pool.progress[slot].goal_group
    start_order(pool, slot, as_position(goal, "goal", pool.backend.up), terms)
    if goal_group != 0 and pool.progress[slot].goal_group != 0:
        pool.progress[slot].goal_group = goal_group  # it stays one group with those behind it
    return True


@kernel(public=True)
def replan(pool: AgentPool, slot: i32) -> None:
    """Ask for a new path to the goal. The agent keeps to any old course meanwhile."""
    if pool.agents[slot].state == ON_LINK:
        pool.requests[slot].state_after_link = PLANNING
        return
    if pool.agents[slot].course == NO_COURSE:
        pool.paths[slot] = None
    await_path(pool, slot)
    queue_plan(pool, slot, PLAN_PATH)


@kernel(gil=True)
def stop_and_replan(pool: AgentPool, slot: i32) -> None:
    """Like `replan`, for an agent whose old course is no longer safe to walk."""
    if pool.agents[slot].state != ON_LINK:
        come_to_rest(pool, slot, IDLE)
    replan(pool, slot)


@kernel(gil=True)
def await_path(pool: AgentPool, slot: i32) -> None:
    """Enter PLANNING without joining the queue, for an agent that the planner is serving."""
    pool.agents[slot].state = PLANNING


@kernel(gil=True)
def finish_planning(pool: AgentPool, slot: i32, is_partial: Bool) -> None:
    """The agent has its course. It stays in PLANNING if it has asked for another meanwhile."""
    pool.requests[slot].is_partial = is_partial
    if queued_plan_of(pool, slot) != PLAN_PATH:
        pool.agents[slot].state = MOVING


@kernel(gil=True)
def start_moving(pool: AgentPool, slot: i32) -> None:
    """The agent gets a course that it did not ask for, and so needs no queued plan."""
    queue_plan(pool, slot, PLAN_NOTHING)
    pool.agents[slot].state = MOVING


@kernel(gil=True)
def start_moving_to_goal(pool: AgentPool, slot: i32) -> None:
    """Like `start_moving`, for a course right to the goal. It also cancels a search under way."""
    start_moving(pool, slot)
    pool.requests[slot].stop_count += 1
    pool.requests[slot].is_partial = False


@kernel(gil=True)
def report_blocked(pool: AgentPool, slot: i32) -> None:
    if pool.agents[slot].state == MOVING:
        _enter_state(pool, slot, BLOCKED)


@kernel(inline=True)
def clear_blocked(agent: Pointer[AgentRecord]) -> None:
    """This is the one change of state that a step's threads make themselves."""
    agent.state = MOVING if agent.state == BLOCKED else agent.state


@kernel(gil=True)
def enter_link(pool: AgentPool, slot: i32, link: Link, state_after_link: i32) -> None:
    come_to_rest(pool, slot, ON_LINK)
    pool.agents[slot].velocity = Vec(0, 0)
    pool.requests[slot].state_after_link = state_after_link
    pool.links_in_use[slot] = link


@kernel(gil=True)
def leave_link(pool: AgentPool, slot: i32, landing: Position) -> None:
    """Put the agent down near `landing`, in the state that was chosen for it."""
    agent = cython.address(pool.agents[slot])
    del pool.links_in_use[slot]
    agent.flags &= ~BOARDED
    agent.velocity, agent.state = Vec(0, 0), pool.requests[slot].state_after_link
    pool.put_near(slot, landing)
    if agent.state == PLANNING:
        replan(pool, slot)
    elif agent.state == IDLE:
        pool.paths[slot] = None


@kernel(gil=True)
def stop_agent(pool: AgentPool, slot: i32) -> None:
    """Cancel all the agent's orders. An agent on a link first finishes crossing it."""
    pool.forget_orders(slot)
    if pool.agents[slot].state == ON_LINK:
        pool.requests[slot].state_after_link = IDLE
    else:
        come_to_rest(pool, slot, IDLE)
        pool.paths[slot] = None


@kernel(gil=True)
def remove_agent(pool: AgentPool, slot: i32) -> None:
    """Free the agent's slot."""
    pool.forget_orders(slot)
    come_to_rest(pool, slot, REMOVED)
    if pool.links_in_use:
        pool.links_in_use.pop(slot, None)
    pool.paths[slot] = None
    pool.agents[slot].serial, pool.turnover = 0, pool.turnover + 1
    pool.free_slots.push(slot)


@kernel(gil=True)
def come_to_rest(pool: AgentPool, slot: i32, state: i32) -> None:
    """End the agent's course, cancel its plans, and enter a state in which it does not walk."""
    queue_plan(pool, slot, PLAN_NOTHING)
    pool.requests[slot].stop_count += 1
    pool.drop_course(slot)
    if not pool.agents[slot].flags & HAS_MOTION_LIMITS:  # such an agent has to brake
        pool.agents[slot].velocity = Vec(0, 0)
    _enter_state(pool, slot, state)
    pool.wake(slot)


@kernel(gil=True)
def _enter_state(pool: AgentPool, slot: i32, state: i32) -> None:
    """Enter a state, with an event if the game is told of that state."""
    pool.agents[slot].state = state
    is_news: Bool = state != ARRIVED or not pool.agents[slot].flags & RETURNING
    if is_news and state in (ON_LINK, ARRIVED, BLOCKED, NO_PATH):
        pool.events.append((slot, pool.agents[slot].serial, state))
