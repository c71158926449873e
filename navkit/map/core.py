"""`MapCore`, the parts of a map that all its public methods work through."""

import weakref
from typing import TYPE_CHECKING

import shapely

from navkit.geometry.arguments import (
    AreaCosts,
    GridHeuristic,
    PathAlgorithm,
)
from navkit.map.edit.editor import Editor
from navkit.map.obstacles import Obstacle
from navkit.map.query.batch import PathBatch
from navkit.map.query.queries import PathOptions, Queries
from navkit.map.terrain import Terrain


class MapCore:
    """The base of `Map`, and of the classes that each hold one group of its methods."""

    def __init__(self, terrain: Terrain) -> None:
        self._terrain, self._backend, self._lock = terrain, terrain.backend, terrain.backend.lock
        self._queries = Queries(self._backend, terrain)
        self._editor = Editor(self._queries)
        self._idle_batches: list[PathBatch] = []  # of `find_paths`, for reuse
        self._obstacles: weakref.WeakValueDictionary[int, Obstacle] = weakref.WeakValueDictionary()

    if TYPE_CHECKING:

        @property
        def area(self) -> float:
            """The walkable area, in square map units."""

        @property
        def bounds(self) -> tuple[float, float, float, float]:
            """The least x and y of the ground, then the greatest."""

    def _blocked_by(
        self, parts: list[shapely.Geometry], is_obstacle: bool
    ) -> list[shapely.Geometry]:
        """All that stands in the way for a solid shape. On a grid that is whole cells."""
        return parts

    def _options(
        self,
        radius: float = 0,
        algorithm: PathAlgorithm = "auto",
        weight: float = 1,
        costs: AreaCosts | None = None,
        partial: bool = False,
        smooth: bool = False,
        heuristic: GridHeuristic = "auto",
    ) -> PathOptions:
        """Check the options of a blocking query, which from here on sees all edits."""
        self._backend.preview_edits()
        return self._queries.options(radius, algorithm, weight, costs, partial, smooth, heuristic)
