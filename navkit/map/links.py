"""Off-mesh links: ladders, jumps, teleporters and drops."""

import weakref
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from navkit.errors import InputError

if TYPE_CHECKING:
    from navkit.map.map import Map


@dataclass(frozen=True, eq=False)
class Link:
    """A way between two points that is not walked: a ladder, jump, teleporter or drop.

    Links come from `Map.add_link`, and are Detour's off-mesh connections. Their attributes cannot
    be set.
    """

    start: tuple[float, ...]
    """The point where it begins, in map units."""
    end: tuple[float, ...]
    """The point where it ends."""
    cost: float
    """What crossing it costs, as the length of open ground that would cost the same."""
    two_way: bool
    """Whether it can also be crossed from `end` to `start`."""
    name: str | None
    """The name that the game gave it, or None. navkit does not use it."""
    manual: bool
    """Whether an agent waits on it until the game calls `Agent.finish_link`."""
    id: int
    """A number that identifies it on its map, and stays the same in a saved map."""
    _map: "weakref.ref[Map]" = field(repr=False)

    @property
    def is_removed(self) -> bool:
        """Whether it has been removed from its map."""
        map = self._map()
        return map is not None and self not in map._backend.links

    def remove(self) -> None:
        """Take the link off its map. Removing it again does nothing.

        Agents that are on it still get across.
        """
        if (map := self._map()) and not self.is_removed:
            map._editor.remove_link(self)

    def __reduce__(self) -> tuple[Any, ...]:
        if (map := self._map()) is None:
            raise InputError("a link cannot be copied once its map is gone")
        return map._pickle_part(self)
