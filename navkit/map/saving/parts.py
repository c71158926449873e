"""How a map's obstacles, areas and links are saved. Each is kept as the game gave it."""

import dataclasses
import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import shapely

from navkit.geometry.arguments import as_points
from navkit.geometry.scalars import LARGEST_NUMBER
from navkit.geometry.shapes.prisms import Heights
from navkit.map.areas import MAX_PARTS, Area, as_cost, as_speed
from navkit.map.edit.footprints import Placement, footprint_of
from navkit.map.links import MAX_CAPACITY, Link
from navkit.map.query.thing import Thing
from navkit.map.records import ADDED_GROUND, OBSTACLE, REMOVED_GROUND
from navkit.map.saving.archive import Document, Value, require
from navkit.map.saving.kinds import (
    COUNT,
    FLAG,
    FLAT_POINT,
    ID,
    MAX_ID,
    POINT,
    SIZE,
    TEXT,
    Converted,
    Defaulted,
    ListOf,
    Made,
    Maybe,
    Number,
    Whole,
)
from navkit.map.saving.state import Context, Kind

if TYPE_CHECKING:
    from navkit.map.map import Map

ROLES = {"obstacle": OBSTACLE, "added ground": ADDED_GROUND, "removed ground": REMOVED_GROUND}
ROLE_NAMES = {kind: name for name, kind in ROLES.items()}


class Outline(Kind):
    """One polygon or one line, which a file holds as arrays of its corners."""

    def write(self, value: shapely.Geometry, context: Context) -> Document:
        if isinstance(value, shapely.Polygon):
            return {"rings": [shapely.get_coordinates(ring) for ring in shapely.get_rings(value)]}
        return {"line": shapely.get_coordinates(value)}

    def read(self, saved: Document, context: Context, name: str) -> shapely.Geometry:
        if "line" in saved:
            return shapely.LineString(as_points(saved["line"], "a line"))
        shell, *holes = (as_points(ring, "a ring") for ring in saved["rings"])
        return shapely.Polygon(shell, holes)


def _without_empty(outlines: Iterable[shapely.Geometry]) -> list[shapely.Geometry]:
    return [outline for outline in outlines if not shapely.is_empty(outline)]


def _region(polygons: list[shapely.Polygon]) -> shapely.Geometry:
    only = (*polygons, shapely.Polygon())[0]
    region = shapely.MultiPolygon(polygons) if len(polygons) > 1 else only
    require(region.is_valid and shapely.get_dimensions(region) == 2, "an area")
    return region


def _placement(
    host: None,
    role: str,
    shape: list[shapely.Geometry],
    position: tuple[float, float],
    heights: Heights,
    enabled: bool,
) -> Placement:
    parts = np.array(shape, dtype=object)
    require(shape and (shapely.is_valid(parts) & ~shapely.is_empty(parts)).all(), "a shape")
    is_polygon = shapely.get_dimensions(parts) == 2
    footprint = footprint_of(parts[is_polygon], parts[~is_polygon], role == "obstacle", heights)
    placement = Placement(footprint, position, ROLES[role], enabled)
    require(np.abs(placement.bounds).max() <= LARGEST_NUMBER, "a position")
    return placement


def _describe_placement(placement: Placement) -> Document:
    return {
        "role": ROLE_NAMES[placement.kind],
        "shape": _without_empty(placement.footprint.parts),
        "position": placement.position,
        "heights": placement.footprint.heights,
        "enabled": placement.enabled,
    }


def _area(map: "Map | None", **values: Value) -> Area:
    return Area(**values) if map is None else Area(**values, _map=weakref.ref(map))


def _thing(host: object, parts: list[shapely.Geometry], **values: Value) -> Thing:
    require(parts and not shapely.is_empty(parts).any(), "a goal's shape")
    return Thing(parts, **values)


def new_link(map: "Map", **values: Value) -> Link:
    return Link(**values, _map=weakref.ref(map))


OUTLINES = ListOf(Outline())
REGION = Converted(OUTLINES, lambda region: _without_empty(shapely.get_parts(region)), _region)
HEIGHTS = Maybe(FLAT_POINT)  # the least and the greatest
PLACEMENT = Made(
    _placement,
    _describe_placement,
    role=TEXT,
    shape=OUTLINES,
    position=FLAT_POINT,
    heights=HEIGHTS,
    enabled=FLAG,
)
AREA = Made(
    _area,
    id=Whole(1, MAX_ID // MAX_PARTS),
    name=TEXT,
    cost=Converted(Number(), float, lambda cost: as_cost(cost, "a cost")),
    shape=REGION,
    heights=HEIGHTS,
    speed=Defaulted(Converted(Number(), float, as_speed), 1.0),
)
THING = Made(
    _thing, parts=OUTLINES, heights=HEIGHTS, floor_reach=SIZE, is_solid=FLAG, source_id=COUNT
)
LINK_VALUES: dict[str, Kind] = {
    "id": ID,
    "start": POINT,
    "end": POINT,
    "cost": SIZE,
    "two_way": FLAG,
    "name": Maybe(TEXT),
    "manual": FLAG,
    "enabled": Defaulted(FLAG, True),
    "duration": Defaulted(Maybe(SIZE), None),
    "capacity": Defaulted(Maybe(Whole(1, MAX_CAPACITY)), None),
}
LINK = Made(new_link, **LINK_VALUES)


def describe_shape(id: int, placement: Placement) -> Document:
    return {"id": id} | PLACEMENT.write(placement, Context())


def read_placement(shape: Document) -> Placement:
    placement: Placement = PLACEMENT.read(shape, Context(), "a shape")
    return placement


def describe_area(area: Area) -> Document:
    return AREA.write(area, Context())


def read_area(saved: Document, map: "Map | None") -> Area:
    area: Area = AREA.read(saved, Context(map), "an area")
    return area


def describe_area_part(area: Area) -> Document:
    """A large area is laid as several parts. A small one is its own part 0."""
    return describe_area(area) | {"part": area._part}


def read_area_part(saved: Document, map: "Map | None", whole: Area | None) -> Area:
    number = Whole(0, MAX_PARTS - 1).read(saved["part"], Context(), "a part")
    return dataclasses.replace(read_area(saved, map), _part=number, _whole=whole)
