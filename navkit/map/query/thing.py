"""`Thing`, a goal that has a shape, in the form that searches and steering read."""

import numpy as np
import shapely

from navkit.geometry.records import Extent, Vec
from navkit.geometry.shapes.contours import Contour
from navkit.geometry.shapes.prisms import Heights, height_band
from navkit.geometry.shapes.reading import segments_of
from navkit.geometry.vectors import along, distance, scale, sub, unit
from navkit.map.area_index import borders_of
from navkit.map.edit.footprints import contour_of
from navkit.map.outlines import encloses, nearest_on_outline
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import Bool, Readable, f64, i64, kernel

RANGE_SLACK = 1000.0  # in tolerances, since the map's walls are the thing's after rounding


@kernel
def share_in_sight(start: Location, end: Vec, ground: WallQuery, sight: WallQuery) -> f64:
    """How much of a line no wall hides. `start` is on `ground`, and `sight` ignores areas."""
    if sight is not ground:
        start = sight.locate_at(ground.place_of(start), end)
    return 0.0 if start.cell == NOWHERE else sight.cast(start, end, 0).fraction


@kernel
class Thing:
    """An obstacle, area or geometry as it stood when it was given. It never changes.

    Two are equal if they have the same outline, heights, solidity and source.
    """

    # Polygons that do not overlap, and lines. A point is a line of no length.
    parts: Readable[list[shapely.Geometry]]
    heights: Readable[Heights]
    floor_reach: Readable[f64]  # the map's if it has stacked floors, and else 0
    is_solid: Readable[Bool]  # whether it is a wall itself, as an obstacle is
    source_id: Readable[i64]  # the id of the obstacle or area; 0 for a geometry
    contour: Contour
    extent: Extent
    lowest: f64  # it is on the ground that is above this height...
    highest: f64  # ...and no higher than this one
    key: tuple[object, ...]  # what is compared

    def __init__(
        self,
        parts: list[shapely.Geometry],
        heights: Heights,
        floor_reach: f64,
        is_solid: Bool,
        source_id: i64,
    ) -> None:
        """There must be at least one part, and none that is empty."""
        self.parts, self.heights, self.floor_reach = parts, heights, floor_reach
        self.is_solid, self.source_id = is_solid, source_id
        self.contour = _contour_of_parts(parts)
        self.extent = self.contour.extent
        self.lowest, self.highest = height_band(heights if floor_reach else None, floor_reach)
        outline = self.contour.numbers.base.tobytes()
        self.key = outline, self.contour.border_count, heights, is_solid, source_id

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Thing):
            return False
        thing: Thing = other
        return self.key == thing.key

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def shape(self) -> shapely.Geometry:
        """As seen from above."""
        return self.parts[0] if len(self.parts) == 1 else shapely.GeometryCollection(self.parts)

    @kernel
    def nearest(self, point: Vec) -> Vec:
        """The nearest point of its outline, also from inside."""
        return nearest_on_outline(self.contour, point)

    @kernel
    def contains(self, point: Vec) -> Bool:
        return encloses(self.contour, point)

    @kernel
    def gap(self, point: Vec) -> f64:
        """The distance to it, which is 0 inside."""
        return 0.0 if self.contains(point) else distance(point, self.nearest(point))

    @kernel
    def outward(self, point: Vec) -> Vec:
        """The direction that leads straight away from it, or from inside straight out."""
        away = unit(sub(point, self.nearest(point)))
        return scale(away, -1) if self.contains(point) else away

    @kernel
    def onto_ring(self, point: Vec, gap: f64) -> Vec:
        """The point, moved straight to or from the outline until it is that far outside."""
        return along(self.nearest(point), self.outward(point), gap)

    @kernel
    def is_seen_from(self, location: Location, ground: WallQuery, sight: WallQuery) -> Bool:
        """Whether its nearest point is in sight, as in `share_in_sight`. Open ground always is."""
        if not self.is_solid:
            return True
        nearest = self.nearest(location.point)
        hidden = 1 - share_in_sight(location, nearest, ground, sight)
        return hidden * distance(location.point, nearest) <= RANGE_SLACK * ground.tolerance

    @kernel
    def covers_height(self, height: f64) -> Bool:
        """Whether ground of that height is on one of its floors."""
        return self.lowest < height <= self.highest


def _contour_of_parts(parts: list[shapely.Geometry]) -> Contour:
    if len(parts) == 1 and isinstance(parts[0], shapely.Polygon):
        return borders_of(parts[0])
    geometries = np.array(parts, dtype=object)
    is_line = shapely.get_dimensions(geometries) == 1
    borders = segments_of(shapely.get_rings(geometries[~is_line]))
    return contour_of(borders, segments_of(geometries[is_line]))
