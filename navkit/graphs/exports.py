"""Public names."""

from navkit.graphs.estimates import HeuristicReport
from navkit.graphs.graph import Graph, NegativeCycleError
from navkit.graphs.patterns import PatternDatabase, max_of, sum_of
from navkit.graphs.puzzles import solve, step_solve
from navkit.graphs.route import Route
from navkit.search.replanner import Replanner
from navkit.search.stepping import Stepper, Visit

__all__ = [
    "Graph",
    "HeuristicReport",
    "NegativeCycleError",
    "PatternDatabase",
    "Replanner",
    "Route",
    "Stepper",
    "Visit",
    "max_of",
    "solve",
    "step_solve",
    "sum_of",
]
