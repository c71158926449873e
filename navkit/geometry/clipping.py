"""Cutting a triangle down by half-planes, with the Sutherland-Hodgman algorithm (1974)."""

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec3, Vec3Array
from navkit.native import Floats, i32, kernel

MAX_CLIPPED_CORNERS = 16  # three clips leave at most 6, or 9 if rounding breaks convexity


@kernel
class ClippedTriangle:
    """The convex polygon that is left of a triangle after up to three clips.

    A corner is three numbers that vary linearly, such as coordinates or barycentric weights. To
    clip, set `sides` to each corner's signed distance from the line, and call `clip`.
    """

    corners: Vec3Array
    count: i32  # of corners; 0 once nothing is left
    sides: Floats  # by corner: 0 or more on the side that is kept
    kept: Vec3Array  # scratch

    def __init__(self) -> None:
        self.corners = zeroed("Vec3", MAX_CLIPPED_CORNERS)
        self.kept = zeroed("Vec3", MAX_CLIPPED_CORNERS)
        self.sides = zeroed("f64", MAX_CLIPPED_CORNERS)

    @kernel(inline=True)
    def begin(self, a: Vec3, b: Vec3, c: Vec3) -> None:
        self.corners[0], self.corners[1], self.corners[2], self.count = a, b, c, 3

    @kernel(inline=True)
    def clip(self) -> None:
        count: i32 = 0
        for index in range(self.count):
            following = index + 1 if index + 1 < self.count else 0
            start, side, next_side = self.corners[index], self.sides[index], self.sides[following]
            if side >= 0:
                self.kept[count] = start
                count += 1
            if (side >= 0) != (next_side >= 0):
                end, share = self.corners[following], side / (side - next_side)
                self.kept[count] = Vec3(
                    start.x + share * (end.x - start.x),
                    start.y + share * (end.y - start.y),
                    start.z + share * (end.z - start.z),
                )
                count += 1
        self.count = count
        for index in range(count):
            self.corners[index] = self.kept[index]
