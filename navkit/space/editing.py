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
from navkit.geometry.prisms import read_prism
from navkit.geometry.scalars import as_flag, as_number
from navkit.geometry.shapes import Shape
from navkit.scheduler.sharing import takes_turns
from navkit.space.areas import MOST_AREAS, Area, as_cost, read_region
from navkit.space.editor import Editor
from navkit.space.footprints import Bounds, Placement, read_footprint
from navkit.space.ground import Ground
from navkit.space.groundwork import Groundwork
from navkit.space.links import Link
from navkit.space.masons import Mason
from navkit.space.obstacles import Obstacle
from navkit.space.queries import Queries
from navkit.space.records import DUG_OUT, MOST_LINKS, OBSTRUCTED, PAVED
from navkit.space.terrain import Terrain

MOST_SHAPES = 1_000_000


@takes_turns
class EditableMap(ABC):
    """Queries see an edit at once. Agents and requests follow it from the next tick."""

    def __init__(self, ground: Ground, bounds: Bounds, terrain: Terrain | None = None) -> None:
        self._ground, self._turn = ground, ground.turn
        self._terrain = terrain or Terrain(ground)
        self._queries = Queries(ground, self._terrain)
        # Held weakly, so that a map is freed without waiting for a collection.
        hire = functools.partial(type(self)._new_mason, weakref.proxy(self))
        self._editor = Editor(self._queries, bounds, hire)
        self._obstacles: weakref.WeakValueDictionary[int, Obstacle] = weakref.WeakValueDictionary()

    @abstractmethod
    def _new_mason(self, groundwork: Groundwork) -> Mason: ...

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
        footprint = read_footprint(shape, self._ground.up, elevation)
        placement = Placement(footprint, footprint.center, OBSTRUCTED, as_flag(enabled, "enabled"))
        return self._handle(self._place_new(placement))

    def add_ground(self, shape: Shape) -> None:
        """Make all of `shape` walkable for good: a bridge, or a hole in a wall. Obstacles stay."""
        self._change_ground(_earthwork(shape, self._ground.up, PAVED))

    def remove_ground(self, shape: Shape) -> None:
        """Dig out all of `shape`. Only `add_ground` brings it back."""
        self._change_ground(_earthwork(shape, self._ground.up, DUG_OUT))

    def _place_new(self, placement: Placement) -> int:
        editor = self._editor
        if len(editor.groundwork.laid) + len(editor.backlog) >= MOST_SHAPES:
            raise InputError(f"a map holds at most {MOST_SHAPES:,} obstacles and changes of ground")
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
        up = self._ground.up
        footprint, numbers = read_footprint(shape, up, elevation), as_floats(start, "start")
        starts = as_points(
            [numbers] if numbers.ndim == 1 and numbers.size else numbers, "start", up=up
        ).tolist()
        self._ground.preview()
        with self._trying():
            return self._editor.try_out(
                Placement(footprint, footprint.center, OBSTRUCTED),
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
        plan, heights = read_prism(shape, self._ground.up, elevation)
        region, rate = read_region(plan), as_cost(cost, "cost")
        backlog = self._editor.backlog
        may_be_full = len(self._terrain.areas) + len(backlog) >= MOST_AREAS
        if may_be_full and len(backlog.areas() if backlog else self._terrain.areas) >= MOST_AREAS:
            raise InputError(f"a map holds at most {MOST_AREAS:,} areas")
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
        toll = length if cost is None else as_number(cost, "cost")
        if not isinstance(name, str | None):
            raise InputError(f"name must be a string or None, not {reprlib.repr(name)}")
        both_ways, waits = as_flag(two_way, "two_way"), as_flag(manual, "manual")
        if len(self._ground.links) >= MOST_LINKS:
            raise InputError(f"a map holds at most {MOST_LINKS:,} links")
        link = Link(
            first, last, toll, both_ways, name, waits, self._editor.new_id(), weakref.ref(self)
        )
        self._editor.add_link(link)
        return link

    @property
    def obstacles(self) -> list[Obstacle]:
        """In the order added."""
        placements = self._editor.backlog.placements()
        return [self._handle(id) for id, one in placements.items() if one.kind == OBSTRUCTED]

    @property
    def areas(self) -> list[Area]:
        return self._editor.backlog.areas()

    @property
    def links(self) -> list[Link]:
        return list(self._ground.links)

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
