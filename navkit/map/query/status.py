"""How a path query ended."""

from enum import IntEnum

from navkit.map import records


class PathStatus(IntEnum):
    COMPLETE = records.COMPLETE
    """The path reaches the goal."""
    PARTIAL = records.PARTIAL
    """The goal cannot be reached, and the path ends as near to it as one can get."""
    UNREACHABLE = records.UNREACHABLE
    """Both ends are on the ground, but no route is wide enough to join them."""
    START_OUTSIDE = records.START_OUTSIDE
    """The start is in a wall or off the map."""
    GOAL_OUTSIDE = records.GOAL_OUTSIDE
    """The goal is in a wall or off the map."""
    GAVE_UP = records.GAVE_UP
    """A search of a puzzle met its limit of work or memory. There may still be a route."""
