"""One Tiled map: its layers, and which of their tiles and objects a name chooses."""

import contextlib
import pathlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from navkit.errors import FormatError, UnreadableFileError
from navkit.formats.document import CellCounter
from navkit.formats.files import Json, blaming
from navkit.formats.lattices import Pair, Patch, merged
from navkit.formats.level import Hexagons, TileShapes, check_cells
from navkit.formats.names import tags_of
from navkit.formats.regions import Figure, Region, box
from navkit.formats.tiled.documents import point_of, properties_of
from navkit.formats.tiled.objects import figure_of, placed, tags_on
from navkit.formats.tiled.projection import Projection
from navkit.formats.tiled.tile_data import blocks_of, decode, size_of
from navkit.formats.tiled.tilesets import NUMBER_BITS, Library, Numbering, Tile
from navkit.geometry.arguments import FloatArray


class Layer(NamedTuple):
    """A layer of tiles or objects, or a group, with what it inherits from the groups round it."""

    content: Json
    path: str
    """Its groups' names and its own, as in "Town/Walls"."""
    names: frozenset[str]
    """Its own name and path, and those of its groups."""
    tags: frozenset[str]
    """Its own class and properties, and those of its groups."""
    offset: FloatArray
    """How many pixels it is moved by, in all."""


def _each_layer(parent: Layer) -> Iterator[Layer]:
    for content in parent.content.get("layers", []):
        name = str(content.get("name", ""))
        path = f"{parent.path}/{name}" if parent.names else name
        tags = tags_of(properties_of(content)) | ({content.get("class", "")} - {""})
        offset = parent.offset + point_of(content, "offsetx", "offsety")
        layer = Layer(content, path, parent.names | {name, path}, parent.tags | tags, offset)
        if content["type"] != "imagelayer":
            yield layer
            yield from _each_layer(layer)


class TiledMap:
    """A map with its top left at `corner`. Tilesets are opened only where the answer needs them."""

    def __init__(
        self,
        content: Json,
        folder: pathlib.Path,
        corner: Pair,
        tile_shapes: TileShapes,
        library: Library,
        cells: CellCounter,
    ) -> None:
        self._content, self._folder, self._tile_shapes = content, folder, tile_shapes
        self._corner, self._library, self._cells = np.array(corner, np.float64), library, cells
        self.projection = Projection(content)
        self.tiles = Numbering(content.get("tilesets", []), folder, library)
        self.layers = list(_each_layer(Layer(content, "", frozenset(), frozenset(), self._corner)))
        self._numbers_met: set[int] = set()

    def whole(self) -> Patch:
        """All its cells."""
        left, top, columns, rows = self._block()
        return self.projection.patch(np.ones((rows, columns), bool), left, top, self._corner)

    def hexagons(self) -> Hexagons | None:
        """All its cells, or None unless they are hexagons."""
        return self.projection.hexagons(*self._block(), self._corner)

    def _block(self) -> tuple[int, int, int, int]:
        """Its first column and row, and how many. An infinite map reaches as far as its chunks."""
        chunks = [chunk for layer in self.layers for chunk in layer.content.get("chunks", [])]
        blocks = chunks or [self._content | {"x": 0, "y": 0}]
        left, top = (min(int(block[axis]) for block in blocks) for axis in "xy")
        columns = max(int(block["x"]) + int(block["width"]) for block in blocks) - left
        rows = max(int(block["y"]) + int(block["height"]) for block in blocks) - top
        check_cells(columns, rows)
        if columns * rows == 0:
            raise FormatError("it has no cells")
        return left, top, columns, rows

    def tags(self) -> Iterator[str]:
        """Every class, object name and property. Those that need no other file come first."""
        for layer in self.layers:
            yield from layer.tags
        objects = [raw for layer in self.layers for raw in layer.content.get("objects", [])]
        for raw in objects:
            yield from tags_on(raw)
        tiles = self.tiles.described_tiles()
        for raw in objects:
            if "template" in raw:
                item, tile = self._resolve(raw)
                yield from tags_on(item)
                tiles += [tile] if tile else []
        for tile in tiles:
            yield from tile.tags.union(*(shape_tags for _, shape_tags in tile.shapes))

    def readable_tags(self) -> set[str]:
        """The tags that can be listed even if a tileset or a template was not shipped."""
        tags: set[str] = set()
        with contextlib.suppress(UnreadableFileError):
            tags.update(self.tags())
        return tags

    def has_tag(self, tag: str) -> bool:
        """Whether the map knows the tag. Ask after `add`, which notes the tiles it meets."""
        if tag.isdecimal():
            number = int(tag)
            if number in self._numbers_met or any(number in r for r in self.tiles.ranges()):
                return True
        return tag in self.tags()

    def add(self, layers: list[Layer], tag: str | None, region: Region, is_solid: bool) -> None:
        """Add what has the tag in those layers to the region. With no tag, add all they hold."""
        sizes = [size_of(block) for layer in layers for block in blocks_of(layer.content)]
        self._cells.add(sum(rows * columns for rows, columns in sizes))
        for layer in layers:
            with blaming(f"layer {layer.path!r}"):
                wanted = None if tag in layer.tags else tag
                self._add_tiles(layer, wanted, region, is_solid)
                self._add_objects(layer, wanted, region, is_solid)

    def _resolve(self, raw: Json) -> tuple[Json, Tile | None]:
        """An object filled in from its template, and the tile that it shows, if any."""
        item, numbering = self._library.resolve(raw, self._folder)
        gid = int(item.get("gid", 0))
        return item, (numbering or self.tiles).tile(gid) if gid else None

    def _chosen_shapes(
        self, tile: Tile, tags: set[str], tag: str | None, is_solid: bool
    ) -> list[Figure] | None:
        """The tile's collision shapes that count, or None if the whole tile does."""
        if tag is not None and tag not in tags:
            return [figure for figure, shape_tags in tile.shapes if tag in shape_tags]
        if is_solid and (self._tile_shapes == "only" or (self._tile_shapes and tile.shapes)):
            return [figure for figure, _ in tile.shapes]
        return None

    def _cell_shapes(self, gid: int, tag: str | None, is_solid: bool) -> list[Figure] | None:
        """The shapes that count in a cell with that tile, or None if the whole cell does."""
        number = gid & NUMBER_BITS
        self._numbers_met.add(number)
        if not (is_solid and self._tile_shapes) and (tag is None or tag.isdecimal()):
            return None if tag in (None, str(number)) else []  # the tileset has no say in this
        tile = self.tiles.tile(gid)
        figures = self._chosen_shapes(tile, tile.tags | {str(number)}, tag, is_solid)
        if figures is None:
            return None
        figures = [self._in_cell(tile, gid, figure) for figure in figures]
        return None if any(map(self._fills_cell, figures)) else figures

    def _add_tiles(self, layer: Layer, tag: str | None, region: Region, is_solid: bool) -> None:
        blocks = []
        for block in blocks_of(layer.content):
            gids, x, y = decode(layer.content, block), int(block["x"]), int(block["y"])
            blocks.append(self.projection.patch(gids, x, y, layer.offset))
            self._cells.add(blocks[-1].values.size - gids.size)  # staggering leaves gaps
        if not blocks:
            return
        patch = merged(blocks)
        self._cells.add(patch.values.size - sum(block.values.size for block in blocks))
        is_whole = patch.values != 0
        shaped = {
            gid: figures
            for gid in np.unique(patch.values[is_whole]).tolist()
            if (figures := self._cell_shapes(gid, tag, is_solid)) is not None
        }
        if shaped:
            is_whole &= ~np.isin(patch.values, np.array(list(shaped), np.uint32))
            _add_shapes(patch, {gid: figures for gid, figures in shaped.items() if figures}, region)
        if is_whole.any():
            region.add_patch(patch.with_values(is_whole))

    def _in_cell(self, tile: Tile, gid: int, figure: Figure) -> Figure:
        """A shape of a tile, measured from the anchor of a cell that holds the tile."""
        fits_cell = tile.tileset.get("tilerendersize") == "grid"
        size = self.projection.cell_size if fits_cell else tile.size
        points = tile.drawn(figure.points, gid, size, self._is_hexagonal)
        return figure._replace(points=points + self.projection.foot - (0, size[1]))

    def _fills_cell(self, figure: Figure) -> bool:
        """Many tiles have one shape, which is the whole cell. As cells they merge far sooner."""
        outline, points = self.projection.lattice.outline, tuple(map(tuple, figure.points.tolist()))
        turns = [outline[first:] + outline[:first] for first in range(len(outline))]
        return figure.is_ring and (points in turns or points[::-1] in turns)

    def _add_objects(self, layer: Layer, tag: str | None, region: Region, is_solid: bool) -> None:
        is_moved = layer.offset.any()
        for raw in layer.content.get("objects", []):
            item, tile = self._resolve(raw)
            tags = set() if tag is None else tags_on(item, tile.entry if tile else None)
            if tile is not None:
                number = int(item["gid"]) & NUMBER_BITS
                self._numbers_met.add(number)
                figures = self._chosen_shapes(tile, tags | {str(number)}, tag, is_solid)
                figures = [box(tile.size)] if figures is None else figures
                figures = [self._on_object(item, tile, figure) for figure in figures]
            else:
                figure = figure_of(item, self.projection) if tag is None or tag in tags else None
                figures = [] if figure is None else [figure]
            for points, is_ring in figures:
                region.add_figure(Figure(points + layer.offset if is_moved else points, is_ring))

    def _on_object(self, item: Json, tile: Tile, figure: Figure) -> Figure:
        """A shape of a tile, where an object that shows the tile puts it."""
        size = point_of(item, "width", "height")
        size = size if size.any() else tile.size
        anchor = tile.tileset.get("objectalignment", "unspecified")
        if anchor == "unspecified":
            anchor = "bottom" if self.projection.orientation == "isometric" else "bottomleft"
        across = 0 if "left" in anchor else 1 if "right" in anchor else 0.5
        down = 0 if "top" in anchor else 1 if "bottom" in anchor else 0.5
        points = tile.drawn(figure.points, int(item["gid"]), size, self._is_hexagonal)
        return figure._replace(points=placed(item, points - size * (across, down), self.projection))

    @property
    def _is_hexagonal(self) -> bool:
        return self.projection.orientation == "hexagonal"


def _add_shapes(patch: Patch, shapes: dict[int, list[Figure]], region: Region) -> None:
    """Put each gid's shapes in every cell that holds it."""
    rows, columns = np.nonzero(np.isin(patch.values, np.array(list(shapes), np.uint32)))
    order = np.argsort(patch.values[rows, columns], kind="stable")
    rows, columns = rows[order], columns[order]
    gids, firsts = np.unique(patch.values[rows, columns], return_index=True)
    groups = np.split(patch.anchors(rows, columns), firsts)[1:]
    for gid, anchors in zip(gids.tolist(), groups, strict=True):
        for figure in shapes[gid]:
            region.add_copies(figure, anchors)
