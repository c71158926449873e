"""GeoJSON, taken as a flat plan: polygons are ground, and lines are walls on it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import shapely

from navkit.errors import FormatError
from navkit.formats.document import Document
from navkit.formats.files import Json
from navkit.formats.level import Level, Name
from navkit.formats.names import listed, tags_of
from navkit.formats.regions import Region
from navkit.geometry.arguments import FloatArray, as_points
from navkit.geometry.shapes.reading import read_shapes


class Features(Document):
    """A GeoJSON file's polygons and lines, each with its feature's name and properties."""

    def __init__(self, content: Json) -> None:
        self._features: list[tuple[shapely.Geometry, set[str]]] = []
        for feature in content["features"] if content["type"] == "FeatureCollection" else [content]:
            is_feature = feature["type"] == "Feature"
            properties = (is_feature and feature.get("properties")) or {}
            tags = tags_of(properties)
            tags |= {name for name in [properties.get("name")] if name and isinstance(name, str)}
            geometry = feature["geometry"] if is_feature else feature
            self._features += [(part, tags) for part in _parts(geometry)] if geometry else []

    def choices(self) -> dict[str, list[str]]:
        """The features' names and properties."""
        return {"names and properties": listed({t for _, tags in self._features for t in tags})}

    def select(self, name: str, region: Region, is_solid: bool) -> bool:
        """Add the features that have that name or property."""
        chosen = [part for part, tags in self._features if name in tags]
        region.add_geometries(np.array(chosen, object))
        return bool(chosen)

    def whole(self) -> Region:
        """Every feature."""
        region = Region()
        region.add_geometries(np.array([part for part, _ in self._features], object))
        return region

    def level(
        self,
        solid: Sequence[Name] | None,
        walkable: Sequence[Name] | None,
        costs: Mapping[Name, float],
    ) -> Level:
        """Nothing needs naming. Lines block, unless `solid` says what does."""
        ground = self.whole() if walkable is None else self.region("walkable", walkable)
        parts = read_shapes(ground.shapes(), "the geometry")
        if len(parts.polygons) == 0:
            raise FormatError("it holds no walkable polygon with an area")
        obstacles = self.region("solid", solid).shapes() if solid else parts.lines
        return Level(parts.polygons, obstacles, self.areas(costs))


def _parts(geometry: Json) -> Iterator[shapely.Geometry]:
    kind = geometry["type"]
    if kind == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from _parts(member)
        return
    if kind.removeprefix("Multi") not in ("Polygon", "LineString", "Point"):
        raise FormatError(f"{kind!r} is not a GeoJSON type here; letter case matters")
    members = geometry["coordinates"] if kind.startswith("Multi") else [geometry["coordinates"]]
    for member in filter(None, members):
        match kind.removeprefix("Multi"):
            case "Polygon":
                shell, *holes = map(_flat, member)
                yield shapely.Polygon(shell, holes)
            case "LineString":
                yield shapely.LineString(_flat(member))


def _flat(positions: list[list[float]]) -> FloatArray:
    return as_points([position[:2] for position in positions], "coordinates")
