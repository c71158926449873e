"""Scenes in space, with z up, and judges that know nothing of navkit's meshes."""

import numpy as np
import shapely

from navkit import NavMesh


def slab(x0, y0, x1, y1, low=0, high=None):
    """Two triangles, which rise from `low` to `high` along x."""
    high = low if high is None else high
    a, b, c, d = (x0, y0, low), (x1, y0, high), (x1, y1, high), (x0, y1, low)
    return [(a, b, c), (a, c, d)]


RAMP = slab(0, 0, 4, 4) + slab(4, 0, 8, 4, 0, 3) + slab(8, 0, 12, 4, 3)
# Two floors of one plan, and a ramp beside them from the lower one's left to the upper one's right.
HOUSE = [
    *slab(0, 0, 20, 10),
    *slab(0, 0, 20, 10, 3),
    *slab(0, 10, 4, 14),
    *slab(4, 10, 16, 14, 0, 3),
    *slab(16, 10, 20, 14, 3),
]
# The ramps stand in the middle of the ground's own faces.
BRIDGE = [
    *slab(0, 0, 30, 20),
    *slab(4, 8, 10, 12, 0, 3),
    *slab(10, 8, 20, 12, 3),
    *slab(20, 8, 26, 12, 3, 0),
]


def spiral(turns=3, steps=12, inner=0.4, outer=4):
    angles = np.arange(turns * steps + 1) * 2 * np.pi / steps
    rims = [
        np.column_stack([r * np.cos(angles), r * np.sin(angles), angles * 0.4])
        for r in (inner, outer)
    ]
    quads = zip(rims[0], rims[1], rims[1][1:], rims[0][1:], strict=False)
    return [face for a, b, c, d in quads for face in ((a, b, c), (a, c, d))]


def mesh_of(triangles, up="z", **options):
    vertices = np.reshape(triangles, (-1, 3))[:, (0, 2, 1) if up == "y" else (0, 1, 2)]
    return NavMesh.from_triangles(
        vertices, np.arange(len(vertices)).reshape(-1, 3), up=up, **options
    )


def gaps_to(triangles, points):
    """How far each point is above or below the nearest of the triangles."""
    triangles, points = np.asarray(triangles, float), np.asarray(points, float)
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    triangles, normals = triangles[normals[:, 2] != 0], normals[normals[:, 2] != 0]
    tree = shapely.STRtree(shapely.polygons(triangles[..., :2]))
    rows, faces = tree.query(shapely.points(points[:, :2]), "dwithin", 1e-3)
    offsets = ((points[rows] - triangles[faces, 0]) * normals[faces]).sum(axis=1) / normals[
        faces, 2
    ]
    gaps = np.full(len(points), np.inf)
    np.minimum.at(gaps, rows, np.abs(offsets))
    return gaps


def samples_of(points):
    points = np.asarray(points)
    return np.vstack([points, *np.linspace(points[:-1], points[1:], 7)])


def walk(world, seconds, each_tick=lambda: None):
    for _ in range(round(seconds * 20)):
        world.tick(work=2000, dt=0.05)
        each_tick()
