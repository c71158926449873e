"""Tilesets and templates: what a tile is called, and where its picture and its shapes go."""

import bisect
import os
import pathlib
from typing import NamedTuple

import numpy as np

from navkit.errors import FormatError
from navkit.formats.files import Json, blaming
from navkit.formats.regions import Figure
from navkit.formats.tiled.documents import point_of, read_document
from navkit.formats.tiled.objects import figure_of, from_template, tags_on, turned
from navkit.formats.tiled.projection import Projection
from navkit.geometry.arguments import FloatArray

# A map holds a tile as a "gid": its number among all the map's tilesets, under four flip bits.
FLIP_X, FLIP_Y, FLIP_DIAGONAL, TURN_120 = 1 << 31, 1 << 30, 1 << 29, 1 << 28
NUMBER_BITS = TURN_120 - 1


class Tile(NamedTuple):
    """One tile of a tileset."""

    tileset: Json
    entry: Json
    """What the tileset says of this tile: its class and its properties."""
    size: FloatArray
    """The width and height of its picture."""
    tags: set[str]
    shapes: list[tuple[Figure, set[str]]]
    """Its collision shapes, from the top left of its picture, each with its own tags."""

    def drawn(
        self, points: FloatArray, gid: int, size: FloatArray, is_hexagonal: bool
    ) -> FloatArray:
        """Points of the picture, once it is flipped and fitted to a box of `size` at (0, 0)."""
        factors = size / self.size
        if self.tileset.get("fillmode") == "preserve-aspect-fit":
            factors[:] = factors.min()
        center = size / 2 + point_of(self.tileset.get("tileoffset", {})) * factors
        points = (points - self.size / 2) * factors
        if gid & FLIP_DIAGONAL and not is_hexagonal:  # its bottom left corner stays put
            points, center = points[:, ::-1], center + (size[1] - size[0]) / 2
        points = points * (-1 if gid & FLIP_X else 1, -1 if gid & FLIP_Y else 1)
        if is_hexagonal:
            points = turned(points, 60 * bool(gid & FLIP_DIAGONAL) + 120 * bool(gid & TURN_120))
        return np.asarray(points + center)


class Tileset:
    """A set of tiles, numbered from 0. A tile's shapes are worked out when it is first used."""

    def __init__(self, content: Json, folder: pathlib.Path, library: "Library") -> None:
        self._content, self._folder, self._library = content, folder, library
        entries = content.get("tiles") or []
        if isinstance(entries, dict):  # as JSON had it before Tiled 1.2
            entries = [entry | {"id": number} for number, entry in entries.items()]
        self.entries = {int(entry["id"]): entry for entry in entries}
        for number, properties in content.get("tileproperties", {}).items():
            self.entries.setdefault(int(number), {})["properties"] = properties
        self._tiles: dict[int, Tile] = {}

    def count(self) -> int:
        """One more than the number of the last tile."""
        count = int(self._content.get("tilecount", 0))
        if not count and "imagewidth" in self._content:  # old tilesets give only their picture
            margin, gap = point_of(self._content, "margin", "spacing")
            room = point_of(self._content, "imagewidth", "imageheight") - margin + gap
            columns, rows = room // (point_of(self._content, "tilewidth", "tileheight") + gap)
            count = int(columns * rows)
        return max(count, max(self.entries, default=-1) + 1)

    def tile(self, number: int) -> Tile:
        """The tile with that number in this set."""
        key = number if number in self.entries else -1  # the tiles with no entry are all alike
        if key not in self._tiles:
            self._tiles[key] = self._read_tile(self.entries.get(key, {}))
        return self._tiles[key]

    def _read_tile(self, entry: Json) -> Tile:
        width, height = (
            float(entry.get(side) or entry.get(f"image{side}") or self._content[f"tile{side}"])
            for side in ("width", "height")
        )
        if width == 0 or height == 0:
            raise FormatError(f"a tile is {width:g} by {height:g} pixels")
        grid = self._content.get("grid", {})
        header, shift = {"tilewidth": 1, "tileheight": 1}, (0.0, 0.0)
        if grid.get("orientation") == "isometric":  # shapes lie on a diamond at the picture's foot
            header = grid | {"tilewidth": grid["width"], "tileheight": grid["height"], "height": 1}
            shift = (0, height - float(grid["height"]))
        projection, shapes = Projection(header), []
        for raw in (entry.get("objectgroup") or {}).get("objects", []):
            item, _ = self._library.resolve(raw, self._folder)
            if (figure := figure_of(item, projection)) is not None:
                shapes.append((figure._replace(points=figure.points + shift), tags_on(item)))
        return Tile(self._content, entry, np.array([width, height]), tags_on(entry), shapes)


class Numbering:
    """The tilesets of one map or template, each of which takes a range of its tile numbers."""

    def __init__(self, entries: list[Json], folder: pathlib.Path, library: "Library") -> None:
        self._entries = sorted(entries, key=lambda entry: int(entry["firstgid"]))
        self._firsts = [int(entry["firstgid"]) for entry in self._entries]
        self._folder, self._library = folder, library
        self._sets: dict[int, Tileset] = {}

    def tile(self, gid: int) -> Tile:
        """The tile that a gid stands for, however it is flipped."""
        number = gid & NUMBER_BITS
        index = bisect.bisect_right(self._firsts, number) - 1
        if index < 0:
            raise FormatError(f"tile {number} is in none of its tilesets")
        return self._tileset(index).tile(number - self._firsts[index])

    def ranges(self) -> list[range]:
        """The tile numbers that each tileset has."""
        firsts = enumerate(self._firsts)
        return [range(first, first + self._tileset(index).count()) for index, first in firsts]

    def described_tiles(self) -> list[Tile]:
        """The tiles that have a class, properties or shapes, whether or not they are used."""
        sets = map(self._tileset, range(len(self._entries)))
        return [tileset.tile(number) for tileset in sets for number in tileset.entries]

    def _tileset(self, index: int) -> Tileset:
        if index not in self._sets:
            entry = self._entries[index]
            self._sets[index] = (
                self._library.tileset(self._folder, entry["source"])
                if "source" in entry
                else Tileset(entry, self._folder, self._library)
            )
        return self._sets[index]


class Library:
    """The tileset and template files that maps refer to. Each is read once, and only if needed."""

    def __init__(self) -> None:
        self._tilesets: dict[str, Tileset] = {}
        self._templates: dict[tuple[pathlib.Path, str], tuple[Json, Numbering]] = {}

    def tileset(self, folder: pathlib.Path, source: str) -> Tileset:
        """The tileset at `source`, a path from the folder of the file that names it."""
        key = os.path.realpath(path := folder / source)
        if key not in self._tilesets:
            with blaming(source):
                self._tilesets[key] = Tileset(read_document(path, "tileset"), path.parent, self)
        return self._tilesets[key]

    def resolve(self, item: Json, folder: pathlib.Path) -> tuple[Json, Numbering | None]:
        """The object filled in from its template, and that file's tilesets if it gave the gid."""
        if "template" not in item:
            return item, None
        if (key := (folder, item["template"])) not in self._templates:
            path = folder / item["template"]
            with blaming(item["template"]):
                content = read_document(path, "template")
            tilesets = [content["tileset"]] if "tileset" in content else []
            self._templates[key] = content["object"], Numbering(tilesets, path.parent, self)
        template, numbering = self._templates[key]
        return from_template(item, template), None if "gid" in item else numbering
