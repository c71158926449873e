"""Lays shapes on a map's ground and lifts them, in short stages that can be undone."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from navkit.space.area_parts import Tiling
from navkit.space.areas import Area, area_bounds
from navkit.space.footprints import Bounds, Placement, bounds_meet, bounds_round, imprint
from navkit.space.gate import let_ctrl_c_through
from navkit.space.ground import Ground
from navkit.space.imprints import Imprints
from navkit.space.links import Link
from navkit.space.masons import Mason, Patcher
from navkit.space.queries import Queries
from navkit.space.records import CLOSES, OPENS, PAVED
from navkit.space.terrain import Terrain, TerrainState
from navkit.space.watchers import ANY_EFFECT, Notice

# The pieces of a shape that is being laid have keys from here up, and so count as the newest.
# Those of one that is being lifted count down from -1.
FIRST_PIECE = (1 << 62) + 1


Wish = Placement | Area | None
"""What the game wants under a key: a shape's placement, an area, or nothing."""


def standing(placement: Placement | None) -> Placement | None:
    return placement if placement and placement.enabled else None


class Step(NamedTuple):
    """What one shape, or with no key the map's own cells, were like before a change."""

    key: int | None
    placement: Placement | None
    patches: list[tuple[Patcher, Any]]


class Revision:
    """A state of the ground. Each but the present one knows the steps to it from its `later`.

    Nothing leads to an earlier one, so history is kept only while some mark holds it.
    """

    __slots__ = ("__weakref__", "later", "steps")

    def __init__(self) -> None:
        self.later: Revision | None = None
        self.steps: list[Step] = []


class Transition(NamedTuple):
    """A large shape on its way to a new placement. That is laid before the old one is lifted."""

    key: int
    placement: Placement | None
    unlaid: tuple[Placement, ...]
    laid_count: int
    unlifted_count: int


class GroundMark(NamedTuple):
    revision: Revision
    transition: Transition | None
    version: int
    terrain: TerrainState
    links: list[Link]
    prepared: object


class Groundwork:
    def __init__(
        self, queries: Queries, bounds: Bounds, hire: Callable[["Groundwork"], Mason]
    ) -> None:
        self.ground: Ground = queries.ground
        self.terrain: Terrain = queries.terrain
        self.forget_tariff, self._hire = queries.forget_tariff, hire
        self.bounds, self.imprints = bounds, Imprints(bounds)  # of the map as it was made
        self.laid: dict[int, Placement] = {}
        self.terrain.shapes = self.imprints, self.laid
        self.transition: Transition | None = None
        self.is_sliced = False  # other work may come between the stages
        self.revision = Revision()
        self.notices: list[Notice] | None = None  # they are noted once somebody watches
        self._steps: list[Step] = []
        self._tiling: Tiling | None = None  # the last that was needed

    @functools.cached_property
    def mason(self) -> Mason:
        return self._hire(self)

    def make(self, key: int, wish: Wish) -> None:
        """All the stages of one edit. If that fails, only an area's finished parts stay."""
        revision = self.revision
        while not self.begin(key, wish):
            let_ctrl_c_through()
        if self.transition is not None:
            mark = self.mark()._replace(revision=revision, transition=None)
            try:
                self.end_transition()
            except BaseException:
                self.return_to(mark)
                raise

    def end_transition(self) -> None:
        while self.transition is not None:
            self.go_on()
            let_ctrl_c_through()

    def begin(self, key: int, wish: Wish) -> bool:
        """The first stage of adding a shape, changing it or taking it away; or any of an area's.

        Returns false if it has to be called again, for another part of the area.
        """
        last = None if isinstance(wish, Placement) else self.terrain.last_part(key)
        if isinstance(wish, Area):
            return self._lay_part(wish, last)
        if last is None:
            self._take_stage(self._begin, key, wish)
            return True
        self._toggle_part(last)
        return self.terrain.last_part(key) is None

    def _lay_part(self, area: Area, last: Area | None) -> bool:
        count = len(self._tiling_of(area)) if self.is_sliced or last else 0
        laid = last._part if last else 0
        if last is None and count == 0:
            self._toggle_part(area)
        elif last is not area and laid < count:
            self._toggle_part(self._tiling_of(area).part(laid + 1))
            return laid + 1 == count
        return True

    def _tiling_of(self, area: Area) -> Tiling:
        if self._tiling is None or self._tiling.area is not area:
            self._tiling = Tiling(area, self.bounds, self.terrain.part_side(self.bounds))
        return self._tiling

    def _toggle_part(self, area: Area) -> None:
        self._take_stage(self._toggle, area)
        self.note_change()

    def go_on(self) -> None:
        """The next stage of the transition."""
        self._take_stage(self._go_on, self.transition)

    def amend(self, patcher: Patcher, patch: Any, notice: Notice) -> None:
        """Notice the ground itself, by swapping in a patch."""
        self._take_stage(self._amend, patcher, patch, notice)

    def _take_stage(self, stage: Callable[..., Transition | None], *arguments: Any) -> None:
        """If it fails, nothing changes."""
        steps = self._steps = []
        earlier, later = self.revision, Revision()
        try:
            transition = stage(*arguments)
        except BaseException:
            self._undo(steps)
            raise
        finally:
            if any(step.patches for step in steps):
                self.note_change()
        earlier.later, earlier.steps = later, steps
        self.revision, self.transition = later, transition

    def _begin(self, key: int, placement: Placement | None) -> Transition | None:
        before = self.laid.get(key)
        lifted, laid = standing(before), standing(placement)
        if lifted == laid:
            self._set(key, placement)
        elif self._is_large(lifted) or self._is_large(laid):
            self._set(key, None)
            self._set(-1, lifted)
            return Transition(key, placement, (laid,) if laid else (), 0, int(bool(lifted)))
        elif lifted and laid and not bounds_meet(lifted.bounds, laid.bounds):
            self._replace(key, lifted, None)
            self._replace(key, None, placement)
        else:
            self._replace(key, lifted, placement)
        return None

    def _go_on(self, transition: Transition) -> Transition | None:
        key, placement, unlaid, laid_count, unlifted = transition
        if unlaid and self._is_large(unlaid[-1]):
            unlaid = (*unlaid[:-1], *unlaid[-1].halves(self.mason.frame))
        elif unlaid:
            self._replace(FIRST_PIECE + laid_count, None, unlaid[-1])
            unlaid, laid_count = unlaid[:-1], laid_count + 1
        elif self._is_large(self.laid[-unlifted]):
            halves = self._set(-unlifted, None).halves(self.mason.frame)
            for number, half in enumerate(halves, unlifted):
                self._set(-number, half)
            unlifted += len(halves) - 1
        else:
            self._replace(-unlifted, self.laid[-unlifted], None)
            unlifted -= 1
        if unlaid or unlifted:
            return Transition(key, placement, unlaid, laid_count, unlifted)
        self._set(key, placement)
        for number in range(laid_count):
            self._set(FIRST_PIECE + number, None)
        return None

    def _toggle(self, area: Area) -> Transition | None:
        self._steps.append(Step(None, None, []))
        before = self.terrain.state() if self.terrain.annexes.kept else None
        try:
            self.terrain.toggle(area, self._steps[-1].patches)
        except BaseException:
            if before is not None:  # only mending an annex can fail
                self.terrain.return_to(before)
            raise
        if self.notices is not None and (bounds := area_bounds(area)):
            self.notices.append((bounds, ANY_EFFECT))
        return self.transition

    def _amend(self, patcher: Patcher, patch: Any, notice: Notice) -> Transition | None:
        self._steps.append(Step(None, None, [(patcher, patcher.swap(patch))]))
        self._mend(self.terrain.annexes.followers(), notice[0])
        if self.notices is not None:
            self.notices.append(notice)
        return self.transition

    def _is_large(self, placement: Placement | None) -> bool:
        return placement is not None and self.mason.is_large(placement, self.is_sliced)

    def _set(self, key: int, placement: Placement | None) -> Any:
        """Leaves the ground as it is, and returns what it replaces."""
        self._steps.append(Step(key, self.laid.get(key), []))
        return self.set_placement(key, placement)

    def _replace(self, key: int, lifted: Placement | None, placement: Placement | None) -> None:
        self._set(key, placement)
        laid = standing(placement)
        bounds = functools.reduce(bounds_round, [one.bounds for one in (lifted, laid) if one])
        paves = laid is not None and laid.kind == PAVED
        self._mend([self.mason, *self.terrain.annexes.followers()], bounds)
        if self.notices is not None and lifted:
            self.notices.append((self.mason.reach(lifted), OPENS))
        if self.notices is not None and laid:
            self.notices.append((self.mason.reach(laid), OPENS if paves else CLOSES))

    def _mend(self, patchers: list[Patcher], bounds: Bounds) -> None:
        for patcher in patchers:
            self._steps[-1].patches.append((patcher, patcher.mend(bounds)))

    def set_placement(self, key: int, placement: Placement | None) -> Placement | None:
        """Leaves the ground to the caller, and returns what it replaces."""
        before = self.laid.pop(key, None)
        if placement is not None:
            self.laid[key] = placement
        imprint(self.imprints, key, placement, self.ground.floor_reach)
        return before

    def _undo(self, steps: list[Step]) -> list[Step]:
        """Returns the steps that undo this."""
        redo = []
        for key, placement, patches in reversed(steps):
            replaced = None if key is None else self.set_placement(key, placement)
            swapped = [(one, None if patch is None else one.swap(patch)) for one, patch in patches]
            redo.append(Step(key, replaced, swapped))
        return redo

    def note_change(self) -> None:
        self.ground.note_change()
        self.terrain.follow_ground()
        self.forget_tariff()

    def mark(self) -> GroundMark:
        ground, terrain = self.ground, self.terrain.state()
        return GroundMark(
            self.revision, self.transition, ground.version, terrain, ground.links, ground.prepared
        )

    def return_to(self, mark: GroundMark) -> bool:
        """Back to a mark, or forward to one that was left. Returns whether the ground differs."""
        chain = [mark.revision]
        while (later := chain[-1].later) is not None:
            chain.append(later)
        for revision in reversed(chain[:-1]):
            left, self.revision = self.revision, revision
            left.later, left.steps = revision, self._undo(revision.steps)
            revision.later, revision.steps = None, []
        self.transition, differs = mark.transition, mark.version != self.ground.version
        if differs:
            self.ground.version, self.ground.links = mark.version, mark.links
            self.ground.prepared = mark.prepared
            self.terrain.return_to(mark.terrain)
            self.forget_tariff()
        else:
            self.terrain.annexes.kept = mark.terrain.kept
        return differs
