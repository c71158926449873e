"""The edits that every kind of map takes."""

import functools
import reprlib
import weakref
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from operator import methodcaller
from typing import Any

from navkit.errors import FormatError, InputError
from navkit.geometry.arguments import PointLike, PointsLike, as_floats, as_points
from navkit.geometry.scalars import as_flag, as_number
from navkit.geometry.shapes.prisms import read_prism
from navkit.geometry.shapes.reading import Shape
from navkit.map.areas import MAX_AREAS, Area, as_cost, read_region
from navkit.map.backend import Backend
from navkit.map.edit.applier import EditApplier
from navkit.map.edit.editor import Editor
from navkit.map.edit.footprints import Bounds, Placement, read_footprint
from navkit.map.edit.patcher import MapPatcher
from navkit.map.links import Link
from navkit.map.obstacles import Obstacle
from navkit.map.query.queries import Queries
from navkit.map.records import ADDED_GROUND, MAX_LINKS, OBSTACLE, REMOVED_GROUND
from navkit.map.terrain import Terrain
from navkit.scheduler.sharing import synchronized

MAX_SHAPES = 1_000_000


@synchronized
class EditableMap(ABC):
    """Queries see an edit at once. Agents and requests follow it from the next tick."""

    def __init__(self, backend: Backend, bounds: Bounds, terrain: Terrain | None = None) -> None:
        self._backend, self._lock = backend, backend.lock
        self._terrain = terrain or Terrain(backend)
        self._queries = Queries(backend, self._terrain)
        # Held weakly, so that a map is freed without waiting for a collection.
        make_patcher = functools.partial(type(self)._new_patcher, weakref.proxy(self))
        self._editor = Editor(self._queries, bounds, make_patcher)
        self._obstacles: weakref.WeakValueDictionary[int, Obstacle] = weakref.WeakValueDictionary()

    @abstractmethod
    def _new_patcher(self, applier: EditApplier) -> MapPatcher: ...

    @abstractmethod
    def _change_ground(self, placement: Placement) -> None:
        """Add ground, or dig it out."""

    def _trying(self) -> AbstractContextManager[None]:
        """Round an edit that is undone before anything else sees it."""
        return nullcontext()

    def add_obstacle(
        self, shape: Shape, *, enabled: bool = True, elevation: float | None = None
    ) -> Obstacle:
        """Block the ground under `shape`. A line is a wall of no thickness.

        On a 3D mesh, a shape with heights or an `elevation` blocks that floor, and any other all.
        """
        footprint = read_footprint(shape, self._backend.up, elevation)
        placement = Placement(footprint, footprint.center, OBSTACLE, as_flag(enabled, "enabled"))
        return self._handle(self._place_new(placement))

    def add_ground(self, shape: Shape) -> None:
        """Make all of `shape` walkable for good: a bridge, or a hole in a wall. Obstacles stay."""
        self._change_ground(_earthwork(shape, self._backend.up, ADDED_GROUND))

    def remove_ground(self, shape: Shape) -> None:
        """Dig out all of `shape`. Only `add_ground` brings it back."""
        self._change_ground(_earthwork(shape, self._backend.up, REMOVED_GROUND))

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
        costs: Mapping[str, float] | None = None,
        elevation: float | None = None,
    ) -> bool:
        """Whether `reachable` would be false with this obstacle, for any of one or more starts.

        The map is left exactly as it was. Like an edit, it must not overlap other threads' queries.
        """
        up = self._backend.up
        footprint, numbers = read_footprint(shape, up, elevation), as_floats(start, "start")
        starts = as_points(
            [numbers] if numbers.ndim == 1 and numbers.size else numbers, "start", up=up
        ).tolist()
        self._backend.preview_edits()
        with self._trying():
            return self._editor.try_out(
                Placement(footprint, footprint.center, OBSTACLE),
                lambda: (
                    not all(self._queries.reachable(one, goal, radius, costs) for one in starts)
                ),
            )

    def add_area(
        self, shape: Shape, name: str, *, cost: float = 1, elevation: float | None = None
    ) -> Area:
        """Make each unit of length inside `shape` cost `cost`; `math.inf` forbids it.

        Areas may share a name, by which a query's `costs` overrides them. Where they overlap, the
        one added last counts.
        """
        if not isinstance(name, str):
            raise InputError(f"name must be a string, not {reprlib.repr(name)}")
        plan, heights = read_prism(shape, self._backend.up, elevation)
        region, rate = read_region(plan), as_cost(cost, "cost")
        edit_queue = self._editor.edit_queue
        may_be_full = len(self._terrain.areas) + len(edit_queue) >= MAX_AREAS
        if (
            may_be_full
            and len(edit_queue.areas() if edit_queue else self._terrain.areas) >= MAX_AREAS
        ):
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
        """Join two points of the ground by a ladder, jump or teleporter.

        `cost` is by default the straight distance, and may be anything from 0. An agent crosses
        by itself, in the time that a walk of that length takes, unless the link is `manual`.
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
        """In the order added."""
        placements = self._editor.edit_queue.placements()
        return [self._handle(id) for id, one in placements.items() if one.kind == OBSTACLE]

    @property
    def areas(self) -> list[Area]:
        return self._editor.edit_queue.areas()

    @property
    def links(self) -> list[Link]:
        return list(self._backend.links)

    def find_obstacle(self, id: int) -> Obstacle:
        """The one with that `id`."""
        is_id = isinstance(id, int) and 0 < id <= self._editor.last_id
        if not is_id or self._handle(id).is_removed:
            raise InputError(f"this map has no obstacle with the id {reprlib.repr(id)}")
        return self._handle(id)

    def _handle(self, id: int) -> Obstacle:
        obstacle = self._obstacles.get(id)
        if obstacle is None:
            obstacle = self._obstacles[id] = Obstacle(self, id)
        return obstacle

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

    def _pickle_part(self, part: Area | Link) -> tuple[methodcaller, tuple["EditableMap"]]:
        """A copied area or link belongs to the copy of this map. A removed one stays removed."""
        if not part.is_removed:
            return methodcaller("_unpickle_part", part.id), (self,)
        values = {name: value for name, value in vars(part).items() if name[0] != "_"}
        return methodcaller("_unpickle_removed_part", type(part), values), (self,)


def _earthwork(shape: Shape, up: int, kind: int) -> Placement:
    footprint = read_footprint(shape, up, is_obstacle=False)
    if footprint.has_lines:
        raise InputError("shape has a line, which has no area; a thin wall is an obstacle")
    return Placement(footprint, footprint.center, kind)
