"""The ALT heuristic: A*, landmarks and the triangle inequality (Goldberg and Harrelson, 2005).

Two nodes are at least as far apart as their distances to any landmark differ. That bound knows
about walls, so it is much tighter than a straight line. Obstacles only make paths longer, so it
stays admissible as they come and go.

Meshes, grids and graphs all store their distances in `Landmarks`, and choose their landmarks with
`LandmarkPicker`. Each measures the distances with its own search.
"""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import empty_extent
from navkit.geometry.records import Extent
from navkit.native import INFINITY, Bool, Floats, IntLanes, Ints, f64, i32, i64, kernel
from navkit.search.records import LANDMARK_COUNT

# The longest distance, in steps. Distances are integers because integer maxima vectorise on every
# processor.
LANDMARK_STEPS = 1 << 29


@kernel
class Landmarks:
    """Each node's shortest distance to every landmark of its region."""

    steps: Ints  # the distances: `LANDMARK_COUNT` for each node
    step: f64  # the length of one step
    error_bounds: Ints  # by node: how many steps its distances may be out by
    has_error_bounds: Bool  # false until an edit adds nodes, whose distances are estimated
    # Ground that is added later can shorten paths. For each landmark, its gap is the range of
    # distances that such ground may join. With the gap cut out, the bounds are admissible again.
    added_extent: Extent  # the bounds of all the added ground; empty if there is none
    gap_starts: IntLanes  # by landmark, in steps
    gap_ends: IntLanes
    has_gaps: Bool

    def __init__(self, node_count: i64, longest: f64) -> None:
        """Make a table of zeros, for distances of up to `longest`."""
        self.steps = zeroed("i32", node_count * LANDMARK_COUNT)
        self.step, self.added_extent = longest / LANDMARK_STEPS, empty_extent()

    @kernel(gil=True)
    def alias(self) -> "Landmarks":
        """Another table that shares this one's distances, until either is given a new array."""
        other: Landmarks = Landmarks.__new__(Landmarks)
        other.steps, other.step, other.added_extent = self.steps, self.step, empty_extent()
        return other

    @kernel(inline=True)
    def error_bound(self, node: i64) -> i32:
        return self.error_bounds[node] if self.has_error_bounds else 0

    @kernel(inline=True)
    def steps_to(self, node: i64, landmark: i32) -> i32:
        """A node's distance to a landmark, less the part that lies in that landmark's gap."""
        steps = self.steps[node * LANDMARK_COUNT + landmark]
        if self.has_gaps:
            start = self.gap_starts[landmark]
            steps -= max(min(steps, self.gap_ends[landmark]) - start, 0)
        return steps

    @kernel(inline=True)
    def steps_for(self, length: f64) -> i32:
        """A length as a whole number of steps: rounded down, and at most `LANDMARK_STEPS`."""
        return cython.cast(i32, min(length / self.step, LANDMARK_STEPS))

    @kernel(inline=True)
    def record(self, node: i64, landmark: i32, length: f64) -> None:
        """Store a node's distance to a landmark, which must not be above the table's longest."""
        self.steps[node * LANDMARK_COUNT + landmark] = cython.cast(i32, length / self.step)

    @kernel(inline=True)
    def lower_bound(self, node: i64, other: i64) -> f64:
        """No path between the two nodes is shorter than this. It may be negative."""
        bound: i32 = 0
        for landmark in range(LANDMARK_COUNT):
            gap = self.steps_to(node, landmark) - self.steps_to(other, landmark)
            bound = max(bound, max(gap, -gap))
        return (bound - 2 - self.error_bound(node) - self.error_bound(other)) * self.step


@kernel
class LandmarkHeuristic:
    """The heuristic for one goal, which need not be a node.

    Call `forget`, describe the goal with `goal_is_near` or `goal_is_beyond`, and then ask for each
    `estimate`.
    """

    landmarks: Landmarks
    least: IntLanes  # by landmark: a lower bound on the goal's distance to it, in steps
    most: IntLanes  # by landmark: an upper bound, likewise

    def __init__(self, landmarks: Landmarks) -> None:
        self.landmarks = landmarks

    @kernel
    def forget(self) -> None:
        for landmark in range(LANDMARK_COUNT):
            self.least[landmark] = 0
            self.most[landmark] = LANDMARK_STEPS

    @kernel
    def goal_is_near(self, node: i64, length: f64) -> None:
        """Narrow the bounds, given that the goal is within `length` of `node`."""
        steps = length / self.landmarks.step + self.landmarks.error_bound(node)
        slack = cython.cast(i32, min(steps, LANDMARK_STEPS)) + 3  # for the three roundings
        for landmark in range(LANDMARK_COUNT):
            known = self.landmarks.steps_to(node, landmark)
            self.least[landmark] = max(self.least[landmark], known - slack)
            self.most[landmark] = min(self.most[landmark], known + slack)

    @kernel
    def goal_is_beyond(self, node: i64, length: f64) -> None:
        """Fix the goal's distances, given that it is exactly `length` from `node`.

        Call it for each of a set of nodes, one of which every shortest path to the goal passes.
        """
        steps = self.landmarks.steps_for(length)
        for landmark in range(LANDMARK_COUNT):
            known = self.landmarks.steps_to(node, landmark)
            self.most[landmark] = min(self.most[landmark], known + steps + 2)
            self.least[landmark] = self.most[landmark] - 3

    @kernel(inline=True)
    def estimate(self, node: i64) -> f64:
        """A lower bound on the length of the path from the node to the goal."""
        bound: i32 = 0
        for landmark in range(LANDMARK_COUNT):
            known = self.landmarks.steps_to(node, landmark)
            bound = max(bound, max(known - self.most[landmark], self.least[landmark] - known))
        if self.landmarks.has_error_bounds:
            bound = max(bound - self.landmarks.error_bound(node), 0)
        return bound * self.landmarks.step


@kernel
class LandmarkPicker:
    """Farthest-point selection: each landmark is the node furthest from all those before it.

    The map does the searching, in rounds. In each it calls `note` for every node that it reached,
    then reads `furthest`, and then calls `next_round`. The distances of round 0 are from any start,
    and serve only to pick the first landmark. Those of round n are from the nth landmark.

    Regions that are not connected can each get their own landmarks, in the same rounds.
    """

    round: i32
    distances: Floats  # by node: to the nearest landmark
    furthest: Ints  # by region: the first node noted in this round with the greatest such distance
    greatest: Floats  # by region: that distance

    def __init__(self, node_count: i64, region_count: i64) -> None:
        self.distances, self.furthest = zeroed("f64", node_count), zeroed("i32", region_count)
        self.greatest = zeroed("f64", region_count) - INFINITY

    @kernel(inline=True)
    def note(self, node: i32, region: i32, distance: f64) -> None:
        if self.round > 1:
            distance = min(distance, self.distances[node])
        self.distances[node] = distance
        if distance > self.greatest[region]:
            self.furthest[region], self.greatest[region] = node, distance

    @kernel
    def next_round(self) -> None:
        self.round += 1
        for region in range(self.greatest.shape[0]):
            self.greatest[region] = -INFINITY
