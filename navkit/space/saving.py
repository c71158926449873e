"""What every kind of map saves: the shapes, areas and links that it was given."""

import hashlib
import os
import pathlib
import struct
import weakref
from abc import abstractmethod
from typing import ClassVar, Self

import shapely

from navkit.errors import FormatError
from navkit.geometry.arguments import as_path
from navkit.scheduler.sharing import takes_turns
from navkit.space.archive import (
    MAGIC,
    TABLES_VERSION,
    Document,
    has_usable_tables,
    is_archive,
    pack,
    require,
    trusting_nothing,
    unpack,
    whole,
    write_atomically,
)
from navkit.space.areas import MOST_AREAS
from navkit.space.editing import EditableMap
from navkit.space.records import MOST_LINKS
from navkit.space.saved_parts import (
    LAST_ID,
    describe_area,
    describe_link,
    describe_shape,
    read_area,
    read_link,
    read_name,
    read_placement,
)
from navkit.space.saved_works import describe_works, read_annexes, read_backlog


@takes_turns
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

    def __getstate__(self) -> tuple[bytes]:
        return (pack(self._describe()),)

    def __setstate__(self, state: tuple[bytes]) -> None:
        self._take_up_description(unpack(state[0], "map"))

    @abstractmethod
    def prepare(self) -> None: ...

    @abstractmethod
    def _has_speedups(self) -> bool: ...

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
        """Make the ground agree with the shapes that are laid, and take up any prepared data."""

    def _digest(self) -> bytes:
        """Of all that the map was given. Only what has changed is gone through again."""
        self._editor.withdraw()
        state = self._editor.edit_count, self._ground.version
        if self._digested[0] != state:
            digest = hashlib.blake2b(self._digest_floor())
            for id, placement in self._editor.backlog.placements().items():
                footprint, position, kind, enabled = placement
                digest.update(struct.pack("<qddq?", id, *position, kind, enabled))
                digest.update(footprint.contour.segments.data)
                digest.update(struct.pack("<dd", *footprint.heights) if footprint.heights else b"")
            for area in self.areas:
                digest.update(ascii((area.id, area.name, area.cost)).encode())
                digest.update(shapely.get_coordinates(area.shape).data)
                digest.update(struct.pack("<dd", *area.heights) if area.heights else b"")
            digest.update(ascii([describe_link(link) for link in self._ground.links]).encode())
            digest.update(bytes([self._has_speedups()]))
            self._digested = state, digest.digest()
        return self._digested[1]

    @abstractmethod
    def _digest_floor(self) -> bytes: ...

    def _describe(self) -> Document:
        editor = self._editor
        with editor.turn:
            editor.withdraw()
            placements = editor.backlog.placements()
            return {
                "content": "map",
                "kind": self._kind,
                "floor": self._describe_floor(),
                "shapes": [describe_shape(*entry) for entry in placements.items()],
                "areas": [describe_area(area) for area in self.areas],
                "area_names": sorted(self._terrain.names),
                "links": [describe_link(link) for link in self._ground.links],
                "last_id": editor.last_id,
                "is_prepared": self._has_speedups(),
                "tables_version": TABLES_VERSION,
                "tables": self._describe_tables() | describe_works(editor, placements),
            }

    @classmethod
    def _from_description(cls, document: Document) -> Self:
        with trusting_nothing():
            kind = cls._kinds[document["kind"]]
            if not (issubclass(kind, cls) or issubclass(cls, kind)):
                raise FormatError(f"it holds a {kind.__name__}; use {kind.__name__}.load")
            map: Self = object.__new__(cls if issubclass(cls, kind) else kind)  # type: ignore[assignment]
        map._take_up_description(document)
        return map

    def _take_up_description(self, document: Document) -> None:
        with trusting_nothing():
            tables = document["tables"] if has_usable_tables(document) else None
            self._set_up_floor(document["floor"], tables)
            self._take_up_parts(document)
            if tables is not None:
                read_backlog(self, tables["backlog"])
                self._terrain.survey(
                    whole(tables["surveyed"], 0, len(self._terrain.areas), "a count")
                )
            self._lay_shapes(tables)
            if tables is not None:
                read_annexes(self._terrain, tables["annexes"])
            self._editor.groundwork.note_change()
            if document["is_prepared"] and not self._has_speedups():
                self.prepare()

    def _take_up_parts(self, document: Document) -> None:
        editor = self._editor
        editor.last_id = whole(document["last_id"], 0, LAST_ID, "the last id")
        parts = [*document["shapes"], *document["areas"], *document["links"]]
        ids = {whole(part["id"], 1, editor.last_id, "an id") for part in parts}
        require(len(ids) == len(parts), "an id")
        require(len(document["areas"]) <= MOST_AREAS, "the number of areas")
        require(len(document["links"]) <= MOST_LINKS, "the number of links")
        for shape in document["shapes"]:
            editor.groundwork.set_placement(shape["id"], read_placement(shape))
        self._terrain.add_names(*map(read_name, document["area_names"]))
        area_ids = [area["id"] for area in document["areas"]]
        require(area_ids == sorted(area_ids), "the order of the areas")
        self._terrain.set_areas([read_area(area, weakref.ref(self)) for area in document["areas"]])
        self._ground.links = [read_link(link, self) for link in document["links"]]


def is_saved_map(path: pathlib.Path) -> bool:
    """By its first bytes, whatever its name. A file that cannot be read is not."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return is_archive(file.read(len(MAGIC)))
    except OSError:
        return False
