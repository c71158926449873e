"""What a mesh's query filter holds: its pieces for each size of body, and their rates."""

from __future__ import annotations

import cython

from navkit.native import Readable, f64, kernel
from navkit.navmesh.areas.bottlenecks import WidePieceMesh
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.rates import Rates


@kernel
def radius_class(radius: f64) -> f64:
    """The least power of two that is not below the radius, or 0 for a point."""
    size = 1.0 if radius > 0 else 0.0
    while size < radius:
        size *= 2
    while radius > 0 and size / 2 >= radius:
        size /= 2
    return size


@kernel
class PieceMeshes:
    """The pieces without one set of forbidden areas. Only one thread at a time may use them."""

    narrow: PieceMesh  # for a point
    wide: dict[float, WidePieceMesh]  # by `radius_class`

    def __init__(self, narrow: PieceMesh) -> None:
        self.narrow, self.wide = narrow, {}

    @kernel(gil=True)
    def for_radius(self, radius: f64) -> PieceMesh:
        size = radius_class(radius)
        if size == 0:
            return self.narrow
        if size not in self.wide:
            self.wide[size] = WidePieceMesh(self.narrow, size)
        return self.wide[size]

    @property
    def piece_count(self) -> int:
        """How many pieces have been made, for all radii."""
        meshes: list[PieceMesh] = [self.narrow, *self.wide.values()]
        return sum([cython.cast(PieceMesh, mesh).face_count for mesh in meshes])

    def empty_copy(self) -> PieceMeshes:
        own = self.narrow
        narrow = PieceMesh(
            own.source, own.source_query.tree, own.changes, own.areas, own.forbidding
        )
        return PieceMeshes(narrow)


@kernel
class PricedPieces:
    """The `area_cache` of a filter under which the ground's cost varies."""

    meshes: Readable[PieceMeshes]
    rates: Readable[Rates]

    def __init__(self, meshes: PieceMeshes, rates: Rates) -> None:
        self.meshes, self.rates = meshes, rates
