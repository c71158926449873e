"""Levels made to be hard on arithmetic, and an oracle for them that shares no code with navkit.

The oracle grows every obstacle by a hair, which shuts pinches and gives fences a thickness. Then it
runs Dijkstra on the visibility graph. It works where the level was drawn, before that is moved.
"""

import numpy as np
import shapely
from scipy.sparse import csgraph

from navkit import NavMesh
from tests.scenes import lattice_line

SIDE = 12
FLOOR = shapely.box(0, 0, SIDE, SIDE)
THIN_WALL_OFFSET = 1e-7
# A point on a wall stands for those this near to it. That reaches into the narrowest of wedges.
NUDGE = 400 * THIN_WALL_OFFSET
ON_WALL = 1e-12


def pinches(rng):
    cells = np.argwhere(
        (np.indices((SIDE, SIDE)).sum(axis=0) % 2) & (rng.random((SIDE,) * 2) < 0.4)
    )
    return [shapely.box(x, y, x + 1, y + 1) for x, y in cells]


def diamonds(rng):
    """Their tips touch tips, sides and the border."""
    tips = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
    return [shapely.Polygon(tips + center) for center in rng.integers(0, SIDE + 1, (14, 2))]


def rows(rng):
    """Corners in line, along sides that have needless corners of their own."""
    places = [(x, y) for x in range(1, SIDE, 2) for y in range(1, SIDE, 3) if rng.random() < 0.7]
    boxes = [shapely.box(x, y, x + 1, y + 1) for x, y in places]
    return list(shapely.segmentize(boxes, rng.choice([0.25, 0.34, 1])))


def fences(rng):
    return [shapely.transform(lattice_line(rng), lambda xy: xy // 2 + 1) for _ in range(10)]


def needles(rng):
    """Triangles that are thin, down to far thinner than rounding."""
    ends, widths = rng.integers(0, SIDE + 1, (6, 2, 2)), 10.0 ** -rng.integers(1, 15, 6)
    return [
        shapely.Polygon([a, b, b + width * (b - a)[::-1] * (1, -1) / SIDE])
        for (a, b), width in zip(ends, widths, strict=True)
    ]


def cracks(rng):
    """A crack is open, unless it is only rounding."""
    corners, sizes = rng.integers(0, SIDE // 2, (12, 2)) * 2, rng.choice([2, 2, 4], (12, 2))
    margins = rng.choice([1e-2, 1e-4, 1e-13, 0], (12, 1))
    return list(shapely.box(*(corners + margins).T, *(corners + sizes - margins).T))


def spokes(rng):
    """Many walls through one point."""
    hub = rng.integers(3, SIDE - 2, 2)
    return [shapely.LineString([hub - arm * rng.integers(2), hub + arm]) for arm in _arms(rng)]


def _arms(rng):
    return [arm for arm in rng.integers(-4, 5, (5, 2)) if arm.any()]


KINDS = (pinches, diamonds, rows, fences, needles, cracks, spokes)


class Level:
    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.obstacles = KINDS[seed % len(KINDS)](rng)
        if rng.random() < 0.6:
            self.obstacles += KINDS[rng.integers(len(KINDS))](rng)[:6]
        self.obstacles = [shape for shape in self.obstacles if shape.length > 0]
        self.scale = rng.choice([1, 1, 1e-6, 1e-3, 32, 1e4])
        self._turn = self.scale * rng.choice([1, np.exp(2j * np.pi * rng.random())])
        self._shift = self.scale * rng.choice([0, 0, 1e3, 1e6]) * (1 - 1j)
        self.free = self.ground(THIN_WALL_OFFSET)
        self._walls = self._grown(THIN_WALL_OFFSET / 2)
        shapely.prepare([self.free, self._walls])

    def placed(self, points):
        moved = (points[..., 0] + 1j * points[..., 1]) * self._turn + self._shift
        return np.stack([moved.real, moved.imag], axis=-1)

    def drawn(self, points):
        """The reverse of `placed`."""
        moved = (np.asarray(points) @ (1, 1j) - self._shift) / self._turn
        return np.stack([moved.real, moved.imag], axis=-1)

    def mesh(self, by_edits=False):
        floor, *obstacles = shapely.transform([FLOOR, *self.obstacles], self.placed)
        mesh = NavMesh.from_polygons(floor, () if by_edits else obstacles)
        for obstacle in obstacles if by_edits else ():
            mesh.add_obstacle(obstacle)
        return mesh

    def _sides(self):
        sides = [shape.boundary if shape.area else shape for shape in (FLOOR, *self.obstacles)]
        sides = [shapely.get_coordinates(side) for side in sides]
        return np.concatenate([np.stack([xy[:-1], xy[1:]], axis=1) for xy in sides])

    def _grown(self, margin, **style):
        # As sides and insides apart: the buffer of a needle can be lost in rounding.
        insides = [shape for shape in self.obstacles if shape.area > THIN_WALL_OFFSET]
        rims = shapely.buffer(
            shapely.linestrings(self._sides()), margin, **style or {"cap_style": "square"}
        )
        return shapely.union_all([*rims, *insides])

    def ground(self, margin, **style):
        return FLOOR.difference(self._grown(margin, **style))

    def sights(self, starts, ends):
        return ~shapely.intersects(self._walls, shapely.linestrings(np.stack([starts, ends], 1)))

    def open_points(self, rng, count):
        points = rng.uniform(0, SIDE, (40 * count, 2))
        return points[shapely.contains_xy(self.free, *points.T)][:count]

    def awkward_points(self, rng, count):
        """On corners, on walls and in line with them. Each comes with a point on every side."""
        points = rng.integers(0, 2 * SIDE + 1, (count, 2)) / rng.choice([1, 2, 2], (count, 1))
        points[: count // 2] = rng.choice(shapely.get_coordinates(self.obstacles), count // 2)
        for solid in (shape for shape in self.obstacles if shape.area):
            depths = shapely.distance(solid.boundary, shapely.points(points))
            points = points[~shapely.contains_xy(solid, *points.T) | (depths < ON_WALL)]
        gaps = shapely.distance(shapely.points(points)[:, None], shapely.linestrings(self._sides()))
        points = points[((gaps < ON_WALL) | (gaps > NUDGE)).all(axis=1)]  # others are in doubt
        around = shapely.intersection(
            shapely.buffer(shapely.points(points), NUDGE, quad_segs=2), self.free
        )
        parts, owners = shapely.get_parts(around, return_index=True)
        is_ground = shapely.area(parts) > 0
        sides = shapely.get_coordinates(shapely.point_on_surface(parts[is_ground]))
        kept, owners = np.unique(owners[is_ground], return_inverse=True)
        return points[kept], sides, owners

    def distances(self, points):
        """Between all pairs of points that are in `free`."""
        nodes = np.concatenate([points, _corners_of(self.free)])
        first, second = np.triu_indices(len(nodes), 1)
        is_clear = self.sights(nodes[first], nodes[second])
        first, second = first[is_clear], second[is_clear]
        graph = np.full((len(nodes), len(nodes)), np.inf)
        graph[first, second] = np.linalg.norm(nodes[first] - nodes[second], axis=1)
        graph = csgraph.csgraph_from_dense(graph, null_value=np.inf)
        rows = np.arange(len(points))
        return csgraph.dijkstra(graph, directed=False, indices=rows)[:, rows]


def _corners_of(area):
    """Those that a path can turn round."""
    corners = [np.empty((0, 2))]
    for ring in shapely.get_rings(shapely.get_parts(shapely.orient_polygons(area))):
        points = shapely.get_coordinates(ring)[:-1]
        back, forth = points - np.roll(points, 1, axis=0), np.roll(points, -1, axis=0) - points
        corners.append(points[back[:, 0] * forth[:, 1] < back[:, 1] * forth[:, 0]])
    return np.concatenate(corners)
