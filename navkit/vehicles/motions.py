"""Where a straight line or an arc leads, and how near it comes to things."""

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    add,
    along,
    cross,
    distance,
    distance_squared,
    dot,
    left_of,
    norm,
    scale,
    segment_distance_squared,
    sub,
    unit,
)
from navkit.native import Bool, f64, fabs, i32, kernel, reserve, sqrt
from navkit.vehicles.records import BACKWARD, FORWARD, Motion, MotionArray, Pose
from navkit.vehicles.trigonometry import direction_at, rotated


@kernel(inline=True)
def gear_of(length: f64) -> f64:
    return FORWARD if length > 0 else BACKWARD if length < 0 else 0.0


@kernel(inline=True)
def is_free(heading: Vec) -> Bool:
    """Whether the heading stands for any."""
    return heading.x == 0 and heading.y == 0


@kernel(inline=True)
def turned_round(pose: Pose) -> Pose:
    return Pose(pose.point, scale(pose.heading, -1))


@kernel(inline=True)
def retraced(motion: Motion) -> Motion:
    """The motion from its end to its start, for a vehicle that is turned round."""
    return Motion(motion.length, -motion.curvature)


@kernel
def pose_after(pose: Pose, motion: Motion) -> Pose:
    if motion.curvature == 0:
        return Pose(along(pose.point, pose.heading, motion.length), pose.heading)
    half_turn = direction_at(motion.length * motion.curvature / 2)
    chord = rotated(pose.heading, half_turn)
    end = along(pose.point, chord, 2 * half_turn.y / motion.curvature)
    return Pose(end, rotated(chord, half_turn))


@kernel(inline=True)
def bulge_of(motion: Motion) -> f64:
    """At least how far the motion strays from its chord."""
    return motion.length * motion.length * fabs(motion.curvature) / 8


@kernel
class ArcShape:
    """An arc of less than a half turn, to measure things against."""

    center: Vec
    radius: f64
    first: Vec  # its ends as seen from the centre, in anticlockwise order
    last: Vec

    @kernel(inline=True)
    def lay(self, start: Pose, motion: Motion, end: Vec) -> None:
        self.center = along(start.point, left_of(start.heading), 1 / motion.curvature)
        self.radius = fabs(1 / motion.curvature)
        self.first, self.last = sub(start.point, self.center), sub(end, self.center)
        if motion.length * motion.curvature < 0:
            self.first, self.last = self.last, self.first

    @kernel(inline=True)
    def _spans(self, offset: Vec) -> Bool:
        return cross(self.first, offset) >= 0 and cross(offset, self.last) >= 0

    @kernel(inline=True)
    def distance_to(self, point: Vec) -> f64:
        offset = sub(point, self.center)
        if self._spans(offset):
            return fabs(norm(offset) - self.radius)
        return sqrt(min(distance_squared(offset, self.first), distance_squared(offset, self.last)))

    @kernel
    def is_within(self, reach: f64, start: Vec, end: Vec) -> Bool:
        """Whether the arc comes nearer than `reach` to a segment."""
        if self.distance_to(start) < reach or self.distance_to(end) < reach:
            return True
        a, b = sub(start, self.center), sub(end, self.center)
        from_first = segment_distance_squared(a, b, self.first)
        if min(from_first, segment_distance_squared(a, b, self.last)) < reach * reach:
            return True
        axis, length = unit(sub(b, a)), distance(a, b)
        to_foot, aside = -dot(a, axis), fabs(cross(axis, a))
        if aside >= self.radius + reach:
            return False
        # The segment's line is nearest at the foot of the centre, or cuts the circle beside that.
        half_chord = sqrt(max((self.radius - aside) * (self.radius + aside), 0.0))
        entry, leaving = to_foot - half_chord, to_foot + half_chord
        if 0 <= entry <= length and self._spans(add(a, scale(axis, entry))):
            return True
        return 0 <= leaving <= length and self._spans(add(a, scale(axis, leaving)))


@kernel
class MotionList:
    items: MotionArray
    count: i32

    def __init__(self) -> None:
        self.items = zeroed("Motion", 256)

    @kernel(inline=True)
    def push(self, motion: Motion) -> None:
        reserve(self.items, self.count + 1)
        self.items[self.count] = motion
        self.count += 1

    @kernel
    def join(self, motion: Motion) -> None:
        """Like `push`, but a motion that only carries on the last one lengthens that."""
        if self.count > 0:
            last = self.items[self.count - 1]
            if last.curvature == motion.curvature and last.length * motion.length > 0:
                self.items[self.count - 1].length += motion.length
                return
        if motion.length != 0:
            self.push(motion)

    @kernel
    def retrace(self) -> None:
        """Make it the way from its end to its start, for a vehicle that is turned round."""
        for index in range((self.count + 1) // 2):
            early, late = self.items[index], self.items[self.count - 1 - index]
            self.items[index], self.items[self.count - 1 - index] = retraced(late), retraced(early)
