"""Tiled maps side by side, as a `.world` file lists them. A lone map is a world of one."""

import contextlib
import pathlib
import re
from collections.abc import Iterator

from navkit.errors import FormatError, UnreadableFileError
from navkit.formats.document import CellCounter, Document
from navkit.formats.files import Json, blaming
from navkit.formats.lattices import Pair
from navkit.formats.level import Hexagons, TileShapes
from navkit.formats.names import ChoiceError, listed
from navkit.formats.regions import Region
from navkit.formats.tiled.documents import read_document
from navkit.formats.tiled.map import Layer, TiledMap
from navkit.formats.tiled.tilesets import Library

MAP_EXTENSIONS = (".tmx", ".tmj", ".json", ".xml")
MAX_PATTERN_CHOICES = 8


class TiledWorld(Document):
    """The maps of a map file or a world file. A name need only be in one of them."""

    def __init__(self, content: Json, folder: pathlib.Path, tile_shapes: TileShapes) -> None:
        library, self._cells = Library(), CellCounter()
        self._maps: list[tuple[str | None, TiledMap]] = []
        documents: dict[str | None, Json] = {None: content}
        places: list[tuple[str | None, Pair]] = [(None, (0, 0))]
        if is_world(content):
            places = [*_listed_maps(content), *_matched_maps(content, folder)]
        if not places:
            raise FormatError("it lists no maps, and no file beside it matches its patterns")
        for name, corner in places:
            with _within(name):
                if name not in documents:
                    documents[name] = read_document(folder / str(name), "map")
                home = folder if name is None else (folder / name).parent
                map = TiledMap(documents[name], home, corner, tile_shapes, library, self._cells)
            self._maps.append((name, map))

    def choices(self) -> dict[str, list[str]]:
        """Its layers by their paths, and the tags of its layers, tiles and objects."""
        maps = [map for _, map in self._maps]
        return {
            "layers": list(dict.fromkeys(layer.path for map in maps for layer in map.layers)),
            "classes, names and properties": listed(t for m in maps for t in m.readable_tags()),
        }

    def menu(self) -> str:
        """The names, and also the ranges of the tile numbers."""
        spans = []
        with contextlib.suppress(UnreadableFileError):
            spans = [f"{r[0]} to {r[-1]}" for _, m in self._maps for r in m.tiles.ranges() if r]
        numbers = f" Its tile numbers: {', '.join(dict.fromkeys(spans))}." if spans else ""
        return super().menu() + numbers

    def tile_side(self) -> float | None:
        """The smallest, if the maps differ."""
        sides = [map.projection.lattice.square_side or 0 for _, map in self._maps]
        return min(sides) or None

    def hexagons(self) -> Hexagons | None:
        """Only a lone map has them, since those of several need not line up."""
        return self._maps[0][1].hexagons() if len(self._maps) == 1 else None

    def whole(self) -> Region:
        """Every cell of every map. The gaps between maps are not ground."""
        region = Region()
        for name, map in self._maps:
            with _within(name):
                patch = map.whole()
            if name is not None:  # a short world can list a large map many times
                self._cells.add(patch.values.size)
            region.add_patch(patch)
        return region

    def select(self, name: str, region: Region, is_solid: bool) -> bool:
        """The name is tried as a layer, then as `layer/tag`, and then as a tag in any layer."""
        layer_names = {n for _, map in self._maps for layer in map.layers for n in layer.names}
        within: str | None
        tag: str | None
        within, _, tag = name.rpartition("/")
        if name in layer_names:
            within, tag = name, None
        elif not within or within not in layer_names:
            within, tag = None, name
        try:
            for file, map in self._maps:
                with _within(file):
                    map.add(_layers_named(map, within), tag, region, is_solid)
            return tag is None or any(map.has_tag(tag) for _, map in self._maps)
        except UnreadableFileError as error:
            if (
                tag is None
                or tag.isdecimal()
                or any(tag in m.readable_tags() for _, m in self._maps)
            ):
                raise
            raise ChoiceError(
                f"{name!r} is not a layer, and a file that might define it cannot be read "
                f"({error}). {self.menu()}"
            ) from None


def is_world(content: Json) -> bool:
    """Whether a JSON file is a Tiled world, and not a map."""
    is_marked = content.get("type") == "world" or "maps" in content or "patterns" in content
    return is_marked and "layers" not in content


def _layers_named(map: TiledMap, name: str | None) -> list[Layer]:
    return [layer for layer in map.layers if name is None or name in layer.names]


def _within(file: str | None) -> contextlib.AbstractContextManager[None]:
    """Name the map in an error, if it is one of a world's."""
    return contextlib.nullcontext() if file is None else blaming(file)


def _listed_maps(world: Json) -> Iterator[tuple[str, Pair]]:
    for entry in world.get("maps", []):
        yield str(entry["fileName"]), (float(entry.get("x", 0)), float(entry.get("y", 0)))


def _matched_maps(world: Json, folder: pathlib.Path) -> Iterator[tuple[str, Pair]]:
    """A pattern finds maps beside the world, and places each by two numbers in its file's name."""
    for pattern in world.get("patterns", []):
        regexp = _compiled(pattern["regexp"])
        for name in sorted(path.name for path in folder.iterdir()):
            if name.lower().endswith(MAP_EXTENSIONS) and (found := regexp.search(name)):
                x, y = (
                    int(found[group]) * float(pattern.get(f"multiplier{axis}", 1))
                    + float(pattern.get(f"offset{axis}", 0))
                    for group, axis in ((1, "X"), (2, "Y"))
                )
                yield name, (x, y)


def _compiled(pattern: str) -> re.Pattern[str]:
    # A repeated group, or many repeats in a row, can take years to fail on a short name.
    if re.search(r"\)[*+{]", pattern) or len(re.findall(r"[*+?{|]", pattern)) > MAX_PATTERN_CHOICES:
        raise FormatError(f"its pattern {pattern!r} is too intricate; list the maps instead")
    try:
        regexp = re.compile(pattern, re.ASCII)
    except (re.error, FutureWarning) as error:
        raise FormatError(f"its pattern {pattern!r} is not a regular expression: {error}") from None
    if regexp.groups != 2:
        raise FormatError(f"its pattern {pattern!r} must capture two numbers, x and y")
    return regexp
