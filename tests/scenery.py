"""Scenery with z up, and a judge of paths that knows only the triangles."""

import numpy as np
import shapely

from navkit import NavMesh

QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
BOX_FACES = np.array([[quad[n] for n in half] for quad in QUADS for half in ((0, 1, 2), (0, 2, 3))])
HEIGHT, STEP = 1.8, 0.3


def box(x, y, z, width, depth, height):
    """Twelve triangles, wound anticlockwise outside."""
    steps = np.array(list(np.ndindex(2, 2, 2)))
    return ((x, y, z) + steps * (width, depth, height))[BOX_FACES].astype(float)


def sheet(x, y, z, width, depth, rise=0):
    """Two triangles, which rise along x."""
    a, b = (x, y, z), (x + width, y, z + rise)
    c, d = (x + width, y + depth, z + rise), (x, y + depth, z)
    return np.array([(a, b, c), (a, c, d)], float)


def pane(start, end, bottom, top):
    """A wall of no thickness."""
    a, b, c, d = (*start, bottom), (*end, bottom), (*end, top), (*start, top)
    return np.array([(a, b, c), (a, c, d)], float)


def turned(points, slope, about=(0, 0)):
    """Turned by twice the arctangent of `slope`, which takes no trigonometry."""
    cosine, sine = (1 - slope * slope) / (1 + slope * slope), 2 * slope / (1 + slope * slope)
    x, y, z = np.moveaxis(np.asarray(points, float) - (*about, 0), -1, 0)
    return np.stack([x * cosine - y * sine + about[0], x * sine + y * cosine + about[1], z], -1)


def stairs(x, y, z, count, rise=0.18, run=0.28, width=2):
    """Solid steps that climb along x."""
    return np.vstack([box(x + n * run, y, z, run, width, rise * (n + 1)) for n in range(count)])


def spiral_stairs(x, y, turns=2, steps=16, inner=0.3, outer=2.5, rise=0.18):
    """Treads with nothing between them."""
    angles = np.arange(turns * steps + 1) * 2 * np.pi / steps
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    treads = []
    for n in range(turns * steps):
        plan = np.array(
            [inner * rays[n], outer * rays[n], outer * rays[n + 1], inner * rays[n + 1]]
        )
        corners = np.column_stack([plan + np.array([x, y]), np.full(4, rise * (n + 1))])
        treads.append(corners[[(0, 1, 2), (0, 2, 3)],])
    return np.vstack(treads)


def building(seed, columns=4, rows=3, storeys=3):
    """Rooms of 6 by 6 with doors, furniture and a stairwell, on a yard; turned by some angle."""
    generator = np.random.default_rng(seed)
    width, depth = 6 * columns, 6 * rows
    parts = [sheet(-5, -5, 0, width + 10, depth + 10)]
    for storey in range(storeys):
        z = 3.06 * storey
        for column, row in np.ndindex(columns + 1, rows + 1):
            if column < columns:
                is_shut = (storey > 0 and row in (0, rows)) or (column == 0 and row == 0)
                parts += _wall(generator, 6 * column, 6 * row, z, 0, is_shut)
            if row < rows:
                is_shut = (storey > 0 and column in (0, columns)) or (column == 0 and row == 0)
                parts += _wall(generator, 6 * column, 6 * row, z, 1, is_shut)
            if column < columns and row < rows and (column, row) != (0, 0):
                parts += _furniture(generator, 6 * column, 6 * row, z)
        parts += [box(0, 1.7, z + 2.86, width, depth - 1.7, 0.2)]
        parts += [box(4.75, 0, z + 2.86, width - 4.75, 1.7, 0.2)]
        parts += [box(0, 0, z + 2.86, 1.35, 1.7, 0.2)]
        parts += [box(1.35 + 0.2 * n, 0.1, z + 0.18 * n, 0.22, 1.6, 0.18) for n in range(17)]
    return turned(np.vstack(parts), generator.uniform(0, 0.4) * (seed % 2))


def _wall(generator, x, y, z, quarter_turns, is_shut):
    door, at = generator.uniform(0.8, 2), generator.uniform(2, 3.5)
    spans = [(0, 6, 0)] if is_shut else [(0, at, 0), (at, door, 2.2), (at + door, 6 - at - door, 0)]
    boxes = [box(x + start, y - 0.1, z + low, run, 0.2, 2.86 - low) for start, run, low in spans]
    return [turned(part, quarter_turns, (x, y)) for part in boxes]


def _furniture(generator, x, y, z):
    pieces = []
    for low, height in ((0, generator.uniform(0.1, 2.5)), (generator.choice([-0.1, 0.7]), 0.25)):
        middle, size = (
            np.add(generator.uniform(1.8, 4.2, 2), (x, y)),
            generator.uniform(0.3, 1.4, 2),
        )
        piece = box(*(middle - size / 2), z + low, *size, height)
        pieces.append(turned(piece, generator.uniform(0, 1), middle))
    return pieces


def indexed(triangles, up="z"):
    """`(vertices, faces)` with that axis up."""
    vertices = np.reshape(triangles, (-1, 3))
    vertices = vertices if up == "z" else vertices[:, (0, 2, 1)] * (1, 1, -1)
    return vertices, np.arange(len(vertices)).reshape(-1, 3)


def bake(*parts, **options):
    options = {"agent_height": HEIGHT, "max_step": STEP, "up": "z"} | options
    return NavMesh.bake(indexed(np.vstack(parts)), **options)


class Capsules:
    """Measures how near an upright body comes to some triangles."""

    def __init__(self, triangles):
        self.triangles = np.asarray(triangles, float)
        self.tree = shapely.STRtree(shapely.convex_hull(shapely.multipoints(self.triangles)))

    def clearances(self, feet, low, high, reach):
        """The distance from each axis, from `low` to `high` above `feet`; at most `reach`."""
        rows, faces = self.tree.query(shapely.points(feet[:, :2]), "dwithin", reach)
        heights = self.triangles[faces, :, 2] - feet[rows, 2:]
        is_near = (heights.max(axis=1) > low - reach) & (heights.min(axis=1) < high + reach)
        rows, (a, b, c) = rows[is_near], self.triangles[faces[is_near]].swapaxes(0, 1)
        bottom, top = feet[rows] + (0, 0, low), feet[rows] + (0, 0, high)
        gaps = [_between_segments(bottom, top, *side) for side in ((a, b), (b, c), (c, a))]
        nearest = np.full(len(feet), float(reach))
        np.minimum.at(nearest, rows, np.min([*gaps, _to_interior(bottom, top, a, b, c)], axis=0))
        return nearest

    def deepest_cut(self, points, radius, height=HEIGHT, step=STEP):
        """How far a capsule on the path goes into the triangles. It starts a step up."""
        feet = along(points, radius / 2)
        radius = min(radius, (height - step) / 2)  # or it would not fit above the step
        return radius - self.clearances(feet, step + radius, height - radius, radius).min()


def along(points, spacing):
    """Points on a polyline, at most `spacing` apart."""
    points = np.asarray(points)
    runs = np.r_[0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))]
    stops = np.union1d(runs, np.arange(0, runs[-1], spacing))
    return np.column_stack([np.interp(stops, runs, axis) for axis in points.T])


def _dot(a, b):
    return (a * b).sum(axis=1)


def _between_segments(p, q, a, b):
    own, other, offset = q - p, b - a, p - a
    uu, uv, vv = _dot(own, own) + 1e-30, _dot(own, other), _dot(other, other) + 1e-30
    uw, vw = _dot(own, offset), _dot(other, offset)
    share = np.clip((uv * vw - vv * uw) / np.maximum(uu * vv - uv * uv, 1e-30), 0, 1)
    others = np.clip((uv * share + vw) / vv, 0, 1)
    share = np.clip((uv * others - uw) / uu, 0, 1)
    return np.linalg.norm(offset + share[:, None] * own - others[:, None] * other, axis=1)


def _to_interior(p, q, a, b, c):
    """The distance from each segment to its triangle's plane, if that is met in the triangle."""
    normal = np.cross(b - a, c - a)
    size = np.linalg.norm(normal, axis=1)
    first, last = _dot(p - a, normal), _dot(q - a, normal)
    with np.errstate(all="ignore"):
        share = np.nan_to_num(np.clip(first / (first - last), 0, 1))
        point = p + share[:, None] * (q - p)
        sides = [_dot(np.cross(v - u, point - u), normal) for u, v in ((a, b), (b, c), (c, a))]
        return np.where(np.min(sides, axis=0) > 0, np.abs(_dot(point - a, normal)) / size, np.inf)


def rolling_hills(size, seed, steepness=0.4, wavelength=64):
    """A square heightmap of smooth noise in four octaves, made without trigonometry."""
    generator, heights = np.random.default_rng(seed), np.zeros((size, size))
    for octave in range(4):
        stride = wavelength / 2**octave
        cells, shares = np.divmod(np.arange(size) / stride, 1)
        cells, shares = cells.astype(int), shares * shares * (3 - 2 * shares)
        noise = generator.uniform(-1, 1, (cells[-1] + 2,) * 2) * stride * steepness / (1 + octave)
        for _ in range(2):
            noise = (noise[:, cells] * (1 - shares) + noise[:, cells + 1] * shares).T
        heights += noise
    return heights
