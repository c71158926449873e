"""Ladders, jumps, teleporters and drops."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Link:
    """A way between two points that is not walked. It comes from a map's `add_link`."""

    start: tuple[float, float]
    end: tuple[float, float]
    cost: float
    """In the units of a walk's length."""
    two_way: bool
    name: str | None
    manual: bool
    """Whether agents wait on it until the game calls `finish_link`."""
