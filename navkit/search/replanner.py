"""What the replanners of graphs and grids share."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from navkit.errors import InputError
from navkit.scheduler.budget import Budget

Result_co = TypeVar("Result_co", covariant=True)


class Replanner(ABC, Generic[Result_co]):
    """Keeps a search to one goal, and repairs it as the map changes and its unit moves.

    The repair is done when something is next read.
    """

    @property
    @abstractmethod
    def cost(self) -> float:
        """Of the cheapest route from where the unit is; `inf` if there is none."""

    @property
    @abstractmethod
    def expanded(self) -> int:
        """How many nodes it has expanded since it was made."""

    @abstractmethod
    def path(self) -> Result_co:
        """The cheapest route from where the unit is."""

    @abstractmethod
    def _run(self, budget: Budget) -> bool:
        """Hear of any edits, and go on with the repair. Returns whether it is done."""


class ReplanRequest(Generic[Result_co]):
    """A replanner's repair as work for a scheduler."""

    def __init__(self, replanner: Replanner[Result_co]) -> None:
        if not isinstance(replanner, Replanner):
            raise InputError(f"replanner must be a Replanner, not {type(replanner).__name__}")
        self.run, self.result = replanner._run, replanner.path

    def close(self) -> None:
        """It borrows nothing, so it keeps its progress."""
