"""The public `Replanner`, which graphs and grids both implement with D* Lite."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from navkit.errors import InputError
from navkit.scheduler.budget import Budget
from navkit.search.stepping import Node

Result_co = TypeVar("Result_co", covariant=True)


class Replanner(ABC, Generic[Result_co]):
    """A search to one goal that is repaired, not repeated, as the map changes and its unit moves.

    Get one from `Graph.replanner` or `Grid.replanner`. It suits fog of war, and maps that are being
    discovered. It learns of edits by itself, and repairs its search (by D* Lite) when something is
    next read. `World.request_replan` spreads that repair over ticks instead.

    Changes near the unit are cheap to repair. A change beside the goal can cost more than a fresh
    search.

    Examples:
        >>> edges = [("a", "b", 1), ("b", "goal", 1), ("b", "c", 2), ("c", "goal", 2)]
        >>> graph = navkit.Graph(edges)
        >>> planner = graph.replanner("a", "goal")
        >>> planner.move_to(planner.next_step)
        >>> graph.set_cost("b", "goal", math.inf)
        >>> planner.next_step, planner.cost
        ('c', 4.0)
    """

    @abstractmethod
    def move_to(self, place: Node, /) -> None:
        """Say where the unit is now. It need not have followed the route.

        Args:
            place: A node of a graph, or a point on a grid.

        Raises:
            InputError: If that is not in the graph, or not on the grid.
        """

    @property
    @abstractmethod
    def next_step(self) -> Node:
        """Where to go next: a node of a graph, or the centre of a grid's cell.

        At the goal it is the goal. It is None if there is no route.
        """

    @property
    @abstractmethod
    def cost(self) -> float:
        """The cost of the cheapest route from where the unit is; `inf` if there is none."""

    @property
    @abstractmethod
    def expanded(self) -> int:
        """How many nodes the replanner has expanded since it was made."""

    @abstractmethod
    def path(self) -> Result_co:
        """Return the whole of the cheapest route from where the unit is.

        Returns:
            A `Route` on a graph, or a `Path` on a grid. It is false if there is no route.
        """

    @abstractmethod
    def _run(self, budget: Budget) -> bool:
        """Take in any edits, and go on with the repair. Returns whether it is finished."""


class ReplanRequest(Generic[Result_co]):
    """A replanner's repair, as work that the scheduler can slice over ticks."""

    def __init__(self, replanner: Replanner[Result_co]) -> None:
        if not isinstance(replanner, Replanner):
            raise InputError(f"replanner must be a Replanner, not {type(replanner).__name__}")
        self.run, self.result = replanner._run, replanner.path

    def close(self) -> None:
        """Do nothing: the replanner owns its search, and keeps the progress made."""
