"""Tilesets and templates: what a tile is called, and where its picture and its shapes go."""

import bisect
import os
import pathlib
from typing import NamedTuple

import numpy as np

from navkit.errors import FormatError
from navkit.formats.files import blaming
from navkit.formats.lattices import Places
from navkit.formats.regions import Figure
from navkit.formats.tiled.documents import Json, point_of, properties_of, read_document
from navkit.formats.tiled.objects import figure_of, stretched, tags_on, turn_of
from navkit.formats.tiled.projection import Projection

FLIP_X, FLIP_Y, FLIP_DIAGONAL, TURN_120 = 1 << 31, 1 << 30, 1 << 29, 1 << 28
NUMBER_BITS = TURN_120 - 1


class Tile(NamedTuple):
    tileset: Json
    size: complex
    tags: set[str]
    shapes: list[tuple[Figure, set[str]]]
    """Its collision shapes, from the top left of its picture, and their own tags."""

    def drawn(self, points: Places, flips: int, size: complex, is_hexagonal: bool) -> Places:
        """Points of the picture, when it is flipped and fitted to a box of `size` at the origin."""
        factors = complex(size.real / self.size.real, size.imag / self.size.imag)
        if self.tileset.get("fillmode") == "preserve-aspect-fit":
            factors = min(factors.real, factors.imag) * (1 + 1j)
        offset = stretched(np.array(point_of(self.tileset.get("tileoffset", {}))), factors)
        points, center = stretched(points - self.size / 2, factors), size / 2 + offset
        if flips & FLIP_DIAGONAL and not is_hexagonal:  # its bottom left corner stays put
            points, center = (
                1j * points.conjugate(),
                center + (size.imag - size.real) * (0.5 + 0.5j),
            )
        points = stretched(
            points, complex(-1 if flips & FLIP_X else 1, -1 if flips & FLIP_Y else 1)
        )
        if is_hexagonal:
            points *= turn_of(60 * bool(flips & FLIP_DIAGONAL) + 120 * bool(flips & TURN_120))
        return np.asarray(points + center)


class Tileset:
    def __init__(self, content: Json, folder: pathlib.Path, library: "Library") -> None:
        self._content, self._folder, self._library = content, folder, library
        entries = content.get("tiles") or []
        if isinstance(entries, dict):  # as JSON had it before Tiled 1.2
            entries = [entry | {"id": number} for number, entry in entries.items()]
        self.entries = {int(entry["id"]): entry for entry in entries}
        for number, properties in content.get("tileproperties", {}).items():
            self.entries.setdefault(int(number), {})["properties"] = properties
        self._tiles: dict[int, Tile] = {}

    def tile(self, number: int) -> Tile:
        key = number if number in self.entries else -1  # the tiles with no entry are all alike
        if key not in self._tiles:
            self._tiles[key] = self._read_tile(self.entries.get(key, {}))
        return self._tiles[key]

    def _read_tile(self, entry: Json) -> Tile:
        width, height = (
            float(entry.get(side) or entry.get(f"image{side}") or self._content[f"tile{side}"])
            for side in ("width", "height")
        )
        grid = self._content.get("grid", {})
        header, shift = {"tilewidth": 1, "tileheight": 1}, 0j
        if grid.get("orientation") == "isometric":  # shapes lie on a diamond at the picture's foot
            header = grid | {"tilewidth": grid["width"], "tileheight": grid["height"], "height": 1}
            shift = (height - float(grid["height"])) * 1j
        projection, shapes = Projection(header), []
        for raw in (entry.get("objectgroup") or {}).get("objects", []):
            item, _ = self._library.resolve(raw, self._folder)
            if (figure := figure_of(item, projection)) is not None:
                shapes.append((figure._replace(points=figure.points + shift), tags_on(item)))
        return Tile(self._content, complex(width, height), tags_on(entry), shapes)


class Numbering:
    """The tilesets of one map or template, each of which takes a range of numbers."""

    def __init__(self, entries: list[Json], folder: pathlib.Path, library: "Library") -> None:
        self._entries = sorted(entries, key=lambda entry: int(entry["firstgid"]))
        self._firsts = [int(entry["firstgid"]) for entry in self._entries]
        self._folder, self._library = folder, library
        self._sets: dict[int, Tileset] = {}

    def tile(self, number: int) -> Tile:
        number &= NUMBER_BITS
        index = bisect.bisect_right(self._firsts, number) - 1
        if index < 0:
            raise FormatError(f"tile {number} is in none of its tilesets")
        return self._tileset(index).tile(number - self._firsts[index])

    def described_tiles(self) -> list[Tile]:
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
    """The files that a map refers to. Each is read once, and only if it matters."""

    def __init__(self) -> None:
        self._tilesets: dict[str, Tileset] = {}
        self._templates: dict[tuple[pathlib.Path, str], tuple[Json, Numbering]] = {}

    def tileset(self, folder: pathlib.Path, source: str) -> Tileset:
        key = os.path.realpath(path := folder / source)
        if key not in self._tilesets:
            with blaming(source):
                self._tilesets[key] = Tileset(read_document(path, "tileset"), path.parent, self)
        return self._tilesets[key]

    def resolve(self, item: Json, folder: pathlib.Path) -> tuple[Json, Numbering | None]:
        """The object filled in from its template, and the template's tiles if it takes one."""
        if "template" not in item:
            return item, None
        if (key := (folder, item["template"])) not in self._templates:
            path = folder / item["template"]
            with blaming(item["template"]):
                content = read_document(path, "template")
            tilesets = [content["tileset"]] if "tileset" in content else []
            self._templates[key] = content["object"], Numbering(tilesets, path.parent, self)
        base, numbering = self._templates[key]
        filled = base | item | {"properties": properties_of(base) | properties_of(item)}
        return filled, None if "gid" in item else numbering
