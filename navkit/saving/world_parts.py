"""What the saving code sees of a world."""

from collections.abc import Callable
from dataclasses import dataclass, field

from navkit.fields.cache import FieldCache
from navkit.map.map import Map
from navkit.scheduler.jobs import Job, Scheduler
from navkit.steering.agents import Event, Handles
from navkit.steering.command.orders import Orders
from navkit.steering.plan.path_optimizer import PathOptimizer
from navkit.steering.plan.planner import Planner
from navkit.steering.pool import AgentPool
from navkit.steering.step.crowd import Crowd


@dataclass(slots=True, eq=False)
class WorldParts:
    """The parts of a world that have a state, and the few values that the world keeps itself."""

    map: Map
    pool: AgentPool
    orders: Orders
    planner: Planner
    optimizer: PathOptimizer
    crowd: Crowd
    cache: FieldCache
    scheduler: Scheduler
    handles: Handles
    end_round: Callable[[Job[None]], None]  # the callback of the planner's job
    is_planning: bool = False  # the planner's job is in the scheduler
    reviews: int = 0  # how many ticks have had paths to optimise
    events: list[Event] = field(default_factory=list)  # those that no tick has reported yet
    lost_jobs: list[int] = field(default_factory=list)  # the ids of those a snapshot left out
