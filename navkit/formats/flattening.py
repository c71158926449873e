"""Lays a 3D surface flat, as seen from above, so that a grid can be made of it."""

import numpy as np

from navkit.errors import FormatError, InputError
from navkit.formats.level import SCENERY_MAX_SLOPE, Faces, Surface
from navkit.geometry.soup.floors import measure_headroom, walkable_floors
from navkit.geometry.soup.stitching import NO_TWIN, following
from navkit.geometry.spatial.pairs import filter_overlapping_pairs


def lay_flat(surface: Surface) -> Faces:
    """The walkable faces without their heights. Where two meet at a ledge, a wall parts them."""
    if surface.max_step is not None:
        raise InputError("max_step is for meshes, and a grid is flat; use NavMesh.load")
    max_slope = SCENERY_MAX_SLOPE if surface.max_slope is None else surface.max_slope
    floors, pairs = walkable_floors(surface.corners, max_slope)
    overlapping = filter_overlapping_pairs(floors.corners, pairs, floors.slack)
    if measure_headroom(floors, overlapping) < np.inf:
        raise FormatError("it has one floor above another, and a grid is flat; use NavMesh.load")
    points = floors.corners[..., :2].reshape(-1, 2)
    borders = np.flatnonzero(floors.twins == NO_TWIN)
    walls = np.column_stack([borders, following(borders)])
    places = np.ascontiguousarray(points).view(np.complex128)[walls, 0]  # sortable points
    _, pairs, uses = np.unique(np.sort(places), axis=0, return_inverse=True, return_counts=True)
    return Faces(
        points, np.arange(len(points), dtype=np.intp).reshape(-1, 3), walls[uses[pairs.ravel()] > 1]
    )
