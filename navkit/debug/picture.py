"""A mesh and bodies on it as an image, with y running down as on a screen."""

import numpy as np
from PIL import Image, ImageDraw

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.navmesh.mesh import NavMesh

LONGEST_SIDE = 800
MARGIN = 8
OVERSAMPLING = 2
SMALLEST_DOT = 1.5  # a radius, in pixels
SOLID, GROUND, EDGE, WALL = "#39404e", "#f4f1ea", "#e6e1d5", "#1c2029"
TEAMS = ("#d9483b", "#2f7fd1", "#e8a317", "#2e9e6b")


class Picture:
    def __init__(self, mesh: NavMesh) -> None:
        low, high = np.reshape(mesh.bounds, (2, 2))
        zoom = (LONGEST_SIDE - 2 * MARGIN) / (high - low).max()
        width, height = np.round((high - low) * zoom).astype(int) + 2 * MARGIN
        self._zoom, self._origin = zoom * OVERSAMPLING, low - MARGIN / zoom
        self._level = Image.new("RGB", (width * OVERSAMPLING, height * OVERSAMPLING), SOLID)
        pen = ImageDraw.Draw(self._level)
        for face in self._pixels(mesh.vertices[mesh.faces]).reshape(-1, 6).tolist():
            pen.polygon(face, fill=GROUND, outline=EDGE)
        for wall in self._pixels(mesh.walls).reshape(-1, 4).tolist():
            pen.line(wall, fill=WALL, width=OVERSAMPLING)

    def with_bodies(self, positions: FloatArray, radius: float, teams: IntArray) -> Image.Image:
        image = self._level.copy()
        pen = ImageDraw.Draw(image)
        size = max(radius * self._zoom, SMALLEST_DOT * OVERSAMPLING)
        for (x, y), team in zip(self._pixels(positions).tolist(), teams.tolist(), strict=True):
            pen.ellipse((x - size, y - size, x + size, y + size), fill=TEAMS[team % len(TEAMS)])
        return image.reduce(OVERSAMPLING)

    def _pixels(self, points: FloatArray) -> FloatArray:
        return np.asarray((points - self._origin) * self._zoom)
