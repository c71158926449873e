"""The ALT heuristic: two places are at least as far apart as their distances to a third differ."""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import empty_extent
from navkit.geometry.records import Extent
from navkit.native import Bool, IntLanes, Ints, f64, i32, i64, kernel
from navkit.search.records import LANDMARK_COUNT

# Distances are whole numbers of small steps: integer maxima vectorise on every processor.
LANDMARK_STEPS = 1 << 29


@kernel
class Landmarks:
    """Each place's walking distance to every landmark of its region."""

    steps: Ints
    step: f64
    error_bounds: Ints  # how many steps each place's distances may be out by, if `has_error_bounds`
    has_error_bounds: Bool
    # Ground that has been added since may lead from any distance in a landmark's gap to any other.
    # With the gap cut out of them, the distances still differ by no more than a walk's length.
    added_extent: Extent  # round that ground; inside out if there is none
    gap_starts: IntLanes
    gap_ends: IntLanes
    has_gaps: Bool

    def __init__(self, place_count: i64, longest_walk: f64) -> None:
        self.steps = zeroed("i32", place_count * LANDMARK_COUNT)
        self.step, self.added_extent = longest_walk / LANDMARK_STEPS, empty_extent()

    @kernel(gil=True)
    def alias(self) -> "Landmarks":
        """Another with the same array, which may take a new one without this one's knowing."""
        other: Landmarks = Landmarks.__new__(Landmarks)
        other.steps, other.step, other.added_extent = self.steps, self.step, empty_extent()
        return other

    @kernel(inline=True)
    def error_bound(self, place: i64) -> i32:
        return self.error_bounds[place] if self.has_error_bounds else 0

    @kernel(inline=True)
    def known(self, place: i64, landmark: i32) -> i32:
        steps = self.steps[place * LANDMARK_COUNT + landmark]
        if self.has_gaps:
            start = self.gap_starts[landmark]
            steps -= max(min(steps, self.gap_ends[landmark]) - start, 0)
        return steps

    @kernel(inline=True)
    def record(self, place: i64, landmark: i32, length: f64) -> None:
        self.steps[place * LANDMARK_COUNT + landmark] = cython.cast(i32, length / self.step)

    @kernel(inline=True)
    def lower_bound(self, place: i64, other: i64) -> f64:
        bound: i32 = 0
        for landmark in range(LANDMARK_COUNT):
            gap = self.known(place, landmark) - self.known(other, landmark)
            bound = max(bound, max(gap, -gap))
        return (bound - 2 - self.error_bound(place) - self.error_bound(other)) * self.step


@kernel
class LandmarkHeuristic:
    """Bounds on one goal's distance to each landmark, and the estimates that follow."""

    landmarks: Landmarks
    least: IntLanes
    most: IntLanes

    def __init__(self, landmarks: Landmarks) -> None:
        self.landmarks = landmarks

    @kernel
    def forget(self) -> None:
        for landmark in range(LANDMARK_COUNT):
            self.least[landmark] = 0
            self.most[landmark] = LANDMARK_STEPS

    @kernel
    def goal_is_near(self, place: i64, walk: f64) -> None:
        """Narrow the bounds, knowing that the goal is within `walk` of `place`."""
        steps = walk / self.landmarks.step + self.landmarks.error_bound(place)
        slack = cython.cast(i32, min(steps, LANDMARK_STEPS)) + 3  # for the three roundings
        for landmark in range(LANDMARK_COUNT):
            known = self.landmarks.known(place, landmark)
            self.least[landmark] = max(self.least[landmark], known - slack)
            self.most[landmark] = min(self.most[landmark], known + slack)

    @kernel
    def goal_is_beyond(self, place: i64, walk: f64) -> None:
        """Call it for each of some places, one of which every shortest way to the goal passes."""
        steps = cython.cast(i32, min(walk / self.landmarks.step, LANDMARK_STEPS))
        for landmark in range(LANDMARK_COUNT):
            known = self.landmarks.known(place, landmark)
            self.most[landmark] = min(self.most[landmark], known + steps + 2)
            self.least[landmark] = self.most[landmark] - 3

    @kernel(inline=True)
    def estimate(self, place: i64) -> f64:
        bound: i32 = 0
        for landmark in range(LANDMARK_COUNT):
            known = self.landmarks.known(place, landmark)
            bound = max(bound, max(known - self.most[landmark], self.least[landmark] - known))
        if self.landmarks.has_error_bounds:
            bound = max(bound - self.landmarks.error_bound(place), 0)
        return bound * self.landmarks.step
