"""Ladders, jumps, teleporters and drops."""

import weakref
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from navkit.errors import InputError

if TYPE_CHECKING:
    from navkit.map.editing import EditableMap


@dataclass(frozen=True, eq=False)
class Link:
    """A way between two points that is not walked. It comes from a map's `add_link`."""

    start: tuple[float, ...]
    end: tuple[float, ...]
    cost: float
    """In the units of a walk's length."""
    two_way: bool
    name: str | None
    manual: bool
    """Whether agents wait on it until the game calls `finish_link`."""
    id: int
    _map: "weakref.ref[EditableMap]" = field(repr=False)

    @property
    def is_removed(self) -> bool:
        map = self._map()
        return map is not None and self not in map._backend.links

    def remove(self) -> None:
        """Agents that are on it still get across. Removing it again does nothing."""
        if (map := self._map()) and not self.is_removed:
            map._editor.remove_link(self)

    def __reduce__(self) -> tuple[Any, ...]:
        if (map := self._map()) is None:
            raise InputError("a link cannot be copied once its map is gone")
        return map._pickle_part(self)
