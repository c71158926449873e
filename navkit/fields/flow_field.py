"""The public class `FlowField`."""

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.fields.factory import blank_like, unspread_copy, updated_field
from navkit.fields.field import Field
from navkit.fields.on_grid.grid_flood import GridFlood
from navkit.fields.reader import FieldReader
from navkit.geometry.arguments import BoolArray, FloatArray, Point, PointLike, PointsLike, as_points
from navkit.geometry.axes import plan_of
from navkit.geometry.scalars import as_number
from navkit.geometry.shapes.prisms import Heights, height_band
from navkit.map.edit.editor import Editor
from navkit.map.links import Link
from navkit.scheduler.lock import synchronized


@synchronized
class FlowField:
    """The way to the nearest goal from every point of a map, for moving units of your own.

    It comes from `Map.flow_field`, `World.request_flow_field` or `Agent.field`. It follows the
    map's edits: the first reading after one repairs the field, unless ticks have already.

    Points are in map units, and have three numbers on a 3D mesh. With a radius, gaps that are too
    narrow are closed and directions clear the corners, but distances are still those of a point.

    Examples:
        >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10), navkit.rect(9, 0, 2, 6))
        >>> field = mesh.flow_field((15, 3))
        >>> field.distance((5, 3)), field.direction((5, 3))
        (12.0, (0.8, 0.6))
    """

    def __init__(
        self,
        field: Field,
        area: shapely.Geometry | None = None,
        heights: Heights = None,
        *,
        is_shared: bool = True,
        may_be_partial: bool = True,
    ) -> None:
        self._last_reader, self._area = FieldReader(field, may_be_partial), area
        # If ticks count work, a world's field is only read: working on it would change them.
        self._shared: Field | None = field if is_shared else None
        self._own: Field | None = None if is_shared else field
        backend = field.query_filter.backend
        self._map_backend, self._up, self._lock = backend.own(), backend.up, backend.lock
        self._band = height_band(heights if backend.is_stacked else None, backend.floor_reach)
        self._inverted_from: tuple[FlowField, float] | None = (
            None  # the field to flee, and the gain
        )

    @property
    def _reader(self) -> FieldReader:
        self._map_backend.preview_edits()
        if not self._last_reader.is_current:
            self._last_reader = FieldReader(self._renewed())
        return self._last_reader

    def _renewed(self) -> Field:
        """Return a complete field for the map as it is now."""
        if self._inverted_from is not None:
            self._own = self._inverted_from[0]._flee_field(self._inverted_from[1])
            return self._own
        shared = self._shared
        editor = self._map_backend.editor()
        if shared and isinstance(editor, Editor) and editor._is_clocked:
            shared = self._shared = updated_field(shared, shared.present_filter())
            shared.complete()
        if shared and shared.known == np.inf and not (shared.is_stale or shared.is_renumbered()):
            return shared
        last = self._last_reader.field
        query_filter = last.present_filter()
        self._own = (
            updated_field(self._own, query_filter)
            if self._own
            else unspread_copy(last, query_filter)
        )
        self._own.complete()
        return self._own

    @property
    def _field(self) -> Field:
        return self._reader.field

    def distance(self, point: PointLike) -> float:
        """Return the cost of the way from a point to the nearest goal, or `inf` if there is none.

        Args:
            point: Where the way starts.

        Raises:
            InputError: `point` is not a point of finite numbers.
        """
        if self._area is None:
            with self._lock:
                return self._reader.distance(point)
        return float(self.distances([point])[0])

    def distances(self, points: PointsLike) -> FloatArray:
        """Return `distance` for many points at once, as an array of shape (n,).

        Args:
            points: An (n, 2) array or a list of points; (n, 3) on a 3D mesh.

        Raises:
            InputError: `points` has another shape, or a number is not finite.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10))
            >>> mesh.flow_field((15, 3)).distances([(15, 8), (30, 1)]).tolist()
            [5.0, inf]
        """
        asked = as_points(points, "points", up=self._up)
        distances: FloatArray = self._reader.distances(asked)
        if self._area is not None:
            inside = np.flatnonzero(self._are_in(self._area, asked))
            distances[inside[self._reader.are_on_ground(asked[inside])]] = 0
        return distances

    def direction(self, point: PointLike) -> Point:
        """Return the direction to walk from a point, as a vector of length 1.

        It is all zeros at a goal, and where no goal can be reached.

        Args:
            point: Where the unit is.

        Raises:
            InputError: `point` is not a point of finite numbers.
        """
        if self._area is None:
            with self._lock:
                return self._reader.direction(point)
        return tuple(self.directions([point])[0].tolist())

    def directions(self, points: PointsLike) -> FloatArray:
        """Return `direction` for many points at once, as an array with a row for each.

        Args:
            points: An (n, 2) array or a list of points; (n, 3) on a 3D mesh.

        Raises:
            InputError: `points` has another shape, or a number is not finite.
        """
        asked = as_points(points, "points", up=self._up)
        directions: FloatArray = self._reader.directions(asked)
        if self._area is not None:
            directions[self._are_in(self._area, asked)] = 0
        return directions

    def _are_in(self, area: shapely.Geometry, points: FloatArray) -> BoolArray:
        are_in: BoolArray = np.asarray(shapely.intersects_xy(area, *plan_of(points, self._up).T))
        if self._up:
            are_in &= (self._band[0] < points[:, self._up]) & (points[:, self._up] <= self._band[1])
        return are_in

    def cell_distances(self) -> FloatArray:
        """Return the distance from the centre of every square or hexagon, by `[row, column]`.

        Walls, and cells from which no goal can be reached, have `inf`.

        Raises:
            InputError: The map is a mesh.

        Examples:
            >>> grid = navkit.Grid([".#.", "..."], diagonal=False)
            >>> grid.flow_field((0.5, 0.5), algorithm="dijkstra").cell_distances().tolist()
            [[0.0, inf, 4.0], [1.0, 2.0, 3.0]]
        """
        terrain = self._map_backend.terrain()
        if terrain is not None and (centers := terrain.cell_centers()) is not None:
            return self.distances(centers.reshape(-1, 2)).reshape(centers.shape[:2])
        field = self._field
        if not isinstance(field.flood, GridFlood):
            raise InputError("only a field on a grid has cells; use distances(points)")
        costs = field.flood.cell_costs(field.known)
        if self._area is not None:
            reached = np.isfinite(costs)
            costs[reached] = self.distances(field.flood.centers(*np.nonzero(reached)))
        return costs

    def link(self, point: PointLike) -> Link | None:
        """Return the link whose near end the direction at a point leads straight to, or None.

        A unit that arrives at that end should cross the link.

        Args:
            point: Where the unit is.
        """
        return self._reader.link(point)

    def inverted(self, *, daring: float = 0.05) -> "FlowField":
        """Return a field that flees from this one's goals. Its distance is 0 at the safest place.

        It leads to where the distance gained, times `1 + daring`, most exceeds the walk there. So
        it leaves a dead end for open ground.

        Args:
            daring: 0 or more. A unit runs past a goal only for a gain of `2 / daring` times its
                distance from that goal.

        Raises:
            InputError: `daring` is negative or not finite.

        Examples:
            >>> hall = navkit.Grid(["........"])
            >>> hall.flow_field((0.5, 0.5)).inverted().direction((3.5, 0.5))
            (1.0, 0.0)
        """
        gain = 1 + as_number(daring, "daring")
        inverted = FlowField(self._flee_field(gain), is_shared=False)
        inverted._inverted_from = self, gain
        return inverted

    def _flee_field(self, gain: float) -> Field:
        """Flood from every place worth fleeing to. The less safe it is, the more it starts at."""
        field = blank_like(self._field)
        places = self._field.flood.flee_candidates(self._field.known)
        distances = self.distances(places)
        is_reached = np.isfinite(distances)
        distances = distances[is_reached]
        field.set_goals(places[is_reached], gain * (distances.max(initial=0) - distances), np.inf)
        field.complete()
        return field

    def __repr__(self) -> str:
        return f"<FlowField, radius {self._last_reader.field.flood.radius:g}>"
