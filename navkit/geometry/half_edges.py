"""Arithmetic on half-edges. Triangle f owns the edges 3f, 3f + 1 and 3f + 2, in that order."""

from navkit.native import i32, kernel


@kernel(inline=True)
def face_of(edge: i32) -> i32:
    return edge // 3


@kernel(inline=True)
def next_edge(edge: i32) -> i32:
    return edge - 2 if edge % 3 == 2 else edge + 1


@kernel(inline=True)
def previous_edge(edge: i32) -> i32:
    return edge + 2 if edge % 3 == 0 else edge - 1
