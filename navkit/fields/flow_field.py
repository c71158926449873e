"""The public face of a field."""

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.fields.factory import unspread_copy, updated_field
from navkit.fields.field import Field
from navkit.fields.reader import FieldReader
from navkit.geometry.arguments import BoolArray, FloatArray, Point, PointLike, PointsLike, as_points
from navkit.geometry.axes import plan_of
from navkit.geometry.scalars import as_number
from navkit.geometry.shapes.prisms import Heights, height_band
from navkit.map.links import Link
from navkit.scheduler.lock import synchronized


@synchronized
class FlowField:
    """The way to the nearest goal from every point. It comes from a map's `flow_field`.

    The first time that it is read after an edit, it is brought up to date, unless ticks have.
    """

    def __init__(
        self,
        field: Field,
        area: shapely.Geometry | None = None,
        heights: Heights = None,
        *,
        is_shared: bool = True,
    ) -> None:
        self._last_reader, self._area = FieldReader(field), area
        # A world's field is only read, since working on it would change that world's ticks.
        self._shared: Field | None = field if is_shared else None
        self._own: Field | None = None if is_shared else field
        backend = field.query_filter.backend
        self._map_backend, self._up, self._lock = backend.own(), backend.up, backend.lock
        self._band = height_band(heights if backend.is_stacked else None, backend.floor_reach)
        self._fleeing: tuple[FlowField, float] | None = None  # from what, and how daringly

    @property
    def _reader(self) -> FieldReader:
        self._map_backend.preview_edits()
        if not self._last_reader.is_current:
            self._last_reader = FieldReader(self._renewed())
        return self._last_reader

    def _renewed(self) -> Field:
        if self._fleeing is not None:
            self._own = self._fleeing[0]._flee_field(self._fleeing[1])
            return self._own
        shared = self._shared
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
        """What it costs to get to a goal; `inf` if none can be reached."""
        if self._area is None:
            with self._lock:
                return self._reader.distance(point)
        return float(self.distances([point])[0])

    def distances(self, points: PointsLike) -> FloatArray:
        asked = as_points(points, "points", up=self._up)
        distances: FloatArray = self._reader.distances(asked)
        if self._area is not None:
            inside = np.flatnonzero(self._are_in(self._area, asked))
            distances[inside[self._reader.are_on_ground(asked[inside])]] = 0
        return distances

    def direction(self, point: PointLike) -> Point:
        """Which way to walk, of unit length; `(0, 0)` at a goal, and where none can be reached."""
        if self._area is None:
            with self._lock:
                return self._reader.direction(point)
        return tuple(self.directions([point])[0].tolist())

    def directions(self, points: PointsLike) -> FloatArray:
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
        """On a grid, the distance from the centre of every cell, as `[row, column]`."""
        costs: FloatArray | None = self._field.cell_costs()
        if costs is None:
            raise InputError(
                "only a field on a grid, for a body no wider than a cell, has cells; "
                "use distances(points)"
            )
        if self._area is not None:
            reached = np.isfinite(costs)
            costs[reached] = self.distances(self._field.centers(*np.nonzero(reached)))
        return costs

    def link(self, point: PointLike) -> Link | None:
        """The link whose near end the direction at this point leads straight to, to cross it."""
        link: Link | None = self._reader.link(point)
        return link

    def inverted(self, *, daring: float = 0.05) -> "FlowField":
        """A field that flees from these goals. Its distances are 0 at the safest place.

        It leads to where the distance gained is greatest, less the walk there, so it leaves dead
        ends. With more `daring` the gain counts for more, and it passes nearer to the goals.
        """
        gain = 1 + as_number(daring, "daring")
        flight = FlowField(self._flee_field(gain), is_shared=False)
        flight._fleeing = self, gain
        return flight

    def _flee_field(self, gain: float) -> Field:
        field: Field = self._field.blank()
        places = self._field.flee_candidates()
        distances = self.distances(places)
        is_reached = np.isfinite(distances)
        distances = distances[is_reached]
        field.aim(places[is_reached], gain * (distances.max(initial=0) - distances), np.inf)
        field.complete()
        return field

    def __repr__(self) -> str:
        return f"<FlowField, radius {self._last_reader.field.body_radius:g}>"
