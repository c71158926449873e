"""The public handle on a hierarchical route, whose legs are found as they are needed."""

from collections.abc import Iterator

from navkit.geometry.arguments import AreaCosts, Point
from navkit.map.map import Map
from navkit.map.query.path import Path
from navkit.map.query.status import PathStatus

ENTRANCES_PER_LEG = 4  # a route that had to pass through every entrance would be some 5% dearer


class CoarseRoute:
    """Waypoints across a grid, with the paths between them left until they are needed.

    It comes from `Grid.coarse_route`, and is true if there is a route. Iterating over it finds one
    leg after another, each as a `Path` on the grid as it is by then.
    """

    def __init__(self, grid: Map, coarse_path: Path, costs: AreaCosts | None) -> None:
        self._grid, self._costs = grid, None if costs is None else dict(costs)
        self.status: PathStatus = coarse_path.status
        """Whether the route reaches the goal, and if not, why."""
        points = coarse_path.points
        self.waypoints: list[Point] = points[:-1:ENTRANCES_PER_LEG] + points[-1:]
        """The points at which the legs begin and end, in map units. Empty without a route."""

    def __bool__(self) -> bool:
        return bool(self.waypoints)

    def __iter__(self) -> Iterator[Path]:
        """Yield the path of each leg in turn.

        A waypoint that an edit has cut off is skipped. If that is the goal, the last path is false.
        """
        reached = self.waypoints[:1]
        for number, waypoint in enumerate(self.waypoints[1:], 2):
            leg = self._grid.find_path(reached[-1], waypoint, costs=self._costs)
            if leg or number == len(self.waypoints):
                reached.append(waypoint)
                yield leg

    def __repr__(self) -> str:
        return f"<CoarseRoute {self.status.name}, {len(self.waypoints)} waypoints>"
