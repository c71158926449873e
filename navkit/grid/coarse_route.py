"""A route over clusters of cells, whose details are found as they are needed."""

from collections.abc import Iterator, Mapping

from navkit.geometry.arguments import Point
from navkit.map.map import Map
from navkit.map.query.path import Path
from navkit.map.query.status import PathStatus

ENTRANCES_PER_LEG = 4  # a leg that had to pass through every gate would be some 5% dearer


class CoarseRoute:
    """From `Grid.coarse_route`. It is true when there is a route.

    Iterating over it finds one leg after another, each on the grid as it is by then.
    """

    def __init__(self, grid: Map, coarse_path: Path, costs: Mapping[str, float] | None) -> None:
        self._grid, self._costs = grid, None if costs is None else dict(costs)
        self.status: PathStatus = coarse_path.status
        points = coarse_path.points
        self.waypoints: list[Point] = points[:-1:ENTRANCES_PER_LEG] + points[-1:]
        """Where the legs begin and end."""

    def __bool__(self) -> bool:
        return bool(self.waypoints)

    def __iter__(self) -> Iterator[Path]:
        """A waypoint that an edit has cut off is skipped. If that is the goal, its leg is false."""
        reached = self.waypoints[:1]
        for number, waypoint in enumerate(self.waypoints[1:], 2):
            leg = self._grid.find_path(reached[-1], waypoint, costs=self._costs)
            if leg or number == len(self.waypoints):
                reached.append(waypoint)
                yield leg

    def __repr__(self) -> str:
        return f"<CoarseRoute {self.status.name}, {len(self.waypoints)} waypoints>"
