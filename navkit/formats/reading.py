"""The way in: checks the caller's options, and picks the reader for a file.

Each reader is imported when first needed, so that `import navkit` loads no parser.
"""

import contextlib
import math
import os
import pathlib
from collections.abc import Iterator, Mapping
from typing import Literal, TypeAlias

import numpy as np
import shapely

from navkit.errors import FormatError, InputError, NavkitError
from navkit.formats.files import Json, blaming, parse_json, read_text
from navkit.formats.level import Faces, Level, Name, Names, Surface, TileShapes, level_of_cells
from navkit.formats.names import ChoiceError, NamedParts
from navkit.geometry.arguments import as_path
from navkit.geometry.scalars import as_number

File: TypeAlias = str | os.PathLike[str]
"""A path, as a string or a `pathlib.Path`."""

IMAGES = (".png", ".bmp", ".gif", ".jpg", ".jpeg", ".pgm", ".pbm", ".ppm", ".tga")
MODELS = (".obj", ".gltf", ".glb")
XML = (".tmx", ".xml")
JSON = (".tmj", ".world", ".json", ".ldtk", ".ldtkl", ".geojson")
NAMELESS = (".map", ".mesh", ".wkt")  # nothing in these can be chosen by name
EXTENSIONS = (*NAMELESS, *XML, *JSON, *MODELS, *IMAGES)


def read_level(
    file: File,
    *,
    solid: Names | None = None,
    walkable: Names | None = None,
    costs: Mapping[Name, float] | None = None,
    level: str | None = None,
    tile_shapes: TileShapes = True,
    up: Literal["y", "z"] | None = None,
    max_slope: float | None = None,
    headroom: float | None = None,
    max_step: float | None = None,
    y_up: bool = False,
    scale: float = 1,
) -> Level:
    """Read a level file of any format. `solid` names what blocks; `LevelOptions` has the rest."""
    path = as_path(file)
    solids, floors = _as_names(solid, "solid"), _as_names(walkable, "walkable")
    prices = _as_costs(costs)
    if as_number(scale, "scale") == 0:
        raise InputError("scale must be above zero")
    _check_choice(y_up, "y_up", (False, True))
    _check_choice(tile_shapes, "tile_shapes", (True, False, "only"))
    _check_choice(up, "up", (None, "y", "z"))
    for_models = {"up": up, "max_slope": max_slope, "headroom": headroom, "max_step": max_step}
    for name, value in for_models.items():
        if value is not None and path.suffix.lower() not in MODELS:
            raise InputError(f"{path}: {name} is for {', '.join(MODELS)} files")
    blank = Surface.asked(up or "y", max_slope, headroom, max_step)
    with _reading(path):
        content = _open(path, level, tile_shapes, blank)
        if isinstance(content, NamedParts):
            content = content.level(solids, floors, prices)
        elif solids or floors is not None or prices:
            option = "solid" if solids else "costs" if prices else "walkable"
            raise ChoiceError(f"{option} names layers, and a {path.suffix} file has none")
        if y_up and content.frame is None:
            raise ChoiceError("y_up is for maps drawn with y down: Tiled, LDtk, images and .map")
        return content.moved(float(scale), y_up)


def read_choices(file: File, *, level: str | None = None) -> dict[str, list[str]]:
    """The names that `solid`, `walkable` and `costs` can take for this file, by kind."""
    path = as_path(file)
    if path.suffix.lower() not in EXTENSIONS or path.suffix.lower() in NAMELESS:
        return {}
    with _reading(path):
        content = _open(path, level, True, Surface.asked("y"))
        choices = content.choices() if isinstance(content, NamedParts) else {}
        return {kind: names for kind, names in choices.items() if names}


def _open(
    path: pathlib.Path, level: str | None, tile_shapes: TileShapes, blank: Surface
) -> Level | NamedParts:
    suffix = path.suffix.lower()
    if suffix not in EXTENSIONS:
        raise FormatError(f"navkit reads {', '.join(EXTENSIONS)} files, not {path.suffix!r}")
    content = parse_json(read_text(path)) if suffix in JSON else {}
    kind = _kind_of_json(content) if suffix in JSON else "Tiled" if suffix in XML else suffix
    if level is not None and kind != "LDtk":
        raise ChoiceError("level is for LDtk projects")
    if tile_shapes is not True and kind != "Tiled":
        raise ChoiceError("tile_shapes is for Tiled maps")

    match kind:
        case "Tiled":
            from navkit.formats.tiled.documents import read_document
            from navkit.formats.tiled.world import TiledWorld

            return TiledWorld(content or read_document(path, "map"), path.parent, tile_shapes)
        case "LDtk":
            from navkit.formats.ldtk.project import LDtkProject

            return LDtkProject(content, path.parent, level)
        case "GeoJSON":
            from navkit.formats.geojson import Features

            return Features(content)
        case ".wkt":
            from navkit.formats.wkt import read_wkt

            return Level(*read_wkt(read_text(path)))
        case ".map":
            from navkit.formats.movingai import read_map

            return level_of_cells(read_map(read_text(path)))
        case ".mesh":
            from navkit.formats.movingai import read_mesh

            return Level(Faces(*read_mesh(read_text(path))))
        case ".obj":
            from navkit.formats.obj import ObjModel

            return ObjModel(path, blank)
        case ".gltf" | ".glb":
            from navkit.formats.gltf.scene import GltfModel

            return GltfModel(path, blank)
        case _:
            from navkit.formats.image import Mask

            return Mask(path)


def _kind_of_json(content: Json) -> str:
    """Several editors save as `.json`, so a file goes by what it holds."""
    from navkit.formats.tiled.world import is_world

    keys = content.keys()
    if "jsonVersion" in keys or "layerInstances" in keys:
        return "LDtk"
    if ("layers" in keys and "tilewidth" in keys) or is_world(content):
        return "Tiled"
    if "type" in keys and keys & {"features", "geometry", "geometries", "coordinates"}:
        return "GeoJSON"
    if "tilewidth" in keys or "object" in keys:
        part = "template" if "object" in keys else "tileset"
        raise FormatError(f"it is a Tiled {part}; load the map that uses it")
    raise FormatError("it is JSON, but not a Tiled map, an LDtk project or GeoJSON")


@contextlib.contextmanager
def _reading(path: pathlib.Path) -> Iterator[None]:
    """Readers take a file's structure on trust. Where it lets them down, the file is at fault."""
    try:
        with blaming(path), np.errstate(all="ignore"):
            yield
    except ChoiceError as error:
        raise InputError(f"{path}: {error}") from None
    except NavkitError:
        raise
    except KeyError as error:
        raise FormatError(f"{path}: it is damaged: {error} is missing or unknown") from None
    except RecursionError:
        raise FormatError(f"{path}: it is nested too deeply, or refers to itself") from None
    except (
        ValueError,
        TypeError,
        IndexError,
        AttributeError,
        ArithmeticError,
        shapely.errors.ShapelyError,
    ) as error:
        raise FormatError(f"{path}: it is damaged: {str(error).strip()}") from error


def _as_names(names: Names | None, option: str) -> list[Name] | None:
    if names is None:
        return None
    many = list(names) if np.iterable(names) and not isinstance(names, str | int) else [names]
    if not all(isinstance(n, str | int | np.integer) and not isinstance(n, bool) for n in many):
        raise InputError(f"{option} must be a layer's name, or several, not {names!r}")
    return many


def _as_costs(costs: Mapping[Name, float] | None) -> dict[Name, float]:
    if costs is not None and not isinstance(costs, Mapping):
        raise InputError(f"costs must map layers to numbers, as in {{'Mud': 3}}, not {costs!r}")
    prices = dict(costs or {})
    _as_names(prices, "a key of costs")
    for name, cost in prices.items():
        if not (isinstance(cost, float) and cost == math.inf):
            as_number(cost, f"costs[{name!r}]")
    return prices


def _check_choice(value: object, name: str, choices: tuple[object, ...]) -> None:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
