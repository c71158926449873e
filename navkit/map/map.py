"""The queries that every kind of map answers."""

import math
import os
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import (
    FloatArray,
    Point,
    PointLike,
    PointsLike,
    as_count,
    as_path,
    as_points,
)
from navkit.geometry.axes import with_heights
from navkit.geometry.scalars import as_number
from navkit.geometry.shapes.reading import Shape
from navkit.map.editing import EditableMap
from navkit.map.prepare import PrepareRequest
from navkit.map.query.batch_threads import solve_all
from navkit.map.query.flee import flee
from navkit.map.query.path import Path
from navkit.map.query.path_request import PathRequest
from navkit.map.query.results import Hit, Nearest, Paths
from navkit.map.query.stepping import NodeLabeller, SteppedPathSearch
from navkit.map.records import MAX_GOALS
from navkit.map.saving.archive import Document, pack, unpack, write_atomically
from navkit.map.saving.map_file import describe_map, fill_map
from navkit.scheduler.budget import Budget
from navkit.scheduler.jobs import WORK_PER_SLICE
from navkit.scheduler.sharing import synchronized
from navkit.search.stepping import Stepper

if TYPE_CHECKING:
    from navkit.fields.flow_field import FlowField

MAX_WORKERS = 256
MAX_RANDOM_POINTS = 100_000_000
# Below this share of usable ground, drawing again is given up for moving the draws clear.
RAREST_ROOM = 1 / 500


def _as_goals(points: PointsLike, name: str, up: int) -> FloatArray:
    goals = as_points(points, name, up=up)
    as_count(len(goals), f"the number of {name}", 0, MAX_GOALS)
    return goals


@synchronized
class Map(EditableMap):
    """Walkable ground. Queries change nothing, and may come from several threads at once."""

    _labeller = NodeLabeller()
    _edits_undo_preparing = False

    if TYPE_CHECKING:

        @property
        def area(self) -> float:
            """The walkable area."""

        @property
        def bounds(self) -> tuple[float, float, float, float]:
            """The least x and y of the ground, then the greatest."""

    def find_path(
        self,
        start: PointLike,
        goal: PointLike,
        *,
        radius: float = 0,
        algorithm: str = "auto",
        weight: float = 1,
        costs: Mapping[str, float] | None = None,
        partial: bool = False,
        smooth: bool = False,
        heuristic: str = "auto",
    ) -> Path:
        """The route from `start` to `goal` for a body of `radius`.

        An end nearer to a wall than `radius` is moved clear of it. With `partial`, a goal that
        cannot be reached gives the route to the nearest point that can. A `weight` above 1
        answers sooner, with a path at most that many times too long. `costs` overrides those of
        named areas. `smooth` and `heuristic` are for grids: a mesh's paths are always smooth.
        """
        with self._lock:
            return self._queries.find_path(
                start, goal, radius, algorithm, weight, costs, partial, smooth, heuristic
            )

    def step_path(self, start: PointLike, goal: PointLike, **options: Any) -> Stepper[Path]:
        """`find_path`, with the same options, one expansion at a time."""
        with self._lock:
            request = PathRequest(start, goal, self._options(**options))
            return Stepper(SteppedPathSearch(request, self._labeller), self._lock)

    def find_paths(
        self,
        starts: PointsLike,
        goals: PointsLike,
        *,
        workers: int = 1,
        radius: float = 0,
        algorithm: str = "auto",
        weight: float = 1,
        costs: Mapping[str, float] | None = None,
        partial: bool = False,
        smooth: bool = False,
        heuristic: str = "auto",
    ) -> Paths:
        """`find_path` for each pair of rows, on `workers` threads."""
        firsts = as_points(starts, "starts", up=self._backend.up)
        lasts = as_points(goals, "goals", len(firsts), up=self._backend.up)
        workers = as_count(workers, "workers", 1, MAX_WORKERS)
        idle = self._queries.idle_batches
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
        algorithm: str = "auto",
        costs: Mapping[str, float] | None = None,
    ) -> Nearest:
        """The goal that is cheapest to get to, and the path there."""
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
        costs: Mapping[str, float] | None = None,
    ) -> FloatArray:
        """What it costs to get to each point; `inf` where that is impossible or over `within`."""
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
        costs: Mapping[str, float] | None = None,
        algorithm: str = "auto",
    ) -> "FlowField":
        """The way to the nearest goal from everywhere. `goals` is a point, several, or an area.

        Its ways run at any angle. On a grid, `algorithm="dijkstra"` keeps to the grid's own moves.
        """
        from navkit.fields.cache import flow_field  # fields are built on the kinds of map

        self._backend.preview_edits()
        return flow_field(self, goals, radius, costs, algorithm)

    def flee_point(
        self, start: PointLike, threats: PointsLike, distance: float, *, radius: float = 0
    ) -> Point | None:
        """A place within a walk of `distance` that is far on foot from all the `threats`.

        It is the best of a few dozen that it reaches before a threat can, so it may be `start`
        itself. None if `start` is off the ground.
        """
        dangers, reach = (
            _as_goals(threats, "threats", self._backend.up),
            as_number(distance, "distance"),
        )
        return flee(
            self, as_points([start], "start", up=self._backend.up)[0], dangers, reach, radius
        )

    def prepare(self, progress: Callable[[float], object] | None = None) -> None:
        """Precompute, so that shortest paths come sooner. `progress` is told the share done.

        A map whose tables would be too large is left as it is: see `is_prepared`.
        """
        if progress is not None and not callable(progress):
            raise InputError(f"progress must be a function that takes a number, not {progress!r}")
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
    def up(self) -> str | None:
        """The axis of height on a 3D mesh, "y" or "z". None on a flat map."""
        return None

    @property
    def is_prepared(self) -> bool:
        self._backend.preview_edits()
        return self._has_speedups()

    def _has_speedups(self) -> bool:
        return self._backend.is_prepared()

    def wall_distance(self, point: PointLike) -> float:
        """How far the nearest wall is; 0 from inside one."""
        with self._lock:
            return self._queries.wall_distance(point)

    def contains(self, point: PointLike, *, radius: float = 0) -> bool:
        """Whether a body of `radius` can stand at `point`."""
        with self._lock:
            return self._queries.contains(point, radius)

    def nearest(self, point: PointLike, *, radius: float = 0) -> Point | None:
        """The closest point at which a body of `radius` can stand; None if it fits nowhere."""
        with self._lock:
            return self._queries.nearest(point, radius)

    def reachable(
        self,
        start: PointLike,
        goal: PointLike,
        *,
        radius: float = 0,
        costs: Mapping[str, float] | None = None,
    ) -> bool:
        """Whether `find_path` would reach the goal. Takes no search."""
        with self._lock:
            return self._queries.reachable(start, goal, radius, costs)

    def raycast(self, start: PointLike, end: PointLike, *, radius: float = 0) -> Hit | None:
        """What stops a straight move, or None if it is free. From a wall, it stops at once."""
        with self._lock:
            hit = self._queries.raycast(start, end, radius)
        return None if hit is None else Hit(*hit)

    def slide(self, start: PointLike, end: PointLike, *, radius: float = 0) -> Point:
        """Where a body gets to when it moves toward `end`, gliding along the walls it meets."""
        with self._lock:
            return self._queries.slide(start, end, radius)

    def random_points(self, n: int, *, radius: float = 0, seed: int | None = None) -> FloatArray:
        """`n` points spread evenly over where a body of `radius` can stand."""
        n = as_count(n, "n", 0, MAX_RANDOM_POINTS)
        generator = np.random.default_rng(
            None if seed is None else as_count(seed, "seed", 0, 1 << 128)
        )
        corner = with_heights(np.array(self.bounds[:2]), 0, self._backend.up)
        if self.nearest(corner, radius=radius) is None and n > 0:
            raise InputError(f"a body of radius {radius} fits nowhere on this map")
        if radius == 0:
            return self._sample(n, generator)
        kept = [np.empty((0, len(corner)))]
        drawn = found = 0
        while found < n and (found + 20) > drawn * RAREST_ROOM:
            draws = self._sample(max(n - found, 256), generator)
            kept.append(draws[self._queries.contains_each(draws, radius)])
            drawn, found = drawn + len(draws), found + len(kept[-1])
        moved = [self.nearest(p, radius=radius) for p in self._sample(max(n - found, 0), generator)]
        return np.concatenate([*kept, np.array(moved, dtype=np.float64).reshape(-1, len(corner))])[
            :n
        ]

    def _repr_svg_(self) -> str:
        from navkit.debug import Drawing

        return Drawing(self)._repr_svg_()

    @abstractmethod
    def _sample(self, n: int, generator: "np.random.Generator") -> FloatArray:
        """Points spread evenly over the ground."""

    def _options(self, *arguments: Any, **keywords: Any) -> Any:
        """Those of a blocking query."""
        self._backend.preview_edits()
        return self._queries.options(*arguments, **keywords)

    def _speedups(self) -> object:
        """What `prepare` changes."""
        return self._backend.prepared

    def _preparation(self) -> Any:
        """The work that a `PrepareRequest` does."""
        return self._backend.new_preparation()

    # Saving. Each kind of map supplies the abstract methods, and its name as `_kind`.

    _kind: ClassVar[str]
    _kinds: ClassVar[dict[str, type["Map"]]] = {}
    _digested: tuple[object, bytes] = (None, b"")  # the moment of the last digest, and that digest

    def __init_subclass__(cls) -> None:
        if "_kind" in vars(cls):
            cls._kinds[cls._kind] = cls

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the map to a file, with its obstacles, areas, links and prepared data.

        `NavMesh.load` or `Grid.load` reads it back, whatever the file is called. If writing fails,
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
    def _describe_floor(self) -> Document:
        """The ground without any shapes on it."""

    @abstractmethod
    def _digest_floor(self) -> bytes:
        """A hash of the ground without any shapes on it."""

    @abstractmethod
    def _describe_tables(self) -> Document:
        """What has been worked out from the ground and the shapes."""

    @abstractmethod
    def _set_up_floor(self, floor: Document, tables: Document | None) -> None:
        """Stands in for `__init__` when a map is loaded. `tables` is None if they are outdated."""

    @abstractmethod
    def _lay_shapes(self, tables: Document | None) -> None:
        """Make the ground agree with the loaded shapes, and take up any prepared data."""
