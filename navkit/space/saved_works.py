"""Saving the edits that a map has under way, and the annexes that follow it."""

from collections.abc import Iterable
from typing import Any

from navkit._kernels import as_flag
from navkit.space.annexes import MOST_ANNEXES
from navkit.space.archive import Document, require, whole
from navkit.space.backlog import UNDER_WAY, BacklogMark
from navkit.space.editor import Editor
from navkit.space.footprints import MOST_SEGMENTS, Placement
from navkit.space.groundwork import FIRST_PIECE, Groundwork, Transition
from navkit.space.saved_parts import LAST_ID, describe_shape, read_placement
from navkit.space.terrain import Terrain


def describe_works(editor: Editor, placements: dict[int, Placement]) -> Document:
    """`placements` are the shapes as the game has left them, which are saved anyway."""
    laid, transition, terrain = editor.groundwork.laid, editor.groundwork.transition, editor.terrain
    queue, recent, numbers, count, ticks_behind = editor.backlog.mark()
    keys = sorted(
        key for key in laid.keys() | placements.keys() if laid.get(key) != placements.get(key)
    )
    backlog = {
        "laid": _describe_edits((key, laid.get(key)) for key in keys),
        "queue": _describe_edits(queue),
        "recent": _describe_edits(recent),
        "transition": transition
        and (
            _describe_edits([transition[:2], *((0, piece) for piece in transition.unlaid)]),
            transition.laid_count,
            transition.unlifted_count,
        ),
        "numbers": numbers,
        "counts": (count, ticks_behind),
        "defers": editor.defers,
    }
    annexes = [
        ([(area.id, flag) for area, flag in fence], annex.patcher.describe(), is_kept)
        for fence, annex, is_kept in terrain.annexes.following()
    ]
    return {"backlog": backlog, "annexes": annexes, "surveyed": terrain.surveyed}


def _describe_edits(edits: Iterable[tuple[int, Placement | None]]) -> list[Any]:
    return [(key, placement and describe_shape(key, placement)) for key, placement in edits]


def read_backlog(editor: Editor, saved: Document) -> None:
    """The shapes have been laid as the game left them, and the ground is still to follow."""
    groundwork = editor.groundwork
    known: dict[bytes, Placement] = {}
    wanted = dict(groundwork.laid)

    def read(edits: list[Any], least: int, most: int) -> tuple[tuple[int, Placement | None], ...]:
        return tuple(
            (whole(key, least, most, "an id"), shape and _read_shared(shape, known))
            for key, shape in edits
        )

    for key, placement in read(saved["laid"], -LAST_ID, FIRST_PIECE + MOST_SEGMENTS):
        groundwork.set_placement(key, placement)
    if saved["transition"] is not None:
        edits, laid_count, unlifted = saved["transition"]
        (key, placement), *pieces = read(edits, 0, editor.last_id)
        unlaid = tuple(piece for _, piece in pieces if piece and piece.enabled)
        groundwork.transition = Transition(key, placement, unlaid, laid_count, unlifted)
        require(key > 0 and (unlaid or unlifted), "an edit")
    _check_pieces(groundwork, editor.last_id)
    queue, recent = (read(saved[name], 1, editor.last_id) for name in ("queue", "recent"))
    count, ticks_behind = (whole(number, 0, LAST_ID, "a count") for number in saved["counts"])
    numbers = tuple((key, whole(number, 1, count, "an edit")) for key, number in saved["numbers"])
    keys = {key for key, _ in queue + recent} | ({UNDER_WAY} if groundwork.transition else set())
    require(dict(numbers).keys() == keys, "an edit")
    editor.backlog.return_to(BacklogMark(queue, recent, numbers, count, ticks_behind))
    require(editor.backlog.placements().keys() == wanted.keys(), "an edit")
    editor.defers = as_flag(saved["defers"], "a flag")
    editor.note_backlog()
    require(editor.defers or not editor.ground.has_backlog, "an edit")


def _read_shared(shape: Document, known: dict[bytes, Placement]) -> Placement:
    """Placements that were equal must be so again: an edit that changes nothing is skipped."""
    placement = read_placement(shape)
    footprint = placement.footprint
    key = repr((shape["id"], footprint.heights)).encode() + footprint.contour.segments.tobytes()
    return placement._replace(footprint=known.setdefault(key, placement).footprint)


def _check_pieces(groundwork: Groundwork, last_id: int) -> None:
    *_, laid_count, unlifted = groundwork.transition or (0, 0)
    pieces = sorted(key for key in groundwork.laid if not 0 < key <= last_id)
    require(len(pieces) == laid_count + unlifted and min(laid_count, unlifted) >= 0, "an edit")
    expected = [*range(-unlifted, 0), *range(FIRST_PIECE, FIRST_PIECE + laid_count)]
    require(pieces == expected and all(groundwork.laid[key].enabled for key in pieces), "an edit")


def read_annexes(terrain: Terrain, tables: Document) -> None:
    terrain.survey(whole(tables["surveyed"], 0, len(terrain.areas), "a count"))
    areas = {area.id: area for area in terrain.areas}
    require(len(tables["annexes"]) <= 2 * MOST_ANNEXES, "the number of meshes")
    for entries, saved, is_kept in tables["annexes"]:
        fence = tuple((areas[id], bool(flag)) for id, flag in entries)
        annex = terrain.new_annex(fence, saved)
        require(annex.can_follow, "a mesh")
        terrain.annexes.adopt(fence, annex, is_kept)
