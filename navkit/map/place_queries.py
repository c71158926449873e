"""A map's public questions about places and walls, which need no path."""

from abc import ABC, abstractmethod

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import (
    AreaCosts,
    FloatArray,
    Point,
    PointLike,
    PointsLike,
    as_count,
    as_points,
)
from navkit.geometry.axes import plan_of, with_heights
from navkit.geometry.positions import as_point
from navkit.geometry.scalars import as_number
from navkit.map.core import MapCore
from navkit.map.query.nearby_points import draw_nearby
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

    def raycasts(self, starts: PointsLike, ends: PointsLike, *, radius: float = 0) -> FloatArray:
        """Find how much of each of many straight moves is free. It is quicker than `raycast`.

        Args:
            starts: The points where the moves begin.
            ends: One point for each start.
            radius: Of the moving bodies, in map units. 0 by default, which makes rays.

        Returns:
            An array with the `fraction` of each move's `Hit`, or 1 where the way is free. On a 3D
            mesh, a move that ends on another floor has a fraction just under 1.

        Examples:
            >>> wall = navkit.rect(4, 0, 2, 5)
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10), wall)
            >>> mesh.raycasts([(2, 2), (2, 8)], [(10, 2), (9, 8)]).tolist()
            [0.25, 1.0]
        """
        firsts = as_points(starts, "starts", up=self._backend.up)
        lasts = as_points(ends, "ends", len(firsts), up=self._backend.up)
        return self._queries.raycasts(firsts, lasts, radius)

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

    def random_points(
        self,
        n: int,
        *,
        radius: float = 0,
        seed: int | None = None,
        near: PointLike | None = None,
        within: float | None = None,
        costs: AreaCosts | None = None,
    ) -> FloatArray:
        """Pick points at random, spread evenly over the places where a body can stand.

        If those are under 0.2% of the ground, the points crowd their border.

        Args:
            n: How many points.
            radius: Of the body, in map units. 0 by default.
            seed: A whole number from 0 up, which makes the points repeat. By default they differ
                each time.
            near: With `within`, keep to the places that a short walk from this point reaches. If
                the body cannot stand here, the walk begins at the nearest place where it can.
            within: The most that the walk may cost, as `walking_distances` measures it. No point is
                further than this in a straight line either.
            costs: For that walk, overrides the costs of areas and links, by name.

        Returns:
            An array of shape (n, 2), or (n, 3) on a 3D mesh.

        Raises:
            InputError: If the body fits nowhere on the map, or only one of `near` and `within` is
                given.

        Examples:
            >>> wall = navkit.rect(4, 0, 1, 9)
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10), wall)
            >>> strolls = mesh.random_points(50, near=(3, 1), within=5)
            >>> bool((strolls[:, 0] <= 4).all())
            True
        """
        n = as_count(n, "n", 0, MAX_RANDOM_POINTS)
        generator = np.random.default_rng(
            None if seed is None else as_count(seed, "seed", 0, 1 << 128)
        )
        if (near is None) != (within is None) or (near is None and costs is not None):
            raise InputError("near and within must be given together, and costs needs both")
        up = self._backend.up
        anywhere = with_heights(np.array(self._terrain.bounds[:2]), 0, up)
        start = self.nearest(
            anywhere if near is None else as_point(near, "near", up), radius=radius
        )
        if start is None and n > 0:
            raise InputError(f"a body of radius {radius} fits nowhere on this map")
        if start is not None and within is not None:
            reach = as_number(within, "within")
            return self._sample_near(n, generator, start, reach, radius, costs)
        if radius == 0:
            return self._sample(n, generator)
        return self._sample_clear(n, generator, radius)

    def _sample_near(
        self,
        n: int,
        generator: "np.random.Generator",
        start: Point,
        reach: float,
        radius: float,
        costs: AreaCosts | None,
    ) -> FloatArray:
        up = self._backend.up
        self._terrain.checked(costs)
        center = plan_of(np.array(start), up)

        def keep_reached(plan: FloatArray) -> tuple[FloatArray, FloatArray]:
            points = self._on_each_floor(
                plan[np.square(plan - center).sum(axis=1) <= reach * reach]
            )
            points = points[self._queries.contains_each(points, radius)]
            points = points[self._queries.distances(start, points, reach, radius, costs) <= reach]
            return points, plan_of(points, up)

        batches = draw_nearby(n, generator, center, reach, keep_reached)
        missing = n - sum(map(len, batches))
        return np.concatenate([*batches, np.tile(start, (max(missing, 0), 1))])[:n]

    def _on_each_floor(self, plan: FloatArray) -> FloatArray:
        """The map's points at some points of the plan: on a 3D mesh, one for each floor there."""
        return plan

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
