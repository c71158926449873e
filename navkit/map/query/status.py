"""The status of a path query."""

from enum import IntEnum

from navkit.map import records


class PathStatus(IntEnum):
    """How a search ended: the `status` of a `Path` or a `Route`.

    Examples:
        >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10))
        >>> mesh.find_path((1, 1), (20, 1)).status == navkit.PathStatus.GOAL_OUTSIDE
        True
    """

    COMPLETE = records.COMPLETE
    """The path reaches the goal."""
    PARTIAL = records.PARTIAL
    """With `partial=True`: the goal cannot be reached, and the path ends as near as it can."""
    UNREACHABLE = records.UNREACHABLE
    """Both ends are on the ground, but no route that is wide enough joins them."""
    START_OUTSIDE = records.START_OUTSIDE
    """The start is in a wall or off the map."""
    GOAL_OUTSIDE = records.GOAL_OUTSIDE
    """The goal is in a wall or off the map."""
    GAVE_UP = records.GAVE_UP
    """A puzzle's search met its limit of work or memory. There may still be a route."""
