"""The shapes that a formation can take, and which member takes which place in them."""

import math
from typing import Literal, TypeAlias, get_args

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, Point

FormationName: TypeAlias = Literal["line", "box", "wedge", "keep"]
FORMATIONS = get_args(FormationName)
MAX_FORMATION_SIZE = 1000


def _row_sizes(formation: FormationName, count: int) -> list[int]:
    """The number of members in each row, from the front to the back."""
    side = math.isqrt(count - 1) + 1
    if formation == "line":
        return [count]
    sizes = np.full(side, side) if formation == "box" else 2 * np.arange(side) + 1
    return [
        size for size in np.diff(np.minimum(np.cumsum(sizes), count), prepend=0).tolist() if size
    ]


class FormationLayout:
    """The places of a formation, as offsets from its middle.

    An offset is (ahead, to the left). For "keep", which does not turn, it is in the map's axes.

    Attributes:
        recipe: The constructor's arguments, for saving.
        turns: Whether the formation turns to face the way that it moves.
        half_width: The furthest that any place lies to one side of the middle.
    """

    def __init__(self, formation: FormationName, positions: FloatArray, spacing: float) -> None:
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
        """Give out the places. The foremost members fill the first row, from right to left.

        Returns each member's present offset and the offset of its place.
        """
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
    """Raise `InputError` unless this names a formation that can hold `count` agents."""
    if not isinstance(formation, str) or formation not in FORMATIONS:
        names = ", ".join(map(repr, FORMATIONS))
        raise InputError(f"formation must be one of {names}, not {formation!r}")
    if count > MAX_FORMATION_SIZE:
        raise InputError(f"a formation holds at most {MAX_FORMATION_SIZE:,} agents, not {count:,}")
