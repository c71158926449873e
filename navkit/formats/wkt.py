"""Well-known text: polygons are walkable ground, and lines are walls on it."""

import numpy as np
import shapely

from navkit.errors import FormatError
from navkit.geometry.shapes.reading import Geometries, read_shapes

DEEPEST_BRACKETS = 64  # GEOS recurses on them


def read_wkt(text: str) -> tuple[Geometries, Geometries]:
    """The polygons and the lines of a file that holds one geometry, or several in a row."""
    letters = np.frombuffer(text.encode(), np.uint8)
    brackets = np.flatnonzero((letters == ord("(")) | (letters == ord(")")))
    depths = np.cumsum(np.where(letters[brackets] == ord("("), 1, -1))
    if len(depths) and depths[-1] > 0:
        raise FormatError("a bracket is never closed: the file may be cut off")
    if len(depths) and depths.max() > DEEPEST_BRACKETS:
        raise FormatError(f"its brackets are nested over {DEEPEST_BRACKETS} deep")
    pieces = (
        piece.tobytes().decode().strip() for piece in np.split(letters, brackets[depths == 0] + 1)
    )
    try:
        with np.errstate(all="ignore"):
            geometries = shapely.from_wkt([piece for piece in pieces if piece])
    except (shapely.errors.ShapelyError, NotImplementedError) as error:
        raise FormatError(f"it is not WKT of polygons and lines: {error}") from None
    parts = read_shapes(geometries, "the geometry")
    if len(parts.polygons) == 0:
        raise FormatError("it holds no polygon with an area")
    return parts.polygons, parts.lines
