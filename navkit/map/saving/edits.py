"""Saving the edits that wait for a map's next ticks.

A map file lists the shapes and areas as the game has left them. The ground may lag behind that
list, and a restored world must catch up by the same stages as the original. So the tables hold the
difference: what is really laid, the edit that is half made, and the queue.
"""

from collections.abc import Iterable
from itertools import starmap
from typing import TYPE_CHECKING

from navkit.geometry.scalars import as_flag
from navkit.map.areas import MAX_AREAS, Area, key_of
from navkit.map.edit.applier import FIRST_PIECE, EditApplier, StagedEdit
from navkit.map.edit.edit_queue import UNDER_WAY, EditQueueMark, QueuedEdit
from navkit.map.edit.editor import Editor
from navkit.map.edit.footprints import MAX_SEGMENTS, Placement
from navkit.map.saving.archive import Document, Value, require, whole
from navkit.map.saving.kinds import MAX_ID
from navkit.map.saving.parts import (
    describe_area,
    describe_area_part,
    describe_shape,
    read_area,
    read_area_part,
    read_placement,
)

if TYPE_CHECKING:
    from navkit.map.map import Map


def describe_edits_under_way(editor: Editor, placements: dict[int, Placement]) -> Document:
    """`placements` are the shapes as the game has left them, which are saved anyway."""
    laid, staged_edit, terrain = editor.applier.laid, editor.applier.staged_edit, editor.terrain
    queue, recent, numbers, count, ticks_behind = editor.edit_queue.mark()
    keys = sorted(
        key for key in laid.keys() | placements.keys() if laid.get(key) != placements.get(key)
    )
    wanted = set(editor.edit_queue.areas())
    edit_queue = {
        "unlaid_areas": sorted(area.id for area in wanted.difference(terrain.areas)),
        "other_areas": [describe_area_part(area) for area in terrain.areas if area not in wanted],
        "laid": _describe_edits((key, laid.get(key)) for key in keys),
        "queue": _describe_edits(queue),
        "recent": _describe_edits(recent),
        "staged_edit": staged_edit
        and (
            _describe_edits([staged_edit[:2], *((0, piece) for piece in staged_edit.unlaid)]),
            staged_edit.laid_count,
            staged_edit.unlifted_count,
        ),
        "numbers": numbers,
        "counts": (count, ticks_behind),
        "defers": editor.defers,
    }
    return {"edit_queue": edit_queue, **terrain.guides.describe()}


def _describe_edits(edits: Iterable[QueuedEdit]) -> list[Value]:
    return [
        (
            key,
            describe_area(desired)
            if isinstance(desired, Area)
            else desired and describe_shape(key, desired),
        )
        for key, desired in edits
    ]


def read_edit_queue(map: "Map", saved: Document) -> None:
    """Call it with the shapes and areas laid as the game left them, and before the ground is."""
    editor, applier = map._editor, map._editor.applier
    wanted, wanted_areas = dict(applier.laid), map.areas
    waiting = {key for key, _ in (*saved["queue"], *saved["recent"])} & wanted.keys()
    known = {_likeness(key, wanted[key]): wanted[key] for key in waiting}
    areas = _read_laid_areas(map, saved)

    def read(edits: list[Value], least: int, most: int) -> tuple[tuple[int, Placement | None], ...]:
        return tuple(
            (whole(key, least, most, "an id"), shape and _read_shared(shape, known))
            for key, shape in edits
        )

    def read_edit(key: int, desired: Document | None) -> QueuedEdit:
        if desired is None or "role" in desired:
            return read([(key, desired)], 1, editor.last_id)[0]
        area = read_area(desired, map)
        require(area.id == key <= editor.last_id, "an id")
        return key, areas.setdefault(key, area)

    for key, placement in read(saved["laid"], -MAX_ID, FIRST_PIECE + MAX_SEGMENTS):
        applier.set_placement(key, placement)
    if saved["staged_edit"] is not None:
        edits, laid_count, unlifted = saved["staged_edit"]
        (key, placement), *pieces = read(edits, 0, editor.last_id)
        unlaid = tuple(piece for _, piece in pieces if piece and piece.enabled)
        applier.staged_edit = StagedEdit(key, placement, unlaid, laid_count, unlifted)
        require(key > 0 and (unlaid or unlifted), "an edit")
    _check_pieces(applier, editor.last_id)
    queue, recent = (tuple(starmap(read_edit, saved[name])) for name in ("queue", "recent"))
    shapes = {key for key, desired in queue + recent if isinstance(desired, Placement)}
    require(areas.keys().isdisjoint([*shapes, *applier.laid]), "an id")
    count, ticks_behind = (whole(number, 0, MAX_ID, "a count") for number in saved["counts"])
    numbers = tuple((key, whole(number, 1, count, "an edit")) for key, number in saved["numbers"])
    keys = {key for key, _ in queue + recent} | ({UNDER_WAY} if applier.staged_edit else set())
    require(dict(numbers).keys() == keys, "an edit")
    editor.edit_queue.return_to(EditQueueMark(queue, recent, numbers, count, ticks_behind))
    require(editor.edit_queue.placements().keys() == wanted.keys(), "an edit")
    leaving = {area.id for area in map._terrain.areas} - {area.id for area in wanted_areas}
    require(map.areas == wanted_areas and leaving <= keys, "an edit")
    editor.defers = as_flag(saved["defers"], "a flag")
    editor.note_queue_state()
    require(editor.defers or not editor.backend.has_queued_edits, "an edit")


def _read_laid_areas(map: "Map", saved: Document) -> dict[int, Area]:
    """Give the terrain the areas and tiles that were really laid. Returns each whole area by id."""
    wanted, unlaid = {area.id: area for area in map.areas}, set(saved["unlaid_areas"])
    others = [read_area_part(one, map, wanted.get(one["id"])) for one in saved["other_areas"]]
    laid = sorted([*others, *(area for id, area in wanted.items() if id not in unlaid)], key=key_of)
    require(len(laid) == len({key_of(area) for area in laid}) <= 2 * MAX_AREAS, "an id")
    map._terrain.set_areas(laid)
    return {area.id: area for area in others if not area._part} | wanted


def _read_shared(shape: Document, known: dict[bytes, Placement]) -> Placement:
    """Equal placements must share a footprint again, so that an idle edit is still skipped."""
    placement = read_placement(shape)
    first = known.setdefault(_likeness(shape["id"], placement), placement)
    return placement._replace(footprint=first.footprint)


def _likeness(key: int, placement: Placement) -> bytes:
    footprint = placement.footprint
    return repr((key, footprint.heights)).encode() + bytes(footprint.contour.segments.tobytes())


def _check_pieces(applier: EditApplier, last_id: int) -> None:
    *_, laid_count, unlifted = applier.staged_edit or (0, 0)
    pieces = sorted(key for key in applier.laid if not 0 < key <= last_id)
    require(len(pieces) == laid_count + unlifted and min(laid_count, unlifted) >= 0, "an edit")
    expected = [*range(-unlifted, 0), *range(FIRST_PIECE, FIRST_PIECE + laid_count)]
    require(pieces == expected and all(applier.laid[key].enabled for key in pieces), "an edit")
