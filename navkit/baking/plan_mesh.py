"""The triangles of the ground in plan, from when the tiles are meshed until they get heights."""

import cython
import numpy as np

from navkit.baking.polygons import PolygonMesher
from navkit.baking.primitives import flat, height_at
from navkit.baking.records import NOTHING, Limits, Plane, PlaneArray
from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec, VecArray
from navkit.geometry.spatial.pairs import number_fans
from navkit.geometry.vectors import manhattan_norm, sub
from navkit.native import Bool, Ints, fabs, i32, kernel

MAX_TILT = 2e-6  # planes whose gradients differ by less are parallel


@kernel
class PlanMesh:
    """Face f has the edges 3f, 3f + 1 and 3f + 2. Those of a removed face start at NOTHING."""

    limits: Limits
    points: VecArray  # by vertex
    starts: Ints  # by edge: its first vertex
    twins: Ints  # by edge: the same edge in the next face, or NOTHING for a wall
    owners: Ints  # by face: the tile whose plane it has
    planes: PlaneArray  # by tile

    def __init__(self, mesher: PolygonMesher, planes: PlaneArray, limits: Limits) -> None:
        self.planes, self.limits = planes, limits
        self.twins, self.owners = mesher.twins.array(), mesher.owners.array()
        self.starts = number_fans(self.twins)
        self.points = zeroed("Vec", np.asarray(self.starts).max(initial=-1) + 1)
        for edge in range(self.starts.shape[0]):
            self.points[self.starts[edge]] = flat(mesher.corners[edge])

    def drop_removed_faces(self) -> None:
        """The other faces keep their order, and the vertices their numbers."""
        kept: Ints = np.flatnonzero(np.asarray(self.starts)[::3] != NOTHING).astype(np.int32)
        numbers: Ints = zeroed("i32", self.owners.shape[0])
        starts: Ints = zeroed("i32", 3 * kept.shape[0])
        twins: Ints = zeroed("i32", 3 * kept.shape[0])
        face: i32
        for face in range(kept.shape[0]):
            numbers[kept[face]] = face
        for edge in range(starts.shape[0]):
            old = 3 * kept[edge // 3] + edge % 3
            twin = self.twins[old]
            starts[edge] = self.starts[old]
            twins[edge] = NOTHING if twin == NOTHING else 3 * numbers[twin // 3] + twin % 3
        self.starts, self.twins = starts, twins
        self.owners = np.asarray(self.owners).take(kept.base)

    @kernel(inline=True)
    def plane_of(self, edge: i32) -> Plane:
        return self.planes[self.owners[edge // 3]]

    @kernel(inline=True)
    def is_crease(self, edge: i32, point: Vec) -> Bool:
        """Whether the edge's two faces lie in different planes. `point` is on the edge."""
        near = cython.address(self.planes[self.owners[edge // 3]])
        far = cython.address(self.planes[self.owners[self.twins[edge] // 3]])
        if manhattan_norm(sub(near.gradient, far.gradient)) > MAX_TILT:
            return True
        step = height_at(self.plane_of(edge), point)
        return fabs(step - height_at(self.plane_of(self.twins[edge]), point)) > self.limits.snap
