"""`Map`, the public queries and edits that meshes and grids share.

The methods here hold the map's lock and carry the help. Queries go on to `query.queries`, and edits
to `edit.editor`.
"""

import math
import os
import reprlib
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from operator import methodcaller
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from navkit.errors import FormatError, InputError
from navkit.geometry.arguments import (
    AreaCosts,
    FieldAlgorithm,
    FloatArray,
    GridHeuristic,
    PathAlgorithm,
    Point,
    PointLike,
    PointsLike,
    UpAxis,
    as_count,
    as_floats,
    as_path,
    as_points,
)
from navkit.geometry.axes import with_heights
from navkit.geometry.scalars import as_flag, as_number
from navkit.geometry.shapes.prisms import read_prism
from navkit.geometry.shapes.reading import Shape
from navkit.map.areas import MAX_AREAS, Area, as_cost, read_region
from navkit.map.edit.editor import Editor
from navkit.map.edit.footprints import Placement, read_footprint
from navkit.map.links import Link
from navkit.map.obstacles import Obstacle
from navkit.map.prepare import Precomputing, PrepareRequest
from navkit.map.query.batch import PathBatch
from navkit.map.query.batch_threads import solve_all
from navkit.map.query.flee import flee_aims, safest_place
from navkit.map.query.path import Path
from navkit.map.query.path_request import PathRequest
from navkit.map.query.queries import PathOptions, Queries
from navkit.map.query.results import Hit, Nearest, Paths
from navkit.map.query.stepping import NodeLabeller, SteppedPathSearch
from navkit.map.records import ADDED_GROUND, MAX_GOALS, MAX_LINKS, OBSTACLE, REMOVED_GROUND
from navkit.map.saving.archive import Document, pack, unpack, write_atomically
from navkit.map.saving.map_file import describe_map, fill_map
from navkit.map.terrain import Terrain
from navkit.scheduler.budget import Budget
from navkit.scheduler.jobs import WORK_PER_SLICE
from navkit.scheduler.lock import synchronized
from navkit.scheduler.progress import check_progress
from navkit.search.stepping import Stepper

if TYPE_CHECKING:
    from navkit.fields.flow_field import FlowField

MAX_SHAPES = 1_000_000
MAX_WORKERS = 256
MAX_RANDOM_POINTS = 100_000_000
# `random_points` stops drawing again once under this share of its draws are clear of walls. It
# counts a few hits in advance, so that bad luck in the first draws does not stop it.
MIN_HIT_RATE, ASSUMED_HITS = 1 / 500, 20
MIN_DRAWS = 256  # at a time


def _as_goals(points: PointsLike, name: str, up: int) -> FloatArray:
    goals = as_points(points, name, up=up)
    as_count(len(goals), f"the number of {name}", 0, MAX_GOALS)
    return goals


def _ground_change(shape: Shape, up: int, kind: int) -> Placement:
    """Read the shape of `add_ground` or `remove_ground`."""
    footprint = read_footprint(shape, up, is_obstacle=False)
    if footprint.has_lines:
        raise InputError("shape has a line, which has no area; a thin wall is an obstacle")
    return Placement(footprint, footprint.center, kind)


@synchronized
class Map(ABC):
    """Walkable ground: the base class of `NavMesh`, `Grid` and `HexGrid`.

    Points and lengths are in the map's own units, such as pixels or metres. A point is any pair of
    numbers, or three numbers on a 3D mesh. One map serves bodies of every radius.

    Queries see an edit at once. Agents and requests follow it from the next `World.tick`. Any
    method may be called from any thread, and raises `InputError` for a wrong argument without
    changing anything.
    """

    _labeller = NodeLabeller()  # names the nodes of `step_path`
    _edits_undo_preparing = False  # whether an edit ends an unfinished `prepare`

    def __init__(self, terrain: Terrain) -> None:
        self._terrain, self._backend, self._lock = terrain, terrain.backend, terrain.backend.lock
        self._queries = Queries(self._backend, terrain)
        self._editor = Editor(self._queries)
        self._idle_batches: list[PathBatch] = []  # of `find_paths`, for reuse
        self._obstacles: weakref.WeakValueDictionary[int, Obstacle] = weakref.WeakValueDictionary()

    if TYPE_CHECKING:

        @property
        def area(self) -> float:
            """The walkable area, in square map units."""

        @property
        def bounds(self) -> tuple[float, float, float, float]:
            """The least x and y of the ground, then the greatest."""

    # Queries.

    def find_path(
        self,
        start: PointLike,
        goal: PointLike,
        *,
        radius: float = 0,
        algorithm: PathAlgorithm = "auto",
        weight: float = 1,
        costs: AreaCosts | None = None,
        partial: bool = False,
        smooth: bool = False,
        heuristic: GridHeuristic = "auto",
    ) -> Path:
        """Find a path from `start` to `goal`. By default it is the shortest or cheapest.

        An end that is on the ground, but nearer to a wall than `radius`, is first moved clear of
        it. On a grid too, both ends are points: `find_route` takes cells.

        Args:
            start: Where the path begins.
            goal: Where it should end.
            radius: Of the body that walks it, in map units. The path keeps this far from walls, and
                takes no gap that is too narrow. 0 by default.
            algorithm: `"auto"` by default, which with a radius may give up 3% on a long way across
                a mesh. A mesh also has `"exact"`, always the shortest, and `"astar"`, which is
                faster and a little longer. A grid has `"astar"`, `"jps"`, `"dijkstra"`, `"bfs"`,
                `"greedy"`, `"theta"` and `"hierarchical"`.
            weight: 1 by default. A greater weight answers sooner, with a path that costs at most
                that many times too much.
            costs: Overrides the costs of areas for this query, by name, such as `{"swamp": 5}`.
                `math.inf` forbids an area.
            partial: If true, a goal that cannot be reached gives the path to the nearest point that
                can. False by default.
            smooth: On a grid, whether to cut corners by lines of sight. False by default. A mesh's
                paths are always smooth.
            heuristic: On a grid, the estimate that A* and greedy search use. By default it is the
                tightest that the grid's moves allow. A mesh has only `"auto"`.

        Returns:
            The path. If there is no route it is empty and false, and its `status` says why.

        Raises:
            InputError: If an argument is wrong, `costs` names an unknown area, or the algorithm
                does not suit this map.

        Examples:
            >>> wall = navkit.rect(4, 0, 2, 5)
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10), wall)
            >>> mesh.find_path((1, 1), (9, 1)).points
            [(1.0, 1.0), (4.0, 5.0), (6.0, 5.0), (9.0, 1.0)]
            >>> mesh.find_path((2, 8), (8, 8), radius=2.6).status.name
            'UNREACHABLE'
        """
        with self._lock:
            return self._queries.find_path(
                start, goal, radius, algorithm, weight, costs, partial, smooth, heuristic
            )

    def step_path(
        self,
        start: PointLike,
        goal: PointLike,
        *,
        radius: float = 0,
        algorithm: PathAlgorithm = "auto",
        weight: float = 1,
        costs: AreaCosts | None = None,
        partial: bool = False,
        smooth: bool = False,
        heuristic: GridHeuristic = "auto",
    ) -> Stepper[Path]:
        """Set up `find_path` to be run one expansion at a time, to watch how it searches.

        Args:
            start: Where the path begins.
            goal: Where it should end.
            radius: Of the body, in map units. 0 by default.
            algorithm: See `find_path`.
            weight: See `find_path`.
            costs: Overrides the costs of areas, by name.
            partial: See `find_path`.
            smooth: See `find_path`.
            heuristic: See `find_path`.

        Returns:
            A stepper, whose `result()` is the path. An edit of the map makes it start over.
        """
        with self._lock:
            options = self._options(radius, algorithm, weight, costs, partial, smooth, heuristic)
            request = PathRequest(start, goal, options)
            return Stepper(SteppedPathSearch(request, self._labeller), self._lock)

    def find_paths(
        self,
        starts: PointsLike,
        goals: PointsLike,
        *,
        workers: int = 1,
        radius: float = 0,
        algorithm: PathAlgorithm = "auto",
        weight: float = 1,
        costs: AreaCosts | None = None,
        partial: bool = False,
        smooth: bool = False,
        heuristic: GridHeuristic = "auto",
    ) -> Paths:
        """Find many paths in one call, which is quicker than `find_path` for each.

        Other threads may query the map and tick its worlds meanwhile.

        Args:
            starts: The points where the paths begin.
            goals: One goal for each start.
            workers: How many threads search side by side, from 1 (the default) to 256.
            radius: Of the body, in map units. 0 by default.
            algorithm: See `find_path`.
            weight: See `find_path`.
            costs: Overrides the costs of areas, by name.
            partial: See `find_path`.
            smooth: See `find_path`.
            heuristic: See `find_path`.

        Returns:
            The paths, in the order asked.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10))
            >>> mesh.find_paths([(1, 1), (1, 1)], [(4, 5), (20, 1)]).lengths.tolist()
            [5.0, inf]
        """
        firsts = as_points(starts, "starts", up=self._backend.up)
        lasts = as_points(goals, "goals", len(firsts), up=self._backend.up)
        workers = as_count(workers, "workers", 1, MAX_WORKERS)
        idle = self._idle_batches
        with self._lock:
            options = self._options(radius, algorithm, weight, costs, partial, smooth, heuristic)
            return Paths(
                self._lock.run_as_reader(lambda: solve_all(firsts, lasts, options, idle, workers))
            )

    def find_nearest(
        self,
        start: PointLike,
        goals: PointsLike,
        *,
        radius: float = 0,
        algorithm: PathAlgorithm = "auto",
        costs: AreaCosts | None = None,
    ) -> Nearest:
        """Find which of several goals is the cheapest to walk to, and the path there.

        Args:
            start: Where the path begins.
            goals: Up to 100,000 points.
            radius: Of the body, in map units. 0 by default.
            algorithm: See `find_path`.
            costs: Overrides the costs of areas, by name.

        Returns:
            The goal's index and the path. The index is None if no goal can be reached.

        Examples:
            >>> wall = navkit.rect(4, 0, 2, 5)
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10), wall)
            >>> mesh.find_nearest((3, 1), [(7, 1), (1, 6)]).goal_index
            1
        """
        options = self._options(radius, algorithm, costs=costs)
        return Nearest(
            *self._queries.find_nearest(start, _as_goals(goals, "goals", self._backend.up), options)
        )

    def walking_distances(
        self,
        start: PointLike,
        points: PointsLike,
        *,
        within: float | None = None,
        radius: float = 0,
        costs: AreaCosts | None = None,
    ) -> FloatArray:
        """Find what it costs to walk from `start` to each of several points.

        For very many points, `flow_field` is quicker.

        Args:
            start: Where the walks begin.
            points: Up to 100,000 points.
            within: Points that cost more than this are not searched for. Unlimited by default.
            radius: Of the body, in map units. 0 by default.
            costs: Overrides the costs of areas, by name.

        Returns:
            An array with a cost for each point; `inf` where there is no route or it is over
            `within`.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10))
            >>> mesh.walking_distances((1, 1), [(1, 4), (19, 1)], within=10).tolist()
            [3.0, inf]
        """
        limit = math.inf if within is None else as_number(within, "within")
        options = self._options(radius, costs=costs)
        return np.asarray(
            self._queries.distances(
                start, _as_goals(points, "points", self._backend.up), limit, options
            )
        )

    def flow_field(
        self,
        goals: PointLike | PointsLike | Shape,
        *,
        radius: float = 0,
        costs: AreaCosts | None = None,
        algorithm: FieldAlgorithm = "auto",
    ) -> "FlowField":
        """Build a field that gives the way to the nearest goal from everywhere on the map.

        Args:
            goals: A point, several points, or a shape.
            radius: Of the bodies that will follow the field, in map units. 0 by default.
            costs: Overrides the costs of areas, by name.
            algorithm: With `"auto"`, the default, the ways run at any angle. On a grid,
                `"dijkstra"` keeps to the grid's own moves.

        Returns:
            The field. It is repaired when the map is edited.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10))
            >>> field = mesh.flow_field((9, 5))
            >>> field.direction((1, 5)), field.distance((1, 5))
            ((1.0, 0.0), 8.0)
        """
        from navkit.fields.cache import flow_field  # fields import both kinds of map

        self._backend.preview_edits()
        return flow_field(self, goals, radius, costs, algorithm)

    def flee_point(
        self, start: PointLike, threats: PointsLike, distance: float, *, radius: float = 0
    ) -> Point | None:
        """Choose a place to run to that is far, on foot, from all the threats.

        It is the best of a few dozen places that the body can reach before a threat could, so it
        may be `start` itself.

        Args:
            start: Where the body is.
            threats: The points to get away from.
            distance: The furthest that the body may walk, in map units.
            radius: Of the body, in map units. 0 by default.

        Returns:
            The place, or None if `start` is off the ground.
        """
        up = self._backend.up
        dangers, reach = _as_goals(threats, "threats", up), as_number(distance, "distance")
        origin = as_points([start], "start", up=up)[0]
        aims = flee_aims(origin, reach, up)
        paths = self.find_paths(np.tile(origin, (len(aims), 1)), aims, radius=radius, partial=True)
        return safest_place(self._queries, paths, dangers, reach, radius)

    def prepare(self, progress: Callable[[float], object] | None = None) -> None:
        """Precompute tables from which shortest paths come several times sooner.

        It takes from milliseconds to seconds, so call it while loading, or use
        `World.request_prepare`. The tables are saved with the map. A map whose tables would be too
        large is left as it is: see `is_prepared`.

        Args:
            progress: A function that is called now and then with the share done, from 0 to 1.
        """
        check_progress(progress)
        with self._lock:
            self._editor.guide_by_all_areas()
            self._queries.query_filter(None)
        work, is_done = PrepareRequest(self), False
        while not is_done:
            with self._lock:
                self._lock.wait_for_readers()
                is_done = work.run(Budget(WORK_PER_SLICE))
            if progress is not None:
                progress(work.progress)

    @property
    def up(self) -> UpAxis | None:
        """The axis of height on a 3D mesh, `"y"` or `"z"`. None on a flat map."""
        return None

    @property
    def is_prepared(self) -> bool:
        """Whether the map has the tables that `prepare` makes. Edits can make a grid drop them."""
        self._backend.preview_edits()
        return self._has_speedups()

    def _has_speedups(self) -> bool:
        return self._backend.is_prepared()

    def wall_distance(self, point: PointLike) -> float:
        """Return the distance from `point` to the nearest wall, in map units.

        It is 0 for a point that is inside a wall or off the map.
        """
        with self._lock:
            return self._queries.wall_distance(point)

    def contains(self, point: PointLike, *, radius: float = 0) -> bool:
        """Return whether a body can stand at a point. Areas make no difference.

        Args:
            point: Where its centre would be.
            radius: Of the body, in map units. 0 by default.
        """
        with self._lock:
            return self._queries.contains(point, radius)

    def nearest(self, point: PointLike, *, radius: float = 0) -> Point | None:
        """Find the closest point, in a straight line, at which a body can stand.

        Use it to turn a click on a wall into a goal. Areas make no difference.

        Args:
            point: Any point, on the ground or off it.
            radius: Of the body, in map units. 0 by default.

        Returns:
            The point, or None if the body fits nowhere on the map.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10))
            >>> mesh.nearest((15, 5), radius=1)
            (9.0, 5.0)
        """
        with self._lock:
            return self._queries.nearest(point, radius)

    def reachable(
        self,
        start: PointLike,
        goal: PointLike,
        *,
        radius: float = 0,
        costs: AreaCosts | None = None,
    ) -> bool:
        """Return whether `find_path` would reach the goal. It needs no search, so it is quick.

        Args:
            start: Where the path would begin.
            goal: Where it would end.
            radius: Of the body, in map units. 0 by default.
            costs: Overrides the costs of areas, by name. Only those that are forbidden matter.
        """
        with self._lock:
            return self._queries.reachable(start, goal, radius, costs)

    def raycast(self, start: PointLike, end: PointLike, *, radius: float = 0) -> Hit | None:
        """Find the first wall that stops a straight move, as for a line of sight.

        Areas make no difference. From inside a wall, the move is stopped at once.

        Args:
            start: Where the move begins.
            end: Where it would end.
            radius: Of the moving body, in map units. 0 by default, which is a ray.

        Returns:
            Where it is stopped, or None if the way is free.

        Examples:
            >>> wall = navkit.rect(4, 0, 2, 5)
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10), wall)
            >>> mesh.raycast((1, 2), (9, 2), radius=1)
            Hit(point=(3.0, 2.0), normal=(-1.0, 0.0), fraction=0.25)
        """
        with self._lock:
            hit = self._queries.raycast(start, end, radius)
        return None if hit is None else Hit(*hit)

    def slide(self, start: PointLike, end: PointLike, *, radius: float = 0) -> Point:
        """Move a body toward `end`, gliding along the walls that it meets.

        Use it to move a player's character. Areas make no difference.

        Args:
            start: Where the body is. If it overlaps a wall there, it is moved clear first.
            end: Where it would get to with no wall in the way.
            radius: Of the body, in map units. 0 by default.

        Returns:
            Where the body gets to.

        Examples:
            >>> wall = navkit.rect(4, 0, 2, 5)
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10), wall)
            >>> mesh.slide((2, 1), (6, 3))
            (4.0, 3.0)
        """
        with self._lock:
            return self._queries.slide(start, end, radius)

    def random_points(self, n: int, *, radius: float = 0, seed: int | None = None) -> FloatArray:
        """Pick points at random, spread evenly over the places where a body can stand.

        If those are under 0.2% of the ground, the points crowd their border.

        Args:
            n: How many points.
            radius: Of the body, in map units. 0 by default.
            seed: A whole number from 0 up, which makes the points repeat. By default they differ
                each time.

        Returns:
            An array of shape (n, 2), or (n, 3) on a 3D mesh.

        Raises:
            InputError: If the body fits nowhere on the map.
        """
        n = as_count(n, "n", 0, MAX_RANDOM_POINTS)
        generator = np.random.default_rng(
            None if seed is None else as_count(seed, "seed", 0, 1 << 128)
        )
        corner = with_heights(np.array(self.bounds[:2]), 0, self._backend.up)
        if self.nearest(corner, radius=radius) is None and n > 0:
            raise InputError(f"a body of radius {radius} fits nowhere on this map")
        if radius == 0:
            return self._sample(n, generator)
        return self._sample_clear(n, generator, radius)

    def _sample_clear(self, n: int, generator: "np.random.Generator", radius: float) -> FloatArray:
        """Draw points until `n` are clear of walls. If too few are, move the rest clear."""
        kept = []
        drawn = found = 0
        while found < n and found + ASSUMED_HITS > drawn * MIN_HIT_RATE:
            draws = self._sample(max(n - found, MIN_DRAWS), generator)
            kept.append(draws[self._queries.contains_each(draws, radius)])
            drawn, found = drawn + len(draws), found + len(kept[-1])
        rest = self._sample(max(n - found, 0), generator)
        moved = np.array([self.nearest(point, radius=radius) for point in rest], dtype=np.float64)
        return np.concatenate([*kept, moved.reshape(rest.shape)])[:n]

    def _repr_svg_(self) -> str:
        from navkit.debug import Drawing

        return Drawing(self)._repr_svg_()

    @abstractmethod
    def _sample(self, n: int, generator: "np.random.Generator") -> FloatArray:
        """Points spread evenly over the ground."""

    def _options(
        self,
        radius: float = 0,
        algorithm: PathAlgorithm = "auto",
        weight: float = 1,
        costs: AreaCosts | None = None,
        partial: bool = False,
        smooth: bool = False,
        heuristic: GridHeuristic = "auto",
    ) -> PathOptions:
        """Check the options of a blocking query, which from here on sees all edits."""
        self._backend.preview_edits()
        return self._queries.options(radius, algorithm, weight, costs, partial, smooth, heuristic)

    def _speedups(self) -> object:
        """The tables that `prepare` makes. They are compared, to tell when it has made more."""
        return self._backend.prepared

    def _preparation(self) -> Precomputing:
        """The work that a `PrepareRequest` does."""
        return self._backend.new_preparation()

    # Edits.

    def add_obstacle(
        self, shape: Shape, *, enabled: bool = True, elevation: float | None = None
    ) -> Obstacle:
        """Block the ground under a shape, until the obstacle is moved, disabled or removed.

        Agents whose paths it blocks plan again. On a grid it blocks every cell that it enters.

        Args:
            shape: A polygon, a ring of points, a rectangle or a list of those. A line is a wall of
                no thickness.
            enabled: Whether it blocks from the start. True by default.
            elevation: On a 3D mesh, the height of the floor that it stands on. A shape with neither
                this nor heights of its own blocks every floor.

        Returns:
            A handle that moves, toggles and removes it.

        Raises:
            InputError: If the shape is empty or cannot be read.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10))
            >>> crate = mesh.add_obstacle(navkit.rect(4, 4, 2, 2))
            >>> mesh.contains((5, 5))
            False
            >>> crate.position = (8, 8)
            >>> mesh.contains((5, 5))
            True
        """
        footprint = read_footprint(shape, self._backend.up, elevation)
        placement = Placement(footprint, footprint.center, OBSTACLE, as_flag(enabled, "enabled"))
        return self._handle(self._place_new(placement))

    def add_ground(self, shape: Shape) -> None:
        """Make all of a shape walkable for good, such as a bridge or a hole in a wall.

        Obstacles still block it. A mesh can grow beyond its edge; a grid cannot, and opens only the
        cells that the shape covers wholly.

        Args:
            shape: Any shape that has an area.

        Raises:
            InputError: If the shape has a line, or the map is a 3D mesh.
        """
        self._change_ground(_ground_change(shape, self._backend.up, ADDED_GROUND))

    def remove_ground(self, shape: Shape) -> None:
        """Dig out all of a shape for good. Only `add_ground` brings the ground back.

        Args:
            shape: Any shape that has an area. On a grid it closes every cell that it enters.

        Raises:
            InputError: If the shape has a line.
        """
        self._change_ground(_ground_change(shape, self._backend.up, REMOVED_GROUND))

    def _place_new(self, placement: Placement) -> int:
        editor = self._editor
        if len(editor.applier.laid) + len(editor.edit_queue) >= MAX_SHAPES:
            raise InputError(f"a map holds at most {MAX_SHAPES:,} obstacles and changes of ground")
        return editor.add(placement)

    def would_block(
        self,
        shape: Shape,
        start: PointLike | PointsLike,
        goal: PointLike,
        *,
        radius: float = 0,
        costs: AreaCosts | None = None,
        elevation: float | None = None,
    ) -> bool:
        """Return whether an obstacle of that shape would cut the way to a goal.

        Use it to refuse a tower that would seal a maze. It needs no search, and leaves no trace on
        the map or on any world.

        Args:
            shape: As for `add_obstacle`.
            start: One point, or several. The answer is true if any of them would be cut off.
            goal: The point that they must be able to reach.
            radius: Of the bodies that must get through, in map units. 0 by default.
            costs: Overrides the costs of areas, by name.
            elevation: As for `add_obstacle`.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 3))
            >>> tower = navkit.rect(4, 0, 2, 2)
            >>> mesh.would_block(tower, (1, 1), (9, 1))
            False
            >>> mesh.would_block(tower, (1, 1), (9, 1), radius=0.6)
            True
        """
        up = self._backend.up
        footprint, numbers = read_footprint(shape, up, elevation), as_floats(start, "start")
        starts = as_points(
            [numbers] if numbers.ndim == 1 and numbers.size else numbers, "start", up=up
        ).tolist()
        self._backend.preview_edits()
        placement = Placement(footprint, footprint.center, OBSTACLE)
        with self._editor.trying(placement):
            return not all(self._queries.reachable(one, goal, radius, costs) for one in starts)

    def add_area(
        self, shape: Shape, name: str, *, cost: float = 1, elevation: float | None = None
    ) -> Area:
        """Give part of the map its own cost, such as a swamp or a road.

        Where areas overlap, the one added last counts. On a grid, an area takes the cells whose
        centres it covers, and multiplies their own cost.

        Args:
            shape: Any shape that has an area.
            name: The name by which `costs` overrides it, in a query or for an agent. Areas may
                share a name.
            cost: What a unit of length costs in it. 1 by default, like open ground. Less than 1
                makes a road, and `math.inf` forbids it.
            elevation: As for `add_obstacle`.

        Returns:
            A handle that removes it.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10))
            >>> river = mesh.add_area(navkit.rect(4, 0, 2, 10), "water", cost=math.inf)
            >>> mesh.reachable((1, 5), (9, 5))
            False
            >>> mesh.reachable((1, 5), (9, 5), costs={"water": 2})
            True
        """
        if not isinstance(name, str):
            raise InputError(f"name must be a string, not {reprlib.repr(name)}")
        plan, heights = read_prism(shape, self._backend.up, elevation)
        region, rate = read_region(plan), as_cost(cost, "cost")
        edit_queue, laid = self._editor.edit_queue, self._terrain.areas
        may_be_full = len(laid) + len(edit_queue) >= MAX_AREAS  # the exact count is slow
        if may_be_full and len(edit_queue.areas() if edit_queue else laid) >= MAX_AREAS:
            raise InputError(f"a map holds at most {MAX_AREAS:,} areas")
        area = Area(region, name, rate, self._editor.new_id(), weakref.ref(self), heights)
        self._editor.change_area(area.id, area)
        return area

    def add_link(
        self,
        start: PointLike,
        end: PointLike,
        *,
        cost: float | None = None,
        two_way: bool = True,
        name: str | None = None,
        manual: bool = False,
    ) -> Link:
        """Join two points of the ground by a ladder, jump, teleporter or drop.

        For a body, the ends are moved clear of walls by up to twice its radius. If that is not
        enough, it does not take the link.

        Args:
            start: One end.
            end: The other end.
            cost: What crossing it costs, from 0 up. By default it is the straight distance. An
                agent crosses in the time that a walk of that length takes.
            two_way: True by default. If false, it leads only from `start` to `end`.
            name: For the game's own use.
            manual: If true, an agent waits on the link until the game calls `Agent.finish_link`.
                False by default.

        Returns:
            A handle that removes it.

        Raises:
            InputError: If an end is off the ground, or the map has 4,096 links already.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10))
            >>> portal = mesh.add_link((1, 5), (9, 5), cost=0)
            >>> mesh.find_path((0, 5), (10, 5)).cost
            2.0
        """
        first, last, length = self._queries.link_ends(start, end)
        link_cost = length if cost is None else as_number(cost, "cost")
        if not isinstance(name, str | None):
            raise InputError(f"name must be a string or None, not {reprlib.repr(name)}")
        both_ways, waits = as_flag(two_way, "two_way"), as_flag(manual, "manual")
        if len(self._backend.links) >= MAX_LINKS:
            raise InputError(f"a map holds at most {MAX_LINKS:,} links")
        link = Link(
            first, last, link_cost, both_ways, name, waits, self._editor.new_id(), weakref.ref(self)
        )
        self._editor.add_link(link)
        return link

    @property
    def obstacles(self) -> list[Obstacle]:
        """A new list of the map's obstacles, enabled or not, in the order added."""
        placements = self._editor.edit_queue.placements()
        return [self._handle(id) for id, one in placements.items() if one.kind == OBSTACLE]

    @property
    def areas(self) -> list[Area]:
        """A new list of the map's areas, in the order added."""
        return self._editor.edit_queue.areas()

    @property
    def links(self) -> list[Link]:
        """A new list of the map's links, in the order added."""
        return list(self._backend.links)

    def find_obstacle(self, id: int) -> Obstacle:
        """Return the obstacle that has that `id`, as after loading a saved map.

        Raises:
            InputError: If the map has no such obstacle.
        """
        is_id = isinstance(id, int) and 0 < id <= self._editor.last_id
        if not is_id or self._handle(id).is_removed:
            raise InputError(f"this map has no obstacle with the id {reprlib.repr(id)}")
        return self._handle(id)

    def _handle(self, id: int) -> Obstacle:
        obstacle = self._obstacles.get(id)
        if obstacle is None:
            obstacle = self._obstacles[id] = Obstacle(self, self._editor, id)
        return obstacle

    def _has_area(self, area: Area) -> bool:
        return self._editor.edit_queue.desired(area.id) is area

    def _remove_area(self, area: Area) -> None:
        with self._lock:
            if self._has_area(area):
                self._editor.change_area(area.id, None)

    def _has_link(self, link: Link) -> bool:
        return link in self._backend.links

    def _remove_link(self, link: Link) -> None:
        with self._lock:
            if self._has_link(link):
                self._editor.remove_link(link)

    @abstractmethod
    def _change_ground(self, placement: Placement) -> None:
        """Add ground, or dig it out."""

    # Pickles hold the names of the three `_unpickle` methods, so those must never change.

    def _unpickle_obstacle(self, id: int) -> Obstacle:
        return self._handle(id)

    def _unpickle_part(self, id: int) -> Area | Link:
        parts: list[Area | Link] = [*self.areas, *self.links]
        for part in parts:
            if part.id == id:
                return part
        raise FormatError("the pickle holds an area or a link that had been removed")

    def _unpickle_removed_part(self, kind: type[Area | Link], values: Any) -> Area | Link:
        return kind(**values, _map=weakref.ref(self))

    def _pickle_part(self, part: Area | Link) -> tuple[methodcaller, tuple["Map"]]:
        """A copied area or link belongs to the copy of this map. A removed one stays removed."""
        if not part.is_removed:
            return methodcaller("_unpickle_part", part.id), (self,)
        values = {name: value for name, value in vars(part).items() if name[0] != "_"}
        return methodcaller("_unpickle_removed_part", type(part), values), (self,)

    # Saving. Each kind of map supplies the abstract methods, and its name as `_kind`.

    _kind: ClassVar[str]
    _kinds: ClassVar[dict[str, type["Map"]]] = {}
    _digested: tuple[object, bytes] = (None, b"")  # the moment of the last digest, and that digest

    def __init_subclass__(cls) -> None:
        if "_kind" in vars(cls):
            cls._kinds[cls._kind] = cls

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the map to a file, with its obstacles, areas, links and prepared data.

        The `load` of the map's class reads it back, whatever the file is called. If writing fails,
        any old file of that name is left as it was.

        Args:
            file: The path to write to. Its folder must exist.

        Raises:
            NavkitError: The file cannot be written.
        """
        write_atomically(as_path(file), pack(describe_map(self)))

    def __getstate__(self) -> tuple[bytes]:
        return (pack(describe_map(self)),)

    def __setstate__(self, state: tuple[bytes]) -> None:
        fill_map(self, unpack(state[0], "map"))

    @abstractmethod
    def _describe_ground(self) -> Document:
        """The ground without any shapes on it."""

    @abstractmethod
    def _digest_ground(self) -> bytes:
        """A hash of the ground without any shapes on it."""

    @abstractmethod
    def _describe_tables(self) -> Document:
        """What has been worked out from the ground and the shapes."""

    @abstractmethod
    def _set_up_ground(self, saved: Document, tables: Document | None) -> None:
        """Stands in for `__init__` when a map is loaded. `tables` is None if they are outdated."""

    @abstractmethod
    def _lay_shapes(self, tables: Document | None) -> None:
        """Make the ground agree with the loaded shapes, and take up any prepared data."""
