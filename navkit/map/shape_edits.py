"""A map's public edits of its ground: obstacles, bridges and holes."""

from abc import ABC, abstractmethod

from navkit.errors import InputError
from navkit.geometry.arguments import (
    AreaCosts,
    PointLike,
    PointsLike,
    as_floats,
    as_points,
)
from navkit.geometry.scalars import as_flag
from navkit.geometry.shapes.reading import Shape
from navkit.map.core import MapCore
from navkit.map.edit.footprints import Placement, read_footprint
from navkit.map.obstacles import Obstacle
from navkit.map.records import ADDED_GROUND, OBSTACLE, REMOVED_GROUND
from navkit.scheduler.lock import synchronized

MAX_SHAPES = 1_000_000


def _ground_change(shape: Shape, up: int, kind: int) -> Placement:
    """Read the shape of `add_ground` or `remove_ground`."""
    footprint = read_footprint(shape, up, is_obstacle=False)
    if footprint.has_lines:
        raise InputError("shape has a line, which has no area; a thin wall is an obstacle")
    return Placement(footprint, footprint.center, kind)


@synchronized
class ShapeEdits(MapCore, ABC):
    """The methods of `Map` that block or open ground. They go on to `edit.editor`."""

    def add_obstacle(
        self, shape: Shape, *, enabled: bool = True, elevation: float | None = None
    ) -> Obstacle:
        """Block the ground under a shape, until the obstacle is moved, disabled or removed.

        Agents whose paths it blocks plan again. On a grid it blocks every cell that it enters.

        Args:
            shape: A polygon, a ring of points, a rectangle or a list of those. A line is a wall of
                no thickness.
            enabled: Whether it blocks from the start. True by default.
            elevation: On a 3D mesh, the height of the floor that it stands on. A shape with neither
                this nor heights of its own blocks every floor.

        Returns:
            A handle that moves, toggles and removes it.

        Raises:
            InputError: If the shape is empty or cannot be read.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10))
            >>> crate = mesh.add_obstacle(navkit.rect(4, 4, 2, 2))
            >>> mesh.contains((5, 5))
            False
            >>> crate.position = (8, 8)
            >>> mesh.contains((5, 5))
            True
        """
        footprint = read_footprint(shape, self._backend.up, elevation)
        placement = Placement(footprint, footprint.center, OBSTACLE, as_flag(enabled, "enabled"))
        return self._handle(self._place_new(placement))

    def add_ground(self, shape: Shape) -> None:
        """Make all of a shape walkable for good, such as a bridge or a hole in a wall.

        Obstacles still block it. A mesh can grow beyond its edge; a grid cannot, and opens only the
        cells that the shape covers wholly.

        Args:
            shape: Any shape that has an area.

        Raises:
            InputError: If the shape has a line, or the map is a 3D mesh.
        """
        self._change_ground(_ground_change(shape, self._backend.up, ADDED_GROUND))

    def remove_ground(self, shape: Shape) -> None:
        """Dig out all of a shape for good. Only `add_ground` brings the ground back.

        Args:
            shape: Any shape that has an area. On a grid it closes every cell that it enters.

        Raises:
            InputError: If the shape has a line.
        """
        self._change_ground(_ground_change(shape, self._backend.up, REMOVED_GROUND))

    def _place_new(self, placement: Placement) -> int:
        editor = self._editor
        if len(editor.applier.laid) + len(editor.edit_queue) >= MAX_SHAPES:
            raise InputError(f"a map holds at most {MAX_SHAPES:,} obstacles and changes of ground")
        return editor.add(placement)

    def would_block(
        self,
        shape: Shape,
        start: PointLike | PointsLike,
        goal: PointLike,
        *,
        radius: float = 0,
        costs: AreaCosts | None = None,
        elevation: float | None = None,
    ) -> bool:
        """Return whether an obstacle of that shape would cut the way to a goal.

        Use it to refuse a tower that would seal a maze. It needs no search, and leaves no trace on
        the map or on any world.

        Args:
            shape: As for `add_obstacle`.
            start: One point, or several. The answer is true if any of them would be cut off.
            goal: The point that they must be able to reach.
            radius: Of the bodies that must get through, in map units. 0 by default.
            costs: Overrides the costs of areas, by name.
            elevation: As for `add_obstacle`.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 3))
            >>> tower = navkit.rect(4, 0, 2, 2)
            >>> mesh.would_block(tower, (1, 1), (9, 1))
            False
            >>> mesh.would_block(tower, (1, 1), (9, 1), radius=0.6)
            True
        """
        up = self._backend.up
        footprint, numbers = read_footprint(shape, up, elevation), as_floats(start, "start")
        starts = as_points(
            [numbers] if numbers.ndim == 1 and numbers.size else numbers, "start", up=up
        ).tolist()
        self._backend.preview_edits()
        placement = Placement(footprint, footprint.center, OBSTACLE)
        with self._editor.trying(placement):
            return not all(self._queries.reachable(one, goal, radius, costs) for one in starts)

    @property
    def obstacles(self) -> list[Obstacle]:
        """A new list of the map's obstacles, enabled or not, in the order added."""
        placements = self._editor.edit_queue.placements()
        return [self._handle(id) for id, one in placements.items() if one.kind == OBSTACLE]

    def _handle(self, id: int) -> Obstacle:
        obstacle = self._obstacles.get(id)
        if obstacle is None:
            obstacle = self._obstacles[id] = Obstacle(self, self._editor, id)
        return obstacle

    @abstractmethod
    def _change_ground(self, placement: Placement) -> None:
        """Add ground, or dig it out."""
