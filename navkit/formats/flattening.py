"""A surface of one floor as seen from above, for a grid."""

import numpy as np

from navkit.errors import FormatError
from navkit.formats.level import Faces, Surface
from navkit.geometry.soup.floors import measure_headroom, walkable_floors
from navkit.geometry.soup.stitching import NO_TWIN, following
from navkit.geometry.spatial.pairs import filter_overlapping_pairs


def lay_flat(surface: Surface) -> Faces:
    """Every border is a wall, so a ledge stays one."""
    floors, pairs = walkable_floors(surface.corners, surface.max_slope)
    if (
        measure_headroom(floors, filter_overlapping_pairs(floors.corners, pairs, floors.slack))
        < np.inf
    ):
        raise FormatError("it has one floor above another, and a grid is flat; use NavMesh.load")
    points = floors.corners[..., :2].reshape(-1, 2)
    borders = np.flatnonzero(floors.twins == NO_TWIN)
    walls = np.column_stack([borders, following(borders)])
    places = (points[:, 0] + 1j * points[:, 1])[walls]
    _, pairs, uses = np.unique(np.sort(places), axis=0, return_inverse=True, return_counts=True)
    return Faces(points, np.arange(len(points)).reshape(-1, 3), walls[uses[pairs.ravel()] > 1])
