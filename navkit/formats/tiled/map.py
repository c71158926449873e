"""A Tiled map's layers, and what of them goes by a name."""

import pathlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from navkit.errors import FormatError
from navkit.formats.files import blaming
from navkit.formats.lattices import Patch, merged
from navkit.formats.layers import Document, listed, tags_of
from navkit.formats.level import check_cells
from navkit.formats.regions import Figure, Region, box
from navkit.formats.tiled.documents import Json, point_of, properties_of
from navkit.formats.tiled.objects import figure_of, placed, tags_on
from navkit.formats.tiled.projection import Projection
from navkit.formats.tiled.tile_data import blocks_of, decode, size_of
from navkit.formats.tiled.tilesets import NUMBER_BITS, Library, Numbering, Tile


class Layer(NamedTuple):
    content: Json
    path: str
    names: frozenset[str]
    """Its own name and path, and those of the groups that it is in."""
    tags: frozenset[str]
    offset: complex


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


class TiledMap(Document):
    def __init__(self, content: Json, folder: pathlib.Path, tile_shapes: bool | str) -> None:
        self._content, self._folder, self._tile_shapes = content, folder, tile_shapes
        self._projection = Projection(content)
        self._library = Library()
        self._tiles = Numbering(content.get("tilesets", []), folder, self._library)
        self._layers = list(_each_layer(Layer(content, "", frozenset(), frozenset(), 0)))

    def choices(self) -> dict[str, list[str]]:
        return {
            "layers": list(dict.fromkeys(layer.path for layer in self._layers)),
            "classes, names and properties": listed(self._tags()),
        }

    def tile_side(self) -> float | None:
        return self._projection.lattice.square_side

    def whole(self) -> Region:
        """An infinite map reaches as far as its chunks do."""
        chunks = [chunk for layer in self._layers for chunk in layer.content.get("chunks", [])]
        blocks = chunks or [self._content | {"x": 0, "y": 0}]
        left, top = (min(int(block[axis]) for block in blocks) for axis in "xy")
        columns = max(int(block["x"]) + int(block["width"]) for block in blocks) - left
        rows = max(int(block["y"]) + int(block["height"]) for block in blocks) - top
        check_cells(columns, rows)
        if columns * rows == 0:
            raise FormatError("it has no cells")
        region = Region()
        region.add_patch(self._projection.patch(np.ones((rows, columns), bool), left, top))
        return region

    def select(self, name: str, region: Region, is_solid: bool) -> bool:
        """A layer's name is tried first, then `layer/tag`, and then a tag in any layer."""
        tag: str | None = None
        layers = [layer for layer in self._layers if name in layer.names]
        if not layers:
            within, _, tag = name.rpartition("/")
            layers = [layer for layer in self._layers if within and within in layer.names]
            if not layers:
                layers, tag = self._layers, name
            if not tag.isdecimal() and tag not in self._tags():
                return False
        sizes = [size_of(block) for layer in layers for block in blocks_of(layer.content)]
        self.count_cells(sum(rows * columns for rows, columns in sizes))
        for layer in layers:
            with blaming(f"layer {layer.path!r}"):
                wanted = None if tag in layer.tags else tag
                self._add_tiles(layer, wanted, region, is_solid)
                self._add_objects(layer, wanted, region, is_solid)
        return True

    def _tags(self) -> set[str]:
        tags = {tag for layer in self._layers for tag in layer.tags}
        tiles = self._tiles.described_tiles()
        for layer in self._layers:
            for item, tile in self._objects(layer):
                tags |= tags_on(item)
                tiles += [tile] if tile else []
        for tile in tiles:
            tags.update(tile.tags, *(shape_tags for _, shape_tags in tile.shapes))
        return tags

    def _objects(self, layer: Layer) -> Iterator[tuple[Json, Tile | None]]:
        for raw in layer.content.get("objects", []):
            item, numbering = self._library.resolve(raw, self._folder)
            number = int(item.get("gid", 0))
            yield item, (numbering or self._tiles).tile(number) if number else None

    def _chosen(
        self, tile: Tile, tags: set[str], tag: str | None, is_solid: bool
    ) -> list[Figure] | None:
        """The tile's collision shapes that count, or None if the whole tile does."""
        if tag is not None and tag not in tags:
            return [figure for figure, shape_tags in tile.shapes if tag in shape_tags]
        if is_solid and (self._tile_shapes == "only" or (self._tile_shapes and tile.shapes)):
            return [figure for figure, _ in tile.shapes]
        return None

    def _add_tiles(self, layer: Layer, tag: str | None, region: Region, is_solid: bool) -> None:
        blocks = []
        for block in blocks_of(layer.content):
            numbers, x, y = decode(layer.content, block), int(block["x"]), int(block["y"])
            blocks.append(self._projection.patch(numbers, x, y, layer.offset))
            self.count_cells(blocks[-1].values.size - numbers.size)  # staggering leaves gaps
        if not blocks:
            return
        patch = merged(blocks)
        self.count_cells(patch.values.size - sum(block.values.size for block in blocks))
        numbers, is_whole = patch.values, patch.values != 0
        shaped = {}
        for number in np.unique(numbers[is_whole]).tolist():
            tile = self._tiles.tile(number)
            figures = self._chosen(tile, tile.tags | {str(number & NUMBER_BITS)}, tag, is_solid)
            if figures is not None:
                figures = [self._in_cell(tile, number, figure) for figure in figures]
                if not any(map(self._fills_cell, figures)):
                    shaped[number] = figures
        if shaped:
            is_whole &= ~np.isin(numbers, list(shaped))
            _add_shapes(patch, {n: figures for n, figures in shaped.items() if figures}, region)
        if is_whole.any():
            region.add_patch(patch.where(is_whole))

    def _in_cell(self, tile: Tile, number: int, figure: Figure) -> Figure:
        size = self._projection.cell if tile.tileset.get("tilerendersize") == "grid" else tile.size
        points = tile.drawn(figure.points, number, size, self._is_hexagonal)
        return figure._replace(points=points + self._projection.foot - size.imag * 1j)

    def _fills_cell(self, figure: Figure) -> bool:
        """Many tiles have one shape, which is the whole cell. As cells they merge far sooner."""
        outline, points = self._projection.lattice.outline, figure.points.tolist()
        turns = [outline[first:] + outline[:first] for first in range(len(outline))]
        return figure.is_ring and (tuple(points) in turns or tuple(points[::-1]) in turns)

    def _add_objects(self, layer: Layer, tag: str | None, region: Region, is_solid: bool) -> None:
        for item, tile in self._objects(layer):
            tags = set() if tag is None else tags_on(item)
            if tile is not None:
                if tag is not None:  # the object's own properties override its tile's
                    own = properties_of(item)
                    tags |= {t for t in tile.tags if t.partition("=")[0] not in own}
                    tags.add(str(int(item["gid"]) & NUMBER_BITS))
                figures = self._chosen(tile, tags, tag, is_solid)
                whole = [box(0, tile.size.real, tile.size.imag)]
                figures = [
                    self._on_object(item, tile, f) for f in (whole if figures is None else figures)
                ]
            else:
                figure = figure_of(item, self._projection) if tag is None or tag in tags else None
                figures = [] if figure is None else [figure]
            for points, is_ring in figures:
                region.add_figure(
                    Figure(points + layer.offset if layer.offset else points, is_ring)
                )

    def _on_object(self, item: Json, tile: Tile, figure: Figure) -> Figure:
        size = point_of(item, "width", "height") or tile.size
        anchor = tile.tileset.get("objectalignment", "unspecified")
        if anchor == "unspecified":
            anchor = "bottom" if self._projection.orientation == "isometric" else "bottomleft"
        across = 0 if "left" in anchor else 1 if "right" in anchor else 0.5
        down = 0 if "top" in anchor else 1 if "bottom" in anchor else 0.5
        points = tile.drawn(figure.points, int(item["gid"]), size, self._is_hexagonal)
        points -= complex(across * size.real, down * size.imag)
        return figure._replace(points=placed(item, points, self._projection))

    @property
    def _is_hexagonal(self) -> bool:
        return self._projection.orientation == "hexagonal"


def _add_shapes(patch: Patch, shapes: dict[int, list[Figure]], region: Region) -> None:
    """Put each tile number's shapes in every cell that holds it."""
    rows, columns = np.nonzero(np.isin(patch.values, list(shapes)))
    order = np.argsort(patch.values[rows, columns], kind="stable")
    rows, columns = rows[order], columns[order]
    numbers, firsts = np.unique(patch.values[rows, columns], return_index=True)
    groups = np.split(patch.anchors(rows, columns), firsts)[1:]
    for number, anchors in zip(numbers.tolist(), groups, strict=True):
        for figure in shapes[number]:
            region.add_copies(figure, anchors)
