"""Shows a blocking path query only those waiting edits that could change its answer.

The query is first answered with the edits round its ends. Its cost then bounds how far a better
path could stray. If that brings more edits into view, it is answered again.
"""

from typing import TypeAlias

from navkit.geometry.arguments import FloatArray
from navkit.geometry.arrays import IntList
from navkit.geometry.extents import empty_extent, extent_grown, extent_including
from navkit.geometry.positions import as_positions
from navkit.geometry.records import Extent, PositionArray, Vec
from navkit.geometry.vectors import add, distance, lerp, sub
from navkit.map.backend import Backend, QueryFilter
from navkit.map.query.path import Path, path_extent
from navkit.map.records import COMPLETE, GOAL_OUTSIDE, START_OUTSIDE
from navkit.native import INFINITY, Bool, f64, i32, kernel, sqrt

FIRST_DETOUR = 1.25  # at first, a path is taken to be this many times the straight line
LINK_SLACK = 4.0  # in radii: how far a link's two ends may be moved in all, for a body to fit
MAX_LINKS_FOLLOWED = 256  # a query that could take more is not a local one

Landings: TypeAlias = "list[tuple[float, float, float]]"
"""Points that walks may begin at, each with the length that is left."""


@kernel(gc=False)
class EditView:
    """The box of ground that one query depends on. It only grows."""

    backend: Backend
    radius: f64  # of the query's body
    box: Extent

    def __init__(self, backend: Backend, radius: f64) -> None:
        self.backend, self.radius, self.box = backend, radius, empty_extent()

    @kernel(public=True)
    def show(self) -> Bool:
        """Show the edits that touch the box. Returns whether the query must be answered again."""
        version = self.backend.version
        if self.box.low.x == -INFINITY:
            self.backend.preview_edits()
        else:
            self.backend.preview_edits_and_areas_within(self.box)
        return self.backend.version != version

    @kernel(gil=True)
    def add_guess(self, start: Vec, goal: Vec) -> None:
        """Take in the ground that a path between two points probably depends on."""
        self._add_walks(start, goal, FIRST_DETOUR * distance(start, goal) + 4 * self.radius)

    def add_guesses(self, starts: FloatArray, goals: FloatArray) -> None:
        """`add_guess`, for each pair of rows."""
        firsts: PositionArray = as_positions(starts, self.backend.up)
        lasts: PositionArray = as_positions(goals, self.backend.up)
        for row in range(firsts.shape[0]):
            self.add_guess(firsts[row].point, lasts[row].point)

    def add_all_rivals(
        self, starts: FloatArray, goals: FloatArray, paths: list[Path], query_filter: QueryFilter
    ) -> None:
        """`add_rivals`, for each pair of rows and its path."""
        firsts: PositionArray = as_positions(starts, self.backend.up)
        lasts: PositionArray = as_positions(goals, self.backend.up)
        for row in range(len(paths)):
            self.add_rivals(firsts[row].point, lasts[row].point, paths[row], query_filter)

    @kernel(gil=True)
    def add_route(self, start: Vec, goal: Vec, path: Path) -> None:
        """Take in the ground that this one path needs, whether or not others are cheaper."""
        box = extent_including(extent_including(path_extent(path), start), goal)
        self._add(extent_grown(box, 2 * self.radius + _end_shifts(start, goal, path)))

    @kernel(gil=True)
    def add_rivals(self, start: Vec, goal: Vec, path: Path, query_filter: QueryFilter) -> None:
        """Take in every path from `start` to `goal` that could be as cheap as this answer."""
        if path.outcome == COMPLETE:
            slack = 2 * (_end_shifts(start, goal, path) + self.radius)
            length = self._longest_walk(path.total_cost, query_filter) + slack
            self._add_walks(start, goal, length)
            self._add_links(start, length, query_filter)
        elif path.outcome not in (START_OUTSIDE, GOAL_OUTSIDE):
            self._add_everything()

    @kernel(gil=True)
    def add_range(self, start: Vec, cost: f64, beyond: f64, query_filter: QueryFilter) -> None:
        """Take in all that can be reached for that cost, and the ground this far `beyond` it."""
        length = self._longest_walk(cost, query_filter) + beyond + 2 * self.radius
        self._add_walks(start, start, 2 * length)
        self._add_links(start, length, query_filter)

    @kernel(gil=True)
    def _longest_walk(self, cost: f64, query_filter: QueryFilter) -> f64:
        """An area that still waits may have a cost that the filter has not met."""
        least_override: f64 = min((query_filter.costs or {}).values(), default=1)
        least = min(least_override, self.backend.least_waiting_cost()) * query_filter.least
        return cost / least if least > 0 else INFINITY

    @kernel(gil=True)
    def _add_walks(self, start: Vec, goal: Vec, length: f64) -> None:
        """All walks of that length between the two points lie in an ellipse."""
        if length == INFINITY:
            self._add_everything()
            return
        span, middle = sub(goal, start), lerp(start, goal, 0.5)
        across = sqrt(max(length * length - span.y * span.y, 0.0)) / 2
        along = sqrt(max(length * length - span.x * span.x, 0.0)) / 2
        self._add(Extent(sub(middle, Vec(across, along)), add(middle, Vec(across, along))))

    @kernel(gil=True)
    def _add_links(self, start: Vec, length: f64, query_filter: QueryFilter) -> None:
        """Take in the links that a trip of that length could take, and the walks between them."""
        if self.backend.links.count == 0 or self.box.low.x == -INFINITY:
            return
        landings: Landings = [(start.x, start.y, length)]
        most_left: dict[int, float] = {}  # by way
        for _ in range(MAX_LINKS_FOLLOWED):
            landings.sort(key=_length_left)
            x, y, left = landings.pop()
            landings += self._cross_links(Vec(x, y), left, query_filter.least, most_left)
            if not landings:
                return
            if len(landings) > MAX_LINKS_FOLLOWED:
                break
        self._add_everything()

    @kernel(gil=True)
    def _cross_links(
        self, start: Vec, length: f64, least_rate: f64, most_left: dict[int, float]
    ) -> Landings:
        """Take in the walks to the links in reach, and from them. Returns the new landings."""
        links, ways, landings = self.backend.links, IntList(), []
        reach = extent_grown(Extent(start, start), length + LINK_SLACK * self.radius)
        links.entrances.collect(0, reach, ways)
        for index in range(ways.count):
            way: i32 = ways.items[index]
            toll = (
                distance(start, links.entrance_of(way)) + links.records[way >> 1].cost / least_rate
            )
            left = min(length + LINK_SLACK * self.radius - toll, length)
            if left >= 0 and left > most_left.get(way, -1.0):
                landing, most_left[way] = links.entrance_of(way ^ 1), left
                self._add(reach)
                self._add_walks(landing, landing, 2 * (left + LINK_SLACK * self.radius))
                landings.append((landing.x, landing.y, left))
        return sorted(landings)

    @kernel
    def _add(self, box: Extent) -> None:
        self.box = extent_including(extent_including(self.box, box.low), box.high)

    @kernel
    def _add_everything(self) -> None:
        self.box = Extent(Vec(-INFINITY, -INFINITY), Vec(INFINITY, INFINITY))


def _length_left(landing: tuple[float, float, float]) -> float:
    return landing[2]


@kernel(gil=True)
def _end_shifts(start: Vec, goal: Vec, path: Path) -> f64:
    """How far a path's ends are from the points that were asked for."""
    return distance(start, path.point(0)) + distance(goal, path.point(path.point_count - 1))
