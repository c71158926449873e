"""The ALT heuristic: two places are at least as far apart as their distances to a third differ."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import zeroed
    from navkit.native import Bool, IntLanes, Ints, f64, i32, i64
    from navkit.search.records import LANDMARK_COUNT

# Distances are whole numbers of small steps: integer maxima vectorise on every processor.
LANDMARK_STEPS = cython.declare(i32, 1 << 29)


@cython.final
@cython.cclass
class Landmarks:
    """Each place's walking distance to every landmark of its region."""

    steps: Ints
    step: f64
    blurs: Ints  # how many steps each place's distances may be out by, if `is_blurred`
    is_blurred: Bool
    is_void: Bool  # as well as blurred: walks may be shorter than they were measured to be

    def __init__(self, place_count: i64, longest_walk: f64) -> None:
        self.steps = zeroed("i32", place_count * LANDMARK_COUNT)
        self.step = longest_walk / LANDMARK_STEPS

    @cython.cfunc
    def alias(self) -> "Landmarks":
        """Another with the same array, which may take a new one without this one's knowing."""
        other: Landmarks = Landmarks.__new__(Landmarks)
        other.steps, other.step = self.steps, self.step
        return other

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def blur(self, place: i64) -> i32:
        if not self.is_blurred:
            return 0
        return LANDMARK_STEPS + 1 if self.is_void else self.blurs[place]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def record(self, place: i64, landmark: i32, length: f64) -> cython.void:
        self.steps[place * LANDMARK_COUNT + landmark] = cython.cast(i32, length / self.step)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def least_between(self, place: i64, other: i64) -> f64:
        bound: i32 = 0
        for landmark in range(LANDMARK_COUNT):
            gap = (
                self.steps[place * LANDMARK_COUNT + landmark]
                - self.steps[other * LANDMARK_COUNT + landmark]
            )
            bound = max(bound, max(gap, -gap))
        return (bound - 2 - self.blur(place) - self.blur(other)) * self.step


@cython.final
@cython.cclass
class LandmarkGoal:
    """Bounds on one goal's distance to each landmark, and the estimates that follow."""

    landmarks: Landmarks
    least: IntLanes
    most: IntLanes

    def __init__(self, landmarks: Landmarks) -> None:
        self.landmarks = landmarks

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def forget(self) -> cython.void:
        for landmark in range(LANDMARK_COUNT):
            self.least[landmark] = 0
            self.most[landmark] = LANDMARK_STEPS

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def lies_near(self, place: i64, walk: f64) -> cython.void:
        """Narrow the bounds, knowing that the goal is within `walk` of `place`."""
        steps = walk / self.landmarks.step + self.landmarks.blur(place)
        slack = cython.cast(i32, min(steps, LANDMARK_STEPS)) + 3  # for the three roundings
        for landmark in range(LANDMARK_COUNT):
            known = self.landmarks.steps[place * LANDMARK_COUNT + landmark]
            self.least[landmark] = max(self.least[landmark], known - slack)
            self.most[landmark] = min(self.most[landmark], known + slack)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def lies_beyond(self, place: i64, walk: f64) -> cython.void:
        """Call it for each of some places, one of which every shortest way to the goal passes."""
        steps = cython.cast(i32, min(walk / self.landmarks.step, LANDMARK_STEPS))
        for landmark in range(LANDMARK_COUNT):
            known = self.landmarks.steps[place * LANDMARK_COUNT + landmark]
            self.most[landmark] = min(self.most[landmark], known + steps + 2)
            self.least[landmark] = self.most[landmark] - 3

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def estimate(self, place: i64) -> f64:
        bound: i32 = 0
        for landmark in range(LANDMARK_COUNT):
            known = self.landmarks.steps[place * LANDMARK_COUNT + landmark]
            bound = max(bound, max(known - self.most[landmark], self.least[landmark] - known))
        if self.landmarks.is_blurred:
            bound = max(bound - self.landmarks.blur(place), 0)
        return bound * self.landmarks.step
