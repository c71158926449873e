"""The handle of a shape that blocks a map for a while."""

from typing import TYPE_CHECKING, Any

import shapely

from navkit._kernels import LARGEST_NUMBER, as_flag, as_point
from navkit.errors import InputError
from navkit.geometry.arguments import Point, PointLike
from navkit.space.footprints import Placement
from navkit.space.records import OBSTRUCTED

if TYPE_CHECKING:
    from navkit.space.editing import EditableMap


class Obstacle:
    """It comes from a map's `add_obstacle`. Once it is removed, using it raises."""

    def __init__(self, map: "EditableMap", id: int) -> None:
        self._map, self._editor, self._id = map, map._editor, id

    @property
    def id(self) -> int:
        """It stays the same in a saved map, whose `find_obstacle` finds it again."""
        return self._id

    @property
    def position(self) -> Point:
        """The centre of its bounds. Setting it moves the obstacle."""
        return self._placement().position

    @position.setter
    def position(self, position: PointLike) -> None:
        footprint, before, kind, enabled = self._placement()
        moved = Placement(footprint, as_point(position, "position"), kind, enabled)
        if max(map(abs, moved.bounds)) > LARGEST_NUMBER:
            raise InputError(f"position must keep the obstacle within ±{LARGEST_NUMBER:g}")
        if moved.position != before:
            self._editor.place(self._id, moved)

    @property
    def enabled(self) -> bool:
        """Whether it blocks. A door is open while this is false."""
        return self._placement().enabled

    @enabled.setter
    def enabled(self, enabled: bool) -> None:
        footprint, position, kind, before = self._placement()
        if as_flag(enabled, "enabled") != before:
            self._editor.place(self._id, Placement(footprint, position, kind, not before))

    @property
    def shape(self) -> shapely.Geometry:
        """Where it is now."""
        return self._placement().shape

    @property
    def is_removed(self) -> bool:
        placement = self._editor.placements.get(self._id)
        return placement is None or placement.kind != OBSTRUCTED

    def remove(self) -> None:
        """Removing it again does nothing."""
        if not self.is_removed:
            self._editor.place(self._id, None)

    def _placement(self) -> Placement:
        if self.is_removed:
            raise InputError("this obstacle has been removed from its map")
        return self._editor.placements[self._id]

    def __reduce__(self) -> tuple[Any, ...]:
        return _handle_in, (self._map, self._id)

    def __repr__(self) -> str:
        if self.is_removed:
            return f"<Obstacle {self._id}, removed>"
        x, y = self.position
        return f"<Obstacle {self._id} at ({x:.6g}, {y:.6g}){'' if self.enabled else ', disabled'}>"


def _handle_in(map: "EditableMap", id: int) -> Obstacle:
    return map._handle(id)
