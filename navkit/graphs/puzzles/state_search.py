"""Calls a puzzle's callbacks, checks what they return, and runs A* on the states that they make."""

import reprlib
from collections.abc import Iterator
from typing import Any

import cython

from navkit.errors import InputError
from navkit.geometry.arrays import zeroed
from navkit.geometry.scalars import LARGEST
from navkit.graphs.astar import NodeAStar
from navkit.graphs.route import Heuristic, Successors
from navkit.native import INFINITY, Bool, Readable, check_signals, f64, i32, i64, kernel, reserve
from navkit.scheduler.budget import Budget
from navkit.search.stepping import Node

# Making a search takes as long as solving a small puzzle, so a small one is kept for the next.
IDLE_STATE_SEARCHES: list["StateSearch"] = []
MAX_IDLE_RECORDS: i64 = 4096


@kernel(gil=True)
def checked_estimate(heuristic: Heuristic, state: Node) -> f64:
    """Call a game's heuristic, and refuse anything but a number. NaN is refused too."""
    value = heuristic(state)
    try:
        estimate: f64 = value
    except (TypeError, ValueError, OverflowError):
        pass
    else:
        if estimate >= -INFINITY:
            return estimate
    raise InputError(
        f"heuristic({reprlib.repr(state)}) must be a number, not {reprlib.repr(value)}"
    )


def heuristic_values(heuristic: Heuristic, states: list[Node]) -> list[float]:
    return [checked_estimate(heuristic, state) for state in states]


def spend_and_read_clock(budget: Budget) -> bool:
    """Count one expansion made in Python, which may take any time. Returns whether to go on."""
    budget.spend(1)
    budget.read_clock()
    return not budget.is_spent()


@kernel(public=True)
def check_hashable(state: Node) -> None:
    try:
        hash(state)
    except TypeError as error:
        raise InputError(
            f"a state must be hashable, as a tuple is, and {reprlib.repr(state)} is not"
        ) from error


@kernel
class Puzzle:
    """One search's access to a puzzle. It checks each move, and counts moves against the limit."""

    start: Readable[object]
    goal: Node  # a state, or a function that tests one
    has_goal_test: Bool  # `goal` is a function
    successors: Successors
    heuristic: Heuristic | None
    moves_left: i64  # negative once the limit has been passed
    move_cost: f64  # of the move that `read_move` read last

    def __init__(
        self,
        start: Node,
        goal: Node,
        successors: Successors,
        heuristic: Heuristic | None,
        limit: i64,
    ) -> None:
        self.start, self.goal, self.has_goal_test = start, goal, callable(goal)
        self.successors, self.heuristic, self.moves_left = successors, heuristic, limit

    @kernel(public=True)
    def is_goal(self, state: Node) -> Bool:
        return bool(self.goal(state) if self.has_goal_test else state == self.goal)

    @kernel(public=True)
    def estimate(self, state: Node) -> f64:
        return 0.0 if self.heuristic is None else max(checked_estimate(self.heuristic, state), 0.0)

    @kernel(public=True)
    def is_spent(self) -> Bool:
        """Whether the search has looked at more moves than its limit allows."""
        return self.moves_left < 0

    def moves(self, state: Node) -> list[tuple[Node, float]]:
        """The moves from a state that have a finite cost. Past the limit, it gives none."""
        moves = []
        for move in self.offered_moves(state):
            next_state = self.read_move(state, move)
            if self.is_spent():
                return []
            if self.move_cost < INFINITY:
                check_hashable(next_state)
                moves.append((next_state, self.move_cost))
        return moves

    @kernel(gil=True)
    def offered_moves(self, state: Node) -> Iterator[object]:
        offered = self.successors(state)
        try:
            return iter(offered)
        except TypeError as error:
            raise self._bad_move(state, offered) from error

    @kernel(gil=True)
    def read_move(self, state: Node, move: Any) -> Node:
        """Check and count one move. Returns its state, and leaves its cost in `move_cost`."""
        self.moves_left -= 1
        try:
            next_state, self.move_cost = move
        except (TypeError, ValueError, OverflowError):
            raise self._bad_move(state, move) from None
        if not (0 <= self.move_cost <= LARGEST or self.move_cost == INFINITY):
            raise InputError(
                f"the move from {reprlib.repr(state)} to {reprlib.repr(next_state)} must cost "
                f"from 0 to {LARGEST:g}, or inf, not {self.move_cost}"
            )
        return next_state

    @kernel(gil=True)
    def _bad_move(self, state: Node, given: object) -> InputError:
        return InputError(
            f"successors({reprlib.repr(state)}) must give (next_state, cost) pairs, "
            f"not {reprlib.repr(given)}"
        )


@kernel
class StateSearch(NodeAStar):
    """A* on a puzzle. States are given numbers as they turn up.

    `heads` and `costs` hold only the moves of the state that is being expanded.
    """

    puzzle: Puzzle
    states: list[Node]  # by number
    numbers: dict[Node, int]  # by state

    def __init__(self) -> None:
        NodeAStar.__init__(self, 64)
        self.heads, self.costs = zeroed("i32", 16), zeroed("f64", 16)

    def release(self) -> None:
        if self.budget is None and self.records.shape[0] <= MAX_IDLE_RECORDS:
            self.puzzle = cython.cast(Puzzle, None)
            self.states, self.numbers, self.error = [], {}, None
            IDLE_STATE_SEARCHES[:] = [self]

    @kernel(takes_gil=True)
    def list_arcs(self, node: i32) -> None:
        self.stop_arc = 0
        try:
            self._number_moves(self.states[node])
            check_signals()
        except BaseException as error:
            self.halt(error)
        self.read_clock()

    @kernel(gil=True)
    def _number_moves(self, state: Node) -> None:
        for move in self.puzzle.offered_moves(state):
            next_state = self.puzzle.read_move(state, move)
            if self.puzzle.is_spent():
                self.halt(None)
                return
            reserve(self.heads, self.stop_arc + 1)
            reserve(self.costs, self.stop_arc + 1)
            if self.puzzle.move_cost < INFINITY:
                self.heads[self.stop_arc] = self._number(next_state)
                self.costs[self.stop_arc] = self.puzzle.move_cost
                self.stop_arc += 1

    @kernel(gil=True)
    def _number(self, state: Node) -> i32:
        try:
            number: i32 = self.numbers.setdefault(state, len(self.states))
        except TypeError:
            check_hashable(state)
            raise
        if number == len(self.states):
            reserve(self.records, number + 1)
            self.states.append(state)
        return number

    @kernel(takes_gil=True)
    def estimate(self, node: i32) -> f64:
        try:
            return 0.0 if self.has_given_up else self.puzzle.estimate(self.states[node])
        except BaseException as error:
            self.halt(error)
            return 0

    @kernel(takes_gil=True)
    def cost_to_end(self, node: i32) -> f64:
        try:
            if not self.has_given_up and self.puzzle.is_goal(self.states[node]):
                return 0
        except BaseException as error:
            self.halt(error)
        return INFINITY

    @kernel(gil=True)
    def name_of(self, node: i32) -> Node:
        return self.states[node]

    def costs_by_state(self) -> dict[Node, float]:
        """The cost from the start to every state that has been reached."""
        return dict(zip(self.states, self.records.base["cost"].tolist(), strict=False))


def search_states(
    puzzle: Puzzle, order: i32, weight: f64, remedy: i32, is_reversible: Bool
) -> StateSearch:
    """Begin a search of a puzzle, reusing an idle one if there is one."""
    search: StateSearch = IDLE_STATE_SEARCHES.pop() if IDLE_STATE_SEARCHES else StateSearch()
    search.puzzle, search.states, search.numbers = puzzle, [puzzle.start], {puzzle.start: 0}
    search.is_reversible, search.is_trusted = is_reversible, puzzle.heuristic is None
    search.begin(0, order, weight, remedy)
    return search
