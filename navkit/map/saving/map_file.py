"""A map as a document that an archive can hold, and back.

A document has two parts. What the game gave (the ground, shapes, areas and links) is read by every
later release. The "tables" are what navkit has worked out from that: landmarks, prepared data, the
mesh as its edits have left it. They make loading quick and the answers the same to the bit, but a
release that cannot use them makes them again.

This module handles what all maps have. Each kind of map adds its own ground and tables through the
hooks at the end of `Map`.
"""

import hashlib
import pathlib
import struct
from typing import TYPE_CHECKING, TypeVar

import shapely

from navkit.errors import FormatError
from navkit.map.areas import MAX_AREAS
from navkit.map.links import state_of
from navkit.map.records import MAX_LINKS
from navkit.map.saving.archive import (
    MAGIC,
    TABLES_VERSION,
    Document,
    has_usable_tables,
    is_archive,
    require,
    trusting_nothing,
    whole,
)
from navkit.map.saving.edits import describe_edits_under_way, read_edit_queue
from navkit.map.saving.kinds import COUNT, TEXT, ListOf
from navkit.map.saving.parts import (
    LINK,
    describe_area,
    describe_shape,
    read_area,
    read_placement,
)
from navkit.map.saving.state import Context

if TYPE_CHECKING:
    from navkit.map.map import Map

SomeMap = TypeVar("SomeMap", bound="Map")

LINKS, NAMES = ListOf(LINK), ListOf(TEXT)


def describe_map(map: "Map") -> Document:
    editor = map._editor
    with editor.lock:
        editor.end_preview()
        placements = editor.edit_queue.placements()
        return {
            "content": "map",
            "kind": map._kind,
            "ground": map._describe_ground(),
            "shapes": [describe_shape(*entry) for entry in placements.items()],
            "areas": [describe_area(area) for area in map.areas],
            "area_names": sorted(map._terrain.names),
            "links": LINKS.write(map._backend.links, Context()),
            "last_id": editor.last_id,
            "is_prepared": map._has_speedups(),
            "tables_version": TABLES_VERSION,
            "tables": map._describe_tables() | describe_edits_under_way(editor, placements),
        }


def read_map(wanted: type[SomeMap], document: Document) -> SomeMap:
    """A new map of the saved class, or of the `wanted` one if that is the game's subclass of it."""
    with trusting_nothing():
        saved = wanted._kinds[document["kind"]]
    map: SomeMap
    if issubclass(wanted, saved):
        map = object.__new__(wanted)
    elif issubclass(saved, wanted):
        map = object.__new__(saved)
    else:
        raise FormatError(f"it holds a {saved.__name__}; use {saved.__name__}.load")
    fill_map(map, document)
    return map


def fill_map(map: "Map", document: Document) -> None:
    """Set up a map whose `__init__` has not run."""
    with trusting_nothing():
        tables = document["tables"] if has_usable_tables(document) else None
        map._set_up_ground(document["ground"], tables)
        _read_parts(map, document)
        if tables is not None:
            read_edit_queue(map, tables["edit_queue"])
        map._lay_shapes(tables)
        if tables is not None:
            map._terrain.guides.read(tables)
        map._editor.applier.note_change()
        if document["is_prepared"] and not map._has_speedups():
            map.prepare()


def _read_parts(map: "Map", document: Document) -> None:
    editor, context = map._editor, Context(map, map._backend.up)
    editor.last_id = COUNT.read(document["last_id"], context, "the last id")
    parts = [*document["shapes"], *document["areas"], *document["links"]]
    ids = {whole(part["id"], 1, editor.last_id, "an id") for part in parts}
    require(len(ids) == len(parts), "an id")
    require(len(document["areas"]) <= MAX_AREAS, "the number of areas")
    require(len(document["links"]) <= MAX_LINKS, "the number of links")
    for shape in document["shapes"]:
        editor.applier.set_placement(shape["id"], read_placement(shape))
    map._terrain.add_names(*NAMES.read(document["area_names"], context, "a name"))
    area_ids = [area["id"] for area in document["areas"]]
    require(area_ids == sorted(area_ids), "the order of the areas")
    map._terrain.set_areas([read_area(area, map) for area in document["areas"]])
    for area in map._terrain.areas:
        map._backend.area_index.swap(area, True)
    for link in LINKS.read(document["links"], context, "a link"):
        map._backend.links.swap(link, state_of(link))
        if link.name is not None:
            map._terrain.add_names(link.name)


def digest_map(map: "Map") -> bytes:
    """A hash of all that the game has given the map. It is kept until the next edit."""
    editor = map._editor
    editor.end_preview()
    moment = editor.edit_count, map._backend.version
    if map._digested[0] != moment:
        digest = hashlib.blake2b(map._digest_ground())
        for id, (footprint, position, kind, enabled) in editor.edit_queue.placements().items():
            digest.update(struct.pack("<qddq?", id, *position, kind, enabled))
            digest.update(footprint.contour.segments.data)
            digest.update(struct.pack("<dd", *footprint.heights) if footprint.heights else b"")
        for area in map.areas:
            digest.update(ascii((area.id, area.name, area.cost)).encode())
            digest.update(shapely.get_coordinates(area.shape).data)
            digest.update(struct.pack("<d", area.speed) if area.speed != 1 else b"")
            digest.update(struct.pack("<dd", *area.heights) if area.heights else b"")
        digest.update(ascii(LINKS.write(map._backend.links, Context())).encode())
        digest.update(bytes([map._has_speedups()]))
        map._digested = moment, digest.digest()
    return map._digested[1]


def is_saved_map(path: pathlib.Path) -> bool:
    """By its first bytes, whatever its name. A file that cannot be read is not."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return is_archive(file.read(len(MAGIC)))
    except OSError:
        return False
