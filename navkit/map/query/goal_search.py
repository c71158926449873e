"""Finds the cheapest of many goals by branch and bound.

The goals wait in order of a lower bound on their cost. The route to each is searched in turn, until
no other can be cheaper.
"""

from navkit.geometry.arrays import IntList, VecList, zeroed
from navkit.map.query.link_nodes import LinkedRoute
from navkit.map.query.link_search import LinkSearch
from navkit.map.records import Goal, GoalArray, Location
from navkit.native import INFINITY, Bool, f64, i32, kernel, reserve
from navkit.scheduler.budget import Budget
from navkit.search.best_first import BestFirst


@kernel
class GoalSearch(BestFirst):
    """The base class. An expansion may `begin_trial` of a goal, and `end_trial` is then called."""

    link_search: LinkSearch
    cheapest: LinkedRoute  # the result; its cost is infinite if there is none
    cutoff: f64  # a goal whose bound is not under this is not tried
    is_on_trial: Bool
    goals: GoalArray
    goal_count: i32

    def __init__(self, link_search: LinkSearch) -> None:
        BestFirst.__init__(self)
        self.link_search, self.cheapest = link_search, LinkedRoute(VecList(8), IntList(8))
        self.goals = zeroed("Goal", 4)

    @kernel
    def forget_goals(self) -> None:
        self.restart()
        self.cheapest.cost = self.cutoff = INFINITY
        self.goal_count, self.is_on_trial = 0, False

    @kernel
    def add_goal(self, place: Location) -> None:
        reserve(self.goals, self.goal_count + 1)
        self.goals[self.goal_count] = Goal(place, INFINITY)
        self.goal_count += 1

    @kernel
    def begin_trial(self, goal: Location, limit: f64) -> None:
        self.link_search.begin(goal, limit)
        self.is_on_trial, self.best = True, -INFINITY  # which pauses the queue

    @kernel
    def end_trial(self) -> i32:
        """Use the result of `link_search`. Returns the work done."""
        return 0

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while True:
            while self.is_on_trial:
                if not self.link_search.advance(budget):
                    return False
                self.is_on_trial, self.best = False, self.cutoff
                budget.spend(self.end_trial())
            self.best = self.cutoff
            if not BestFirst.advance(self, budget):
                return False
            if not self.is_on_trial:
                return True


@kernel
class PointsSearch(GoalSearch):
    """For goals that are points. After `forget_goals`, add them all and call `begin`."""

    wants_all: Bool
    current: i32  # the goal on trial
    chosen: i32  # the goal that `cheapest` leads to

    @kernel
    def begin(self, limit: f64) -> None:
        """With a negative `limit`, find the cheapest goal. Else find each cost that is under it."""
        self.wants_all = limit >= 0
        self.cutoff = limit if self.wants_all else INFINITY
        for index in range(self.goal_count):
            least = self.link_search.least_cost(self.goals[index].place)
            if least < self.cutoff:
                self.frontier.push(least, index)

    @kernel
    def expand(self, node: i32) -> i32:
        self.current = node
        self.begin_trial(self.goals[node].place, self.cutoff)
        return 1

    @kernel
    def end_trial(self) -> i32:
        cost = self.goals[self.current].cost = self.link_search.legs.cost()
        if cost < self.cutoff and not self.wants_all:
            self.link_search.legs.write_route(self.cheapest)
            self.cutoff, self.chosen = cost, self.current
        return 1
