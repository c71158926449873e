"""What every kind of map saves: the shapes, areas and links that it was given."""

import hashlib
import os
import pathlib
import struct
import weakref
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Self, cast

import numpy as np
import shapely

from navkit._kernels import LARGEST_NUMBER, as_flag, as_number, as_point
from navkit.errors import FormatError
from navkit.geometry.arguments import as_path, as_points
from navkit.geometry.prisms import Heights
from navkit.space.archive import (
    MAGIC,
    TABLES_VERSION,
    Document,
    is_archive,
    pack,
    require,
    trusting_nothing,
    unpack,
    whole,
    write_atomically,
)
from navkit.space.areas import MOST_AREAS, Area, as_cost
from navkit.space.editing import EditableMap
from navkit.space.footprints import Placement, footprint_of
from navkit.space.links import Link
from navkit.space.records import DUG_OUT, MOST_LINKS, OBSTRUCTED, PAVED

ROLES = {"obstacle": OBSTRUCTED, "added ground": PAVED, "removed ground": DUG_OUT}
ROLE_NAMES = {kind: name for name, kind in ROLES.items()}
LAST_ID = 1 << 62


class SavedMap(EditableMap):
    """Tables that only speed things up, or that fix ties, are saved apart from the rest."""

    _digested: tuple[object, bytes] = (None, b"")  # the last digest, after what it is of
    _kind: ClassVar[str]
    _kinds: ClassVar[dict[str, type["SavedMap"]]] = {}

    def __init_subclass__(cls) -> None:
        if "_kind" in vars(cls):
            cls._kinds[cls._kind] = cls

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the map for `load`, with its obstacles, areas, links and prepared data.

        If that fails, any old file is left as it was.
        """
        write_atomically(as_path(file), pack(self._describe()))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (type(self), pack(self._describe()))

    @abstractmethod
    def prepare(self) -> None: ...

    @property
    @abstractmethod
    def is_prepared(self) -> bool: ...

    @abstractmethod
    def _describe_floor(self) -> Document:
        """The ground as it is without the shapes."""

    @abstractmethod
    def _describe_tables(self) -> Document: ...

    @abstractmethod
    def _set_up_floor(self, floor: Document, tables: Document | None) -> None:
        """In place of `__init__`."""

    @abstractmethod
    def _lay_shapes(self, tables: Document | None) -> None:
        """Make the ground agree with the editor's shapes, and take up any prepared data."""

    def _digest(self) -> bytes:
        """Of all that the map was given. Only what has changed is gone through again."""
        editor, state = self._editor, (weakref.ref(self._editor.revision), self._ground.version)
        if self._digested[0] != state:
            digest = hashlib.blake2b(self._digest_floor())
            for id, (footprint, position, kind, enabled) in sorted(editor.placements.items()):
                digest.update(struct.pack("<qddq?", id, *position, kind, enabled))
                digest.update(footprint.segments.data)
                digest.update(struct.pack("<dd", *footprint.heights) if footprint.heights else b"")
            for area in self._terrain.areas:
                digest.update(ascii((area.id, area.name, area.cost)).encode())
                digest.update(shapely.get_coordinates(area.shape).data)
                digest.update(struct.pack("<dd", *area.heights) if area.heights else b"")
            digest.update(ascii([describe_link(link) for link in self._ground.links]).encode())
            digest.update(bytes([self.is_prepared]))
            self._digested = state, digest.digest()
        return self._digested[1]

    @abstractmethod
    def _digest_floor(self) -> bytes: ...

    def _describe(self) -> Document:
        return {
            "content": "map",
            "kind": self._kind,
            "floor": self._describe_floor(),
            "shapes": [
                _describe_shape(*entry) for entry in sorted(self._editor.placements.items())
            ],
            "areas": [_describe_area(area) for area in self._terrain.areas],
            "area_names": sorted(self._terrain.names),
            "links": [describe_link(link) for link in self._ground.links],
            "last_id": self._editor.last_id,
            "is_prepared": self.is_prepared,
            "tables_version": TABLES_VERSION,
            "tables": self._describe_tables(),
        }

    @classmethod
    def _from_description(cls, document: Document) -> Self:
        with trusting_nothing():
            kind = cls._kinds[document["kind"]]
            if not (issubclass(kind, cls) or issubclass(cls, kind)):
                raise FormatError(f"it holds a {kind.__name__}; use {kind.__name__}.load")
            map: Self = object.__new__(cls if issubclass(cls, kind) else kind)  # type: ignore[assignment]
            tables = document["tables"] if document["tables_version"] == TABLES_VERSION else None
            map._set_up_floor(document["floor"], tables)
            map._take_up_parts(document)
            map._lay_shapes(tables)
            map._editor.note_change()
            if document["is_prepared"]:
                map.prepare()
        return map

    def _take_up_parts(self, document: Document) -> None:
        editor = self._editor
        editor.last_id = whole(document["last_id"], 0, LAST_ID, "the last id")
        parts = [*document["shapes"], *document["areas"], *document["links"]]
        ids = {whole(part["id"], 1, editor.last_id, "an id") for part in parts}
        require(len(ids) == len(parts), "an id")
        require(len(document["areas"]) <= MOST_AREAS, "the number of areas")
        require(len(document["links"]) <= MOST_LINKS, "the number of links")
        for shape in document["shapes"]:
            editor.set_placement(shape["id"], _read_placement(shape))
        self._terrain.names.update(map(_read_name, document["area_names"]))
        for area in document["areas"]:
            self._terrain.add(_read_area(area, self))
        self._ground.links = [read_link(link, self) for link in document["links"]]


def _unpickle(kind: type[SavedMap], data: bytes) -> SavedMap:
    return kind._from_description(unpack(data, "map"))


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


def _describe_shape(id: int, placement: Placement) -> Document:
    return {
        "id": id,
        "role": ROLE_NAMES[placement.kind],
        "parts": describe_parts(placement.footprint.parts),
        "position": placement.position,
        "heights": placement.footprint.heights,
        "enabled": placement.enabled,
    }


def _read_placement(shape: Document) -> Placement:
    parts = np.array([_read_part(part) for part in shape["parts"]], dtype=object)
    require(shapely.is_valid(parts).all(), "a shape")
    is_polygon = shapely.get_dimensions(parts) == 2
    placement = Placement(
        footprint_of(parts[is_polygon], parts[~is_polygon], shape["role"] == "obstacle"),
        as_point(shape["position"], "a position"),
        ROLES[shape["role"]],
        as_flag(shape["enabled"], "enabled"),
    )
    placement.footprint.heights = read_heights(shape)
    require(max(map(abs, placement.bounds)) <= LARGEST_NUMBER, "a position")
    return placement


def read_heights(part: Document) -> Heights:
    if part.get("heights") is None:
        return None
    low, high = as_point(part["heights"], "a shape's heights")
    return low, high


def _read_name(name: object) -> str:
    require(isinstance(name, str), "a name")
    return str(name)


def _describe_area(area: Area) -> Document:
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


def _read_area(area: Document, map: EditableMap) -> Area:
    shape, cost = read_region(area["parts"]), as_cost(area["cost"], "a cost")
    return Area(
        shape, _read_name(area["name"]), cost, area["id"], weakref.ref(map), read_heights(area)
    )


def describe_link(link: Link) -> Document:
    names = ("id", "start", "end", "cost", "two_way", "name", "manual")
    return {name: getattr(link, name) for name in names}


def read_link(link: Document, map: EditableMap) -> Link:
    return Link(
        as_point(link["start"], "a link's start", map._ground.up),
        as_point(link["end"], "a link's end", map._ground.up),
        as_number(link["cost"], "a link's cost"),
        as_flag(link["two_way"], "two_way"),
        None if link["name"] is None else _read_name(link["name"]),
        as_flag(link["manual"], "manual"),
        whole(link["id"], 1, LAST_ID, "an id"),
        weakref.ref(map),
    )


def is_saved_map(path: pathlib.Path) -> bool:
    """By its first bytes, whatever its name. A file that cannot be read is not."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return is_archive(file.read(len(MAGIC)))
    except OSError:
        return False
