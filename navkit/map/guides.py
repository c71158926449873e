"""What a map's editor and files see of its guides: the landmarks that know areas' costs."""

from collections.abc import Mapping
from typing import Any

from navkit.geometry.scalars import as_flag
from navkit.map.areas import Area
from navkit.map.backend import QueryFilter
from navkit.scheduler.budget import Budget


class Guides:
    """The guides of a kind of map that has no use for any. A mesh extends it."""

    state: Any = None  # all that a rollback must bring back; it is replaced, and never changed
    has_world = False  # whether the map has ever had one

    def follow(self, area: Area, place: int) -> None:
        """An area has come or gone, at that place in the terrain's list."""

    def meet_world(self) -> None:
        """The map has its first world. Drop what queries have paid for, since peers may lack it."""
        self.has_world = True

    def measure_own(self) -> bool:
        """Measure the areas' own costs at one go. True if that has outdated the filters."""
        return False

    def note_waste(self, query_filter: QueryFilter, waste: int) -> None:
        """A search has expanded that many nodes more than it would have with a perfect guide."""

    @property
    def has_work(self) -> bool:
        """Whether `measure` has anything to do."""
        return False

    def measure(self, budget: Budget) -> bool:
        """Do the work that waste has paid for. True if a new guide has outdated the filters."""
        return False

    def describe(self) -> dict[str, Any]:
        """Its entries among the tables of a saved map."""
        return {"guide": (0, self.has_world)}

    def read(self, tables: Mapping[str, Any]) -> None:
        self.has_world = as_flag(tables["guide"][1], "a flag")
