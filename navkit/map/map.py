"""`Map`, the public queries and edits that meshes and grids share.

The methods hold the map's lock and carry the help. Each base class has one group of them. Here are
those that need the whole map: flow fields, preparing and saving.
"""

import os
import reprlib
import weakref
from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from navkit.errors import FormatError, InputError
from navkit.geometry.arguments import (
    AreaCosts,
    FieldAlgorithm,
    PointLike,
    PointsLike,
    UpAxis,
    as_path,
)
from navkit.geometry.shapes.reading import Shape
from navkit.map.areas import Area
from navkit.map.areas_and_links import AreasAndLinks
from navkit.map.links import Link
from navkit.map.obstacles import Obstacle
from navkit.map.path_queries import PathQueries
from navkit.map.place_queries import PlaceQueries
from navkit.map.prepare import Precomputing, PrepareRequest
from navkit.map.saving.archive import Document, pack, unpack, write_atomically
from navkit.map.saving.map_file import describe_map, fill_map
from navkit.map.shape_edits import ShapeEdits
from navkit.scheduler.budget import Budget
from navkit.scheduler.jobs import WORK_PER_SLICE
from navkit.scheduler.lock import synchronized
from navkit.scheduler.progress import check_progress

if TYPE_CHECKING:
    from navkit.fields.flow_field import FlowField


@synchronized
class Map(PathQueries, PlaceQueries, ShapeEdits, AreasAndLinks):
    """Walkable ground: the base class of `NavMesh`, `Grid` and `HexGrid`.

    Points and lengths are in the map's own units, such as pixels or metres. A point is any pair of
    numbers, or three numbers on a 3D mesh. One map serves bodies of every radius.

    Queries see an edit at once. Agents and requests follow it from the next `World.tick`. Any
    method may be called from any thread, and raises `InputError` for a wrong argument without
    changing anything.
    """

    _edits_undo_preparing = False  # whether an edit ends an unfinished `prepare`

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

    def _speedups(self) -> object:
        """The tables that `prepare` makes. They are compared, to tell when it has made more."""
        return self._backend.prepared

    def _preparation(self) -> Precomputing:
        """The work that a `PrepareRequest` does."""
        return self._backend.new_preparation()

    def _repr_svg_(self) -> str:
        from navkit.debug import Drawing

        return Drawing(self)._repr_svg_()

    # Pickles hold the names of the three `_unpickle` methods, so those must never change.

    def _unpickle_obstacle(self, id: int) -> Obstacle:
        return self._handle(id)

    def _unpickle_part(self, id: int) -> Area | Link:
        part = self._backend.links.find(id) or self._editor.edit_queue.desired(id)
        if not isinstance(part, Area | Link):
            raise FormatError("the pickle holds an area or a link that had been removed")
        return part

    def _unpickle_removed_part(self, kind: type[Area | Link], values: Any) -> Area | Link:
        return kind(**values, _map=weakref.ref(self))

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

    def find_obstacle(self, id: int) -> Obstacle:
        """Return the obstacle that has that `id`, as after loading a saved map.

        Raises:
            InputError: If the map has no such obstacle.
        """
        is_id = isinstance(id, int) and 0 < id <= self._editor.last_id
        if not is_id or self._handle(id).is_removed:
            raise InputError(f"this map has no obstacle with the id {reprlib.repr(id)}")
        return self._handle(id)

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
