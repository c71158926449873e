"""Navigation for Python games: navmeshes, shortest paths and crowds inside a frame budget."""

__version__ = "0.1.0"

try:
    from navkit._kernels import Path
except ModuleNotFoundError as error:
    if error.name != "navkit._kernels":
        raise
    raise ImportError(
        "navkit's compiled kernels are missing. In a checkout, run `pip install .` or `make build`."
    ) from error

from navkit.errors import CancelledError, FormatError, InputError, NavkitError
from navkit.fields.exports import *  # noqa: F403
from navkit.geometry.shapes import circle, rect
from navkit.graphs.exports import *  # noqa: F403
from navkit.navmesh.mesh import NavMesh
from navkit.scheduler.jobs import Job
from navkit.space.areas import Area
from navkit.space.links import Link
from navkit.space.map import Map
from navkit.space.results import Hit, Nearest, Paths
from navkit.space.status import PathStatus
from navkit.steering.agents import Agent, Event
from navkit.steering.bare import orca_velocities
from navkit.steering.exports import *  # noqa: F403
from navkit.steering.groups import Group
from navkit.steering.states import AgentState, EventKind
from navkit.world import TickReport, World

__all__ = [
    "Agent",
    "AgentState",
    "Area",
    "CancelledError",
    "Event",
    "EventKind",
    "FormatError",
    "Group",
    "Hit",
    "InputError",
    "Job",
    "Link",
    "Map",
    "NavMesh",
    "NavkitError",
    "Nearest",
    "Path",
    "PathStatus",
    "Paths",
    "TickReport",
    "World",
    "circle",
    "orca_velocities",
    "rect",
]
