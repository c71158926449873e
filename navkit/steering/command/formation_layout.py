"""The shapes that a group can march in, and who takes which place."""

import math

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, Point

FORMATIONS = ("line", "box", "wedge", "keep")
MAX_FORMATION_SIZE = 1000


def _row_sizes(formation: str, count: int) -> list[int]:
    """From the front to the back."""
    side = math.isqrt(count - 1) + 1
    if formation == "line":
        return [count]
    sizes = np.full(side, side) if formation == "box" else 2 * np.arange(side) + 1
    return [
        size for size in np.diff(np.minimum(np.cumsum(sizes), count), prepend=0).tolist() if size
    ]


class FormationLayout:
    """Places about their middle: ahead and to the left, or for "keep" in the map's own axes."""

    def __init__(self, formation: str, positions: FloatArray, spacing: float) -> None:
        self.recipe = formation, positions, spacing
        self.turns = formation != "keep"
        if self.turns:
            self._rows = _row_sizes(formation, len(positions))
            places = spacing * np.array(
                [
                    (-row, seat - (size - 1) / 2)
                    for row, size in enumerate(self._rows)
                    for seat in range(size)
                ]
            )
        else:
            places = positions
        self._places = places - places.mean(axis=0)
        across = self._places[:, 1:] if self.turns else self._places
        self.half_width = math.sqrt((across**2).sum(axis=1).max())

    def assign(self, positions: FloatArray, ahead: Point) -> tuple[FloatArray, FloatArray]:
        """Where each member is and where it belongs. The foremost fill the first row, in order."""
        if not self.turns:
            return self._places, self._places
        x, y = (positions - positions.mean(axis=0)).T
        starts = np.column_stack([x * ahead[0] + y * ahead[1], y * ahead[0] - x * ahead[1]])
        rows = np.empty(len(starts), dtype=np.intp)
        rows[np.argsort(-starts[:, 0], kind="stable")] = np.repeat(
            np.arange(len(self._rows)), self._rows
        )
        places = np.empty_like(starts)
        places[np.lexsort((starts[:, 1], rows))] = self._places
        return starts, places


def check_formation(formation: object, count: int) -> None:
    if not isinstance(formation, str) or formation not in FORMATIONS:
        names = ", ".join(map(repr, FORMATIONS))
        raise InputError(f"formation must be one of {names}, not {formation!r}")
    if count > MAX_FORMATION_SIZE:
        raise InputError(f"a formation holds at most {MAX_FORMATION_SIZE:,} agents, not {count:,}")
