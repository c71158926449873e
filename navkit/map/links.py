"""Off-mesh links: ladders, jumps, teleporters and drops."""

import math
from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass, field
from typing import Any, NamedTuple, Protocol

from navkit.errors import InputError
from navkit.geometry.arguments import AreaCosts, Point
from navkit.geometry.scalars import as_flag, as_number

MAX_CAPACITY = 1_000_000


class LinkState(NamedTuple):
    """The attributes of a link that the game may change."""

    cost: float
    enabled: bool


class LinkOwner(Protocol):
    """What the handle needs of its `Map`."""

    def _has_link(self, link: "Link") -> bool: ...

    def _change_link(self, link: "Link", **changes: Any) -> None: ...

    def _remove_link(self, link: "Link") -> None: ...

    def _pickle_part(self, part: "Link") -> tuple[Any, ...]: ...


@dataclass(eq=False, kw_only=True)
class Link:
    """A way between two points that is not walked: a ladder, jump, teleporter or drop.

    Links come from `Map.add_link`, and are Detour's off-mesh connections. Only `cost` and `enabled`
    can be set, and that raises `InputError` once the link is removed.

    Examples:
        >>> mesh = navkit.NavMesh.from_polygons([navkit.rect(0, 0, 4, 4), navkit.rect(6, 0, 4, 4)])
        >>> ferry = mesh.add_link((4, 2), (6, 2))
        >>> ferry.cost = 12
        >>> mesh.find_path((1, 2), (9, 2)).cost
        18.0
        >>> ferry.enabled = False
        >>> mesh.reachable((1, 2), (9, 2))
        False
    """

    start: Point
    """The point where it begins, in map units."""
    end: Point
    """The point where it ends."""
    cost: float
    """What crossing it costs, as the length of open ground that would cost the same.

    Set it to any number from 0 up. Agents that are under way then look for a cheaper way.
    """
    two_way: bool
    """Whether it can also be crossed from `end` to `start`."""
    name: str | None
    """The name by which a query's `costs` multiplies its cost or forbids it, or None."""
    manual: bool
    """Whether an agent waits on it until the game calls `Agent.finish_link`."""
    id: int
    """A number that identifies it on its map, and stays the same in a saved map."""
    enabled: bool = True
    """Whether it may be taken. Set it to false to shut it. Agents on it still get across."""
    duration: float | None = None
    """The seconds that a crossing takes. With None, it takes as long as a straight walk would."""
    capacity: int | None = None
    """How many agents may be on it at once, or None for any number."""
    _map: Callable[[], LinkOwner | None] = field(repr=False)  # a weak reference, which is set last

    def __setattr__(self, name: str, value: object) -> None:
        if "_map" not in vars(self):
            vars(self)[name] = value
        elif name not in LinkState._fields:
            raise FrozenInstanceError(f"a link's {name} cannot be set; only cost and enabled can")
        elif (map := self._map()) is None:
            raise InputError("a link cannot be changed once its map is gone")
        else:
            checked = as_number(value, name) if name == "cost" else as_flag(value, name)
            map._change_link(self, **{name: checked})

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


def link_cost(link: Link, costs: AreaCosts | None) -> float:
    """What it costs under a query's `costs`, in which its name has a factor."""
    factor = costs.get(link.name, 1.0) if costs and link.name is not None else 1.0
    return math.inf if factor == math.inf else factor * link.cost


def state_of(link: Link) -> LinkState:
    return LinkState(link.cost, link.enabled)
