"""Navigation for Python games: navmeshes, grids, paths and crowds, inside a frame budget.

Make a map (a `NavMesh`, `Grid` or `HexGrid`) and ask it for paths. To move agents, put the map in a
`World`, add agents, give them orders, and call `World.tick` once a frame. Lengths are in the map's
own units, such as pixels or metres, and times are in seconds.

Every public name is imported from `navkit` itself, apart from the debug drawing in `navkit.debug`.
The other modules are internal. Each imports only from those below it here:

- `cli`, `debug`: the command line, and drawing for debugging.
- `world`, `map_jobs`: the tick that drives everything, and building a map on a thread.
- `saving`, `pacing`: snapshots and checkpoints; the share of a tick that edits may take.
- `steering`: agents and crowds.
- `fields`, `hexes`: flow fields; maps of hexagons.
- `grid`, `traffic`: maps of square cells; units that step from cell to cell together.
- `turns`: routes and ranges in cells, for turn-based games.
- `navmesh`, `graphs`: maps of triangles; the game's own graphs and puzzles.
- `map`, `formats`: the queries and edits that all maps share; reading level files.
- `search`: the best-first loop, landmarks and hub labels.
- `scheduler`, `geometry`: budgets, jobs and the lock; vectors and shapes.
- `errors`: the exceptions.

Examples:
    >>> wall = navkit.rect(300, 0, 40, 420)
    >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 800, 600), wall)
    >>> world = navkit.World(mesh)
    >>> hero = world.add_agent((50, 50), radius=12, max_speed=180)
    >>> hero.move_to((700, 500))
    >>> for frame in range(600):
    ...     report = world.tick(budget_ms=2, dt=1 / 60)
    >>> hero.state.name
    'ARRIVED'
"""

__version__ = "0.2.0"

from navkit import _kernels  # noqa: F401  (first, so that the imports below find compiled code)
from navkit.errors import CancelledError, FormatError, InputError, NavkitError
from navkit.fields.flow_field import FlowField
from navkit.geometry.shapes.reading import circle, rect
from navkit.graphs.estimates import HeuristicReport
from navkit.graphs.graph import Graph, NegativeCycleError
from navkit.graphs.patterns import PatternDatabase, max_of, sum_of
from navkit.graphs.puzzles.solving import solve, step_solve
from navkit.graphs.route import Route
from navkit.grid.coarse_route import CoarseRoute
from navkit.grid.grid import Grid
from navkit.hexes.hex_grid import HexGrid
from navkit.map.areas import Area
from navkit.map.links import Link
from navkit.map.map import Map
from navkit.map.obstacles import Obstacle
from navkit.map.query.path import Path
from navkit.map.query.results import Hit, Nearest, Paths
from navkit.map.query.status import PathStatus
from navkit.map_jobs import MapJob, request_map
from navkit.navmesh.mesh import NavMesh, SurfaceMesh
from navkit.saving.checkpoints import Checkpoint
from navkit.saving.pickling import give_lasting_names as _give_lasting_names
from navkit.scheduler.jobs import Job
from navkit.search.replanner import Replanner
from navkit.search.stepping import Stepper, Visit
from navkit.steering.agents import Agent, Event
from navkit.steering.avoid.standalone import orca_velocities
from navkit.steering.groups import Group
from navkit.steering.states import AgentState, EventKind
from navkit.traffic.tile_traffic import TileTraffic
from navkit.turns.movement_range import MovementRange
from navkit.world.ticking import TickReport
from navkit.world.world import World

__all__ = [
    "Agent",
    "AgentState",
    "Area",
    "CancelledError",
    "Checkpoint",
    "CoarseRoute",
    "Event",
    "EventKind",
    "FlowField",
    "FormatError",
    "Graph",
    "Grid",
    "Group",
    "HeuristicReport",
    "HexGrid",
    "Hit",
    "InputError",
    "Job",
    "Link",
    "Map",
    "MapJob",
    "MovementRange",
    "NavMesh",
    "NavkitError",
    "Nearest",
    "NegativeCycleError",
    "Obstacle",
    "Path",
    "PathStatus",
    "Paths",
    "PatternDatabase",
    "Replanner",
    "Route",
    "Stepper",
    "SurfaceMesh",
    "TickReport",
    "TileTraffic",
    "Visit",
    "World",
    "circle",
    "max_of",
    "orca_velocities",
    "rect",
    "request_map",
    "solve",
    "step_solve",
    "sum_of",
]

# `Path` is compiled, so it cannot be renamed. Neither can it be pickled.
_give_lasting_names(globals()[name] for name in __all__ if name[0].isupper() and name != "Path")
