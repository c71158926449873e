"""Triangles as points and indexes, which take a third of the memory of their corners."""

from typing import NamedTuple

import numpy as np

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.spatial.pairs import first_equal_rows


class IndexedTriangles(NamedTuple):
    """Triangles in space, with the height last."""

    points: FloatArray  # (m, 3)
    faces: IntArray  # (n, 3), of 32 bits

    @classmethod
    def of_corners(cls, corners: FloatArray) -> "IndexedTriangles":
        """From an (n, 3, 3) array. No two faces share a point."""
        numbers = np.arange(3 * len(corners), dtype=np.int32)
        return cls(corners.reshape(-1, 3), numbers.reshape(-1, 3))

    def corners(self) -> FloatArray:
        """The (n, 3, 3) corners of the faces."""
        return self.points.take(self.faces, axis=0)

    def welded(self) -> "IndexedTriangles":
        """The same triangles, in new arrays that have no point twice and none unused."""
        faces = first_equal_rows(self.points).astype(np.intp).take(self.faces)
        is_used = np.zeros(len(self.points), bool)
        is_used[faces] = True
        numbers = np.cumsum(is_used, dtype=np.int32) - 1
        return IndexedTriangles(self.points.compress(is_used, axis=0), numbers.take(faces))


def joined(pieces: list[IndexedTriangles]) -> IndexedTriangles:
    """The faces of all the pieces, in order."""
    if len(pieces) == 1:
        return pieces[0]
    firsts = np.cumsum([0, *(len(piece.points) for piece in pieces[:-1])]).tolist()
    faces = [piece.faces + first for piece, first in zip(pieces, firsts, strict=True)]
    return IndexedTriangles(np.vstack([piece.points for piece in pieces]), np.vstack(faces))
