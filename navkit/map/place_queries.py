"""A map's public questions about places and walls, which need no path."""

from abc import ABC, abstractmethod

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import (
    FloatArray,
    Point,
    PointLike,
    as_count,
)
from navkit.geometry.axes import with_heights
from navkit.map.core import MapCore
from navkit.map.query.results import Hit
from navkit.scheduler.lock import synchronized

MAX_RANDOM_POINTS = 100_000_000
# `random_points` stops drawing again once under this share of its draws are clear of walls. It
# counts a few hits in advance, so that bad luck in the first draws does not stop it.
MIN_HIT_RATE, ASSUMED_HITS = 1 / 500, 20
MIN_DRAWS = 256  # at a time


@synchronized
class PlaceQueries(MapCore, ABC):
    """The methods of `Map` that look at the walls. They go on to `query.queries`."""

    def wall_distance(self, point: PointLike) -> float:
        """Return the distance from `point` to the nearest wall, in map units.

        It is 0 for a point that is inside a wall or off the map.
        """
        with self._lock:
            return self._queries.wall_distance(point)

    def contains(self, point: PointLike, *, radius: float = 0) -> bool:
        """Return whether a body can stand at a point. Areas make no difference.

        Args:
            point: Where its centre would be.
            radius: Of the body, in map units. 0 by default.
        """
        with self._lock:
            return self._queries.contains(point, radius)

    def nearest(self, point: PointLike, *, radius: float = 0) -> Point | None:
        """Find the closest point, in a straight line, at which a body can stand.

        Use it to turn a click on a wall into a goal. Areas make no difference.

        Args:
            point: Any point, on the ground or off it.
            radius: Of the body, in map units. 0 by default.

        Returns:
            The point, or None if the body fits nowhere on the map.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10))
            >>> mesh.nearest((15, 5), radius=1)
            (9.0, 5.0)
        """
        with self._lock:
            return self._queries.nearest(point, radius)

    def raycast(self, start: PointLike, end: PointLike, *, radius: float = 0) -> Hit | None:
        """Find the first wall that stops a straight move, as for a line of sight.

        Areas make no difference. From inside a wall, the move is stopped at once.

        Args:
            start: Where the move begins.
            end: Where it would end.
            radius: Of the moving body, in map units. 0 by default, which is a ray.

        Returns:
            Where it is stopped, or None if the way is free.

        Examples:
            >>> wall = navkit.rect(4, 0, 2, 5)
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10), wall)
            >>> mesh.raycast((1, 2), (9, 2), radius=1)
            Hit(point=(3.0, 2.0), normal=(-1.0, 0.0), fraction=0.25)
        """
        with self._lock:
            hit = self._queries.raycast(start, end, radius)
        return None if hit is None else Hit(*hit)

    def slide(self, start: PointLike, end: PointLike, *, radius: float = 0) -> Point:
        """Move a body toward `end`, gliding along the walls that it meets.

        Use it to move a player's character. Areas make no difference.

        Args:
            start: Where the body is. If it overlaps a wall there, it is moved clear first.
            end: Where it would get to with no wall in the way.
            radius: Of the body, in map units. 0 by default.

        Returns:
            Where the body gets to.

        Examples:
            >>> wall = navkit.rect(4, 0, 2, 5)
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10), wall)
            >>> mesh.slide((2, 1), (6, 3))
            (4.0, 3.0)
        """
        with self._lock:
            return self._queries.slide(start, end, radius)

    def random_points(self, n: int, *, radius: float = 0, seed: int | None = None) -> FloatArray:
        """Pick points at random, spread evenly over the places where a body can stand.

        If those are under 0.2% of the ground, the points crowd their border.

        Args:
            n: How many points.
            radius: Of the body, in map units. 0 by default.
            seed: A whole number from 0 up, which makes the points repeat. By default they differ
                each time.

        Returns:
            An array of shape (n, 2), or (n, 3) on a 3D mesh.

        Raises:
            InputError: If the body fits nowhere on the map.
        """
        n = as_count(n, "n", 0, MAX_RANDOM_POINTS)
        generator = np.random.default_rng(
            None if seed is None else as_count(seed, "seed", 0, 1 << 128)
        )
        corner = with_heights(np.array(self.bounds[:2]), 0, self._backend.up)
        if self.nearest(corner, radius=radius) is None and n > 0:
            raise InputError(f"a body of radius {radius} fits nowhere on this map")
        if radius == 0:
            return self._sample(n, generator)
        return self._sample_clear(n, generator, radius)

    def _sample_clear(self, n: int, generator: "np.random.Generator", radius: float) -> FloatArray:
        """Draw points until `n` are clear of walls. If too few are, move the rest clear."""
        kept = []
        drawn = found = 0
        while found < n and found + ASSUMED_HITS > drawn * MIN_HIT_RATE:
            draws = self._sample(max(n - found, MIN_DRAWS), generator)
            kept.append(draws[self._queries.contains_each(draws, radius)])
            drawn, found = drawn + len(draws), found + len(kept[-1])
        rest = self._sample(max(n - found, 0), generator)
        moved = np.array([self.nearest(point, radius=radius) for point in rest], dtype=np.float64)
        return np.concatenate([*kept, moved.reshape(rest.shape)])[:n]

    @abstractmethod
    def _sample(self, n: int, generator: "np.random.Generator") -> FloatArray:
        """Points spread evenly over the ground."""
