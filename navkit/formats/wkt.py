"""Well-known text (WKT), as GIS tools write it: polygons are ground, and lines are walls on it."""

import re

import numpy as np
import shapely

from navkit.errors import FormatError
from navkit.geometry.shapes.reading import Geometries, read_shapes, single_parts

MAX_BRACKET_DEPTH = 64  # GEOS recurses on brackets, and would overflow the stack
# What may stand before a geometry: separators, PostGIS's "SRID=3857;", and empty geometries.
PREAMBLE = re.compile(
    r"(?:[\s,;]|SRID\s*=\s*-?\d+\s*;|[A-Z]++\s++(?:(?:ZM|Z|M)\s++)?EMPTY\b)*+", re.IGNORECASE
)


def read_wkt(text: str) -> tuple[Geometries, Geometries]:
    """The polygons and the lines of one geometry, or of several in a row. Points are skipped."""
    pieces = [PREAMBLE.sub("", piece, count=1) for piece in _split_geometries(text)]
    try:
        shapes = single_parts(shapely.from_wkt(np.array(list(filter(None, pieces)), object)))
    except (shapely.errors.ShapelyError, NotImplementedError) as error:
        raise FormatError(f"it is not WKT of polygons and lines: {error}") from None
    parts = read_shapes(shapes[shapely.get_dimensions(shapes) > 0], "the geometry")
    if len(parts.polygons) == 0:
        raise FormatError("it holds no polygon with an area")
    return parts.polygons, parts.lines


def _split_geometries(text: str) -> list[str]:
    """Cut after each outermost closing bracket, since shapely reads one geometry at a time."""
    letters = np.frombuffer(text.encode(), np.uint8)
    brackets = np.flatnonzero((letters == ord("(")) | (letters == ord(")")))
    depths = np.cumsum(np.where(letters[brackets] == ord("("), 1, -1), dtype=np.int64)
    if len(depths) and depths[-1] > 0:
        raise FormatError("a bracket is never closed: the file may be cut off")
    if len(depths) and depths.max() > MAX_BRACKET_DEPTH:
        raise FormatError(f"its brackets are nested over {MAX_BRACKET_DEPTH} deep")
    return [piece.tobytes().decode() for piece in np.split(letters, brackets[depths == 0] + 1)]
