"""Seeded random edits of a scene, and the map that a fresh build makes of the result."""

import numpy as np
import shapely
from shapely import affinity

import navkit
from tests.scenes import SIZE, blob, lattice_line


def random_shape(rng, kind):
    """Lattice shapes abut, overlap exactly and touch at points."""
    kind = rng.choice(["boxes", "blobs", "fences"]) if kind == "mixed" else kind
    if kind == "blobs":
        return blob(rng)
    if kind == "fences":
        return lattice_line(rng)
    (x, y), size = rng.integers(-1, SIZE, 2), 1 if kind == "tiles" else 4
    return shapely.box(x, y, x + rng.integers(1, size + 1), y + rng.integers(1, size + 1))


def edit_at_random(mesh, rng, kind, most=12, place=lambda shape: shape):
    obstacles, choice = mesh.obstacles, rng.random()
    if not obstacles or (choice < 0.4 and len(obstacles) < most):
        mesh.add_obstacle(place(random_shape(rng, kind)))
        return
    obstacle = obstacles[rng.integers(len(obstacles))]
    if choice < 0.6:
        obstacle.remove()
    elif choice < 0.75:
        obstacle.enabled = not obstacle.enabled
    else:
        step = rng.uniform(-1, 1, 2) if kind == "blobs" else rng.integers(-2, 3, 2)
        there, here = (np.array(place(shapely.Point(p)).coords[0]) for p in (step, (0, 0)))
        obstacle.position = obstacle.position + (there - here)


def built_afresh(scene, mesh):
    standing = [obstacle.shape for obstacle in mesh.obstacles if obstacle.enabled]
    return navkit.NavMesh.from_polygons(scene.floor, scene.solids + scene.lines + standing)


def placing_of(scene):
    """What `random_scene` did to its shapes, going by its floor."""
    first, second, third = np.array(scene.floor.exterior.coords[:3])
    (a, d), (b, e), origin = (
        (second - third) / SIZE,
        (second - first) / SIZE,
        first + third - second,
    )
    return lambda shape: affinity.affine_transform(shape, [a, b, d, e, *origin])
