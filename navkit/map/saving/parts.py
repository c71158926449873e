"""Shapes, areas and links as documents, and back."""

from __future__ import annotations

import dataclasses
import weakref
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import shapely

from navkit.geometry.arguments import as_points
from navkit.geometry.positions import as_point
from navkit.geometry.scalars import LARGEST_NUMBER, as_flag, as_number
from navkit.geometry.shapes.prisms import Heights
from navkit.map.areas import MAX_PARTS, Area, as_cost
from navkit.map.edit.footprints import Placement, footprint_of
from navkit.map.links import Link
from navkit.map.records import ADDED_GROUND, OBSTACLE, REMOVED_GROUND
from navkit.map.saving.archive import Document, require, whole

if TYPE_CHECKING:
    from navkit.map.map import Map

ROLES = {"obstacle": OBSTACLE, "added ground": ADDED_GROUND, "removed ground": REMOVED_GROUND}
ROLE_NAMES = {kind: name for name, kind in ROLES.items()}
LAST_ID = 1 << 62


def describe_parts(parts: Iterable[shapely.Geometry]) -> list[Document]:
    return [
        {"rings": [shapely.get_coordinates(ring) for ring in shapely.get_rings(part)]}
        if isinstance(part, shapely.Polygon)
        else {"line": shapely.get_coordinates(part)}
        for part in parts
        if not shapely.is_empty(part)
    ]


def _read_part(part: Document) -> shapely.Geometry:
    if "line" in part:
        return shapely.LineString(as_points(part["line"], "a line"))
    shell, *holes = (as_points(ring, "a ring") for ring in part["rings"])
    return shapely.Polygon(shell, holes)


def describe_shape(id: int, placement: Placement) -> Document:
    return {
        "id": id,
        "role": ROLE_NAMES[placement.kind],
        "parts": describe_parts(placement.footprint.parts),
        "position": placement.position,
        "heights": placement.footprint.heights,
        "enabled": placement.enabled,
    }


def read_placement(shape: Document) -> Placement:
    parts = np.array([_read_part(part) for part in shape["parts"]], dtype=object)
    require(len(parts) and (shapely.is_valid(parts) & ~shapely.is_empty(parts)).all(), "a shape")
    is_polygon = shapely.get_dimensions(parts) == 2
    placement = Placement(
        footprint_of(
            parts[is_polygon], parts[~is_polygon], shape["role"] == "obstacle", read_heights(shape)
        ),
        as_point(shape["position"], "a position"),
        ROLES[shape["role"]],
        as_flag(shape["enabled"], "enabled"),
    )
    require(max(map(abs, placement.bounds)) <= LARGEST_NUMBER, "a position")
    return placement


def read_heights(part: Document) -> Heights:
    if part.get("heights") is None:
        return None
    low, high = as_point(part["heights"], "a shape's heights")
    return low, high


def read_name(name: object) -> str:
    require(isinstance(name, str), "a name")
    return str(name)


def describe_area(area: Area) -> Document:
    parts = describe_parts(shapely.get_parts(area.shape))
    return {
        "id": area.id,
        "name": area.name,
        "cost": area.cost,
        "parts": parts,
        "heights": area.heights,
    }


def read_region(saved: list[Document]) -> shapely.Geometry:
    parts: list[Any] = [_read_part(part) for part in saved]
    shape = shapely.MultiPolygon(parts) if len(parts) > 1 else (*parts, shapely.Polygon())[0]
    require(shapely.is_valid(shape) and shapely.get_dimensions(shape) == 2, "an area")
    return cast(shapely.Geometry, shape)


def read_area(area: Document, map: Callable[[], Map | None]) -> Area:
    shape, cost = read_region(area["parts"]), as_cost(area["cost"], "a cost")
    id = whole(area["id"], 1, LAST_ID // MAX_PARTS, "an id")
    return Area(shape, read_name(area["name"]), cost, id, map, read_heights(area))


def describe_area_part(area: Area) -> Document:
    return describe_area(area) | {"part": area._part}


def read_area_part(part: Document, map: Callable[[], Map | None], owner: Area | None) -> Area:
    """It may be all of one."""
    number = whole(part["part"], 0, MAX_PARTS - 1, "a part")
    return dataclasses.replace(read_area(part, map), _part=number, _whole=owner)


def describe_link(link: Link) -> Document:
    names = ("id", "start", "end", "cost", "two_way", "name", "manual")
    return {name: getattr(link, name) for name in names}


def read_link(link: Document, map: Map) -> Link:
    return Link(
        as_point(link["start"], "a link's start", map._backend.up),
        as_point(link["end"], "a link's end", map._backend.up),
        as_number(link["cost"], "a link's cost"),
        as_flag(link["two_way"], "two_way"),
        None if link["name"] is None else read_name(link["name"]),
        as_flag(link["manual"], "manual"),
        whole(link["id"], 1, LAST_ID, "an id"),
        weakref.ref(map),
    )
