"""The handle through which a game moves, toggles and removes an obstacle."""

from operator import methodcaller
from typing import Any

import shapely

from navkit.errors import InputError
from navkit.geometry.arguments import Point, PointLike
from navkit.geometry.positions import as_point
from navkit.geometry.records import FLAT, Y_UP
from navkit.geometry.scalars import LARGEST_NUMBER, as_flag
from navkit.map.edit.editor import Editor
from navkit.map.edit.footprints import Placement
from navkit.map.records import OBSTACLE
from navkit.scheduler.lock import synchronized


@synchronized
class Obstacle:
    """A shape that blocks a map until it is moved, disabled or removed.

    Obstacles come from `Map.add_obstacle`. Once one is removed, reading or setting its `position`,
    `enabled` or `shape` raises `InputError`.

    Examples:
        >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 2))
        >>> door = mesh.add_obstacle(navkit.rect(4, 0, 1, 2))
        >>> mesh.reachable((1, 1), (9, 1))
        False
        >>> door.enabled = False
        >>> mesh.reachable((1, 1), (9, 1))
        True
    """

    def __init__(self, map: object, editor: Editor, id: int) -> None:
        self._map = map  # kept alive by its obstacles, and pickled with them
        self._editor, self._lock, self._id = editor, editor.lock, id

    @property
    def id(self) -> int:
        """A number that stays the same in a saved map, where `Map.find_obstacle` takes it."""
        return self._id

    @property
    def position(self) -> Point:
        """The centre of its bounds, in map units. Set it to move the obstacle.

        An obstacle that stands on every floor of a 3D mesh has a height of 0, and keeps it.
        """
        footprint, position, _, _ = self._placement()
        up, height = self._editor.backend.up, sum(footprint.heights or ()) / 2
        x, y = position
        return (x, y) if up == FLAT else (x, height, y) if up == Y_UP else (x, y, height)

    @position.setter
    def position(self, position: PointLike) -> None:
        footprint, _, kind, enabled = self._placement()
        up = self._editor.backend.up
        point = list(as_point(position, "position", up))
        rise = point.pop(up) - self.position[up] if up else 0
        if rise and footprint.heights:
            footprint = footprint.raised(rise)
        moved = Placement(footprint, (point[0], point[1]), kind, enabled)
        if max(map(abs, moved.bounds)) > LARGEST_NUMBER:
            raise InputError(f"position must keep the obstacle within ±{LARGEST_NUMBER:g}")
        if moved != self._placement():
            self._editor.place(self._id, moved)

    @property
    def enabled(self) -> bool:
        """Whether it blocks the ground. Set it to false to open a door, and to true to shut it."""
        return self._placement().enabled

    @enabled.setter
    def enabled(self, enabled: bool) -> None:
        footprint, position, kind, before = self._placement()
        if as_flag(enabled, "enabled") != before:
            self._editor.place(self._id, Placement(footprint, position, kind, not before))

    @property
    def shape(self) -> shapely.Geometry:
        """Its shape where it stands now, as a shapely geometry."""
        return self._placement().shape

    @property
    def is_removed(self) -> bool:
        """Whether it has been removed from its map."""
        desired = self._editor.edit_queue.desired(self._id)
        return not isinstance(desired, Placement) or desired.kind != OBSTACLE

    def remove(self) -> None:
        """Take the obstacle off its map. Removing it again does nothing."""
        if not self.is_removed:
            self._editor.place(self._id, None)

    def _placement(self) -> Placement:
        placement = self._editor.edit_queue.desired(self._id)
        if not isinstance(placement, Placement) or placement.kind != OBSTACLE:
            raise InputError("this obstacle has been removed from its map")
        return placement

    def __reduce__(self) -> tuple[Any, ...]:
        return methodcaller("_unpickle_obstacle", self._id), (self._map,)

    def __repr__(self) -> str:
        if self.is_removed:
            return f"<Obstacle {self._id}, removed>"
        where = ", ".join(f"{number:.6g}" for number in self.position)
        return f"<Obstacle {self._id} at ({where}){'' if self.enabled else ', disabled'}>"
