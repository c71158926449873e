"""A map's public methods for its areas and links."""

import reprlib
import weakref
from operator import methodcaller
from typing import Any

from navkit.errors import InputError
from navkit.geometry.arguments import (
    PointLike,
    as_count,
)
from navkit.geometry.scalars import as_flag, as_number
from navkit.geometry.shapes.prisms import read_prism
from navkit.geometry.shapes.reading import Shape
from navkit.map.areas import MAX_AREAS, Area, as_cost, as_speed, read_region
from navkit.map.core import MapCore
from navkit.map.edit.guard import EditGuard
from navkit.map.links import MAX_CAPACITY, Link, state_of
from navkit.map.records import MAX_LINKS
from navkit.scheduler.lock import synchronized


@synchronized
class AreasAndLinks(MapCore):
    """The methods of `Map` that add and list them, and that their handles call."""

    def add_area(
        self,
        shape: Shape,
        name: str,
        *,
        cost: float | None = None,
        speed: float = 1,
        elevation: float | None = None,
    ) -> Area:
        """Give part of the map its own cost or speed, such as a swamp or a road.

        Where areas overlap, the one added last counts. On a grid, an area takes the cells whose
        centres it covers, and multiplies their own cost.

        Args:
            shape: Any shape that has an area.
            name: The name by which `costs` overrides it, in a query or for an agent. Areas may
                share a name.
            cost: What a unit of length costs in it, where open ground costs 1. Less than 1 makes a
                road, and `math.inf` forbids it. By default it is `1 / speed`, so that the cheapest
                path is the quickest.
            speed: The share of their `max_speed` at which agents move in it, from 0.001 to 10. 1 by
                default. It holds for every agent, whatever its `costs`.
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
        region, share = read_region(plan), as_speed(speed)
        rate = 1 / share if cost is None else as_cost(cost, "cost")
        edit_queue, laid = self._editor.edit_queue, self._terrain.areas
        may_be_full = len(laid) + len(edit_queue) >= MAX_AREAS  # the exact count is slow
        if may_be_full and len(edit_queue.areas() if edit_queue else laid) >= MAX_AREAS:
            raise InputError(f"a map holds at most {MAX_AREAS:,} areas")
        area = Area(region, name, rate, self._editor.new_id(), weakref.ref(self), heights, share)
        self._set_area(area, True)
        return area

    def areas_at(self, point: PointLike) -> list[Area]:
        """List the areas whose shapes cover a point. The one that counts there comes first.

        Args:
            point: Any point, on the ground or off it. On a 3D mesh its height names the floor.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10))
            >>> mud = mesh.add_area(navkit.rect(4, 0, 2, 10), "mud", speed=0.25)
            >>> planks = mesh.add_area(navkit.rect(0, 4, 10, 2), "planks")
            >>> [area.name for area in mesh.areas_at((5, 5))]
            ['planks', 'mud']
        """
        return self._queries.areas_at(point)

    def add_link(
        self,
        start: PointLike,
        end: PointLike,
        *,
        cost: float | None = None,
        two_way: bool = True,
        name: str | None = None,
        manual: bool = False,
        duration: float | None = None,
        capacity: int | None = None,
    ) -> Link:
        """Join two points of the ground by a ladder, jump, teleporter or drop.

        For a body, the ends are moved clear of walls by up to twice its radius. If that is not
        enough, it does not take the link.

        Args:
            start: One end.
            end: The other end.
            cost: What crossing it costs, from 0 up. By default it is the straight distance.
            two_way: True by default. If false, it leads only from `start` to `end`.
            name: The name by which `costs` multiplies its cost, or with `math.inf` forbids it, in a
                query or for an agent. Links may share a name.
            manual: If true, an agent waits on the link until the game calls `Agent.finish_link`.
                False by default.
            duration: The seconds that a crossing takes, from 0 up. By default it takes as long as
                the agent would need to walk the straight distance.
            capacity: How many agents may be on it at once, from 1 up. By default, any number.

        Returns:
            A handle that shuts it, changes its cost and removes it.

        Raises:
            InputError: If an end is off the ground, or the map has 100,000 links already.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10))
            >>> portal = mesh.add_link((1, 5), (9, 5), cost=0)
            >>> mesh.find_path((0, 5), (10, 5)).cost
            2.0
        """
        first, last, length = self._queries.link_ends(start, end)
        if not isinstance(name, str | None):
            raise InputError(f"name must be a string or None, not {reprlib.repr(name)}")
        if len(self._backend.links) >= MAX_LINKS:
            raise InputError(f"a map holds at most {MAX_LINKS:,} links")
        link = Link(
            start=first,
            end=last,
            cost=length if cost is None else as_number(cost, "cost"),
            two_way=as_flag(two_way, "two_way"),
            name=name,
            manual=as_flag(manual, "manual"),
            duration=None if duration is None else as_number(duration, "duration"),
            capacity=None if capacity is None else as_count(capacity, "capacity", 1, MAX_CAPACITY),
            id=self._editor.new_id(),  # after the checks, so that a refused link uses up no id
            _map=weakref.ref(self),
        )
        self._editor.change_link(link, state_of(link))
        return link

    @property
    def areas(self) -> list[Area]:
        """A new list of the map's areas, in the order added."""
        return self._editor.edit_queue.areas()

    @property
    def links(self) -> list[Link]:
        """A new list of the map's links, in the order added."""
        return list(self._backend.links)

    def _has_area(self, area: Area) -> bool:
        return self._editor.edit_queue.desired(area.id) is area

    def _remove_area(self, area: Area) -> None:
        with self._lock:
            if self._has_area(area):
                self._set_area(area, False)

    def _set_area(self, area: Area, is_present: bool) -> None:
        """Add or remove an area, both in the index and for the searches."""
        change, swap = self._editor.part_log.change, self._backend.area_index.swap
        self._editor.repair()
        with EditGuard(self._lock):
            change(swap, area, is_present)
            try:
                self._editor.change_area(area.id, area if is_present else None)
            except BaseException:
                self._editor.journal.insist(lambda: change(swap, area, self._has_area(area)))
                raise

    def _has_link(self, link: Link) -> bool:
        return self._backend.links.find(link.id) is link

    def _change_link(self, link: Link, **changes: Any) -> None:
        with self._lock:
            if not self._has_link(link):
                raise InputError("this link has been removed from its map")
            state = state_of(link)._replace(**changes)
            if state != state_of(link):
                self._editor.change_link(link, state)

    def _remove_link(self, link: Link) -> None:
        with self._lock:
            if self._has_link(link):
                self._editor.change_link(link, None)

    def _pickle_part(self, part: Area | Link) -> tuple[methodcaller, tuple[object]]:
        """A copied area or link belongs to the copy of this map. A removed one stays removed."""
        if not part.is_removed:
            return methodcaller("_unpickle_part", part.id), (self,)
        values = {name: value for name, value in vars(part).items() if name[0] != "_"}
        return methodcaller("_unpickle_removed_part", type(part), values), (self,)
