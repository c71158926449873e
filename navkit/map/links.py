"""Off-mesh links: ladders, jumps, teleporters and drops."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from navkit.errors import InputError
from navkit.geometry.arguments import Point


class LinkOwner(Protocol):
    """What the handle needs of its `Map`."""

    def _has_link(self, link: "Link") -> bool: ...

    def _remove_link(self, link: "Link") -> None: ...

    def _pickle_part(self, part: "Link") -> tuple[Any, ...]: ...


@dataclass(frozen=True, eq=False)
class Link:
    """A way between two points that is not walked: a ladder, jump, teleporter or drop.

    Links come from `Map.add_link`, and are Detour's off-mesh connections. Their attributes cannot
    be set.
    """

    start: Point
    """The point where it begins, in map units."""
    end: Point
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
    _map: Callable[[], LinkOwner | None] = field(repr=False)  # a weak reference

    @property
    def is_removed(self) -> bool:
        """Whether it has been removed from its map."""
        map = self._map()
        return map is not None and not map._has_link(self)

    def remove(self) -> None:
        """Take the link off its map. Removing it again does nothing.

        Agents that are on it still get across.
        """
        if map := self._map():
            map._remove_link(self)

    def __reduce__(self) -> tuple[Any, ...]:
        if (map := self._map()) is None:
            raise InputError("a link cannot be copied once its map is gone")
        return map._pickle_part(self)
