"""Where floors lie over one another, an edit is made on one at a time."""

from typing import Any

import numpy as np

from navkit.geometry.arrays import IntList
from navkit.geometry.extents import extent_grown
from navkit.geometry.pairing import overlapping_pairs
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import distance, lerp, norm
from navkit.native import Bool, f64, i32, kernel
from navkit.navmesh.journal import Journal
from navkit.navmesh.surfaces.relief import Altimeter
from navkit.navmesh.triangles import Triangles, edge_stop
from navkit.space.records import NOWHERE


@kernel
class Deck:
    """The ground near a point that lies between two heights. On a flat mesh, that is all of it."""

    altimeter: Altimeter  # None unless the mesh is stacked
    center: Vec
    reach: f64  # of the neighbourhood
    low: f64
    high: f64

    def __init__(self, mesh: Triangles) -> None:
        if mesh.is_stacked:
            self.altimeter = Altimeter(mesh.relief)

    @kernel(gil=True)
    def list_within(self, extent: Extent) -> Any:
        """The heights of each deck there. None if some floors are too near to tell apart."""
        relief, near = self.altimeter.relief, IntList()
        self.center = lerp(extent.low, extent.high, 0.5)
        self.reach = distance(self.center, extent.low) + 4 * relief.mesh.tolerance
        around = extent_grown(Extent(self.center, self.center), self.reach)
        relief.tree.collect_within(relief.tree.root, around, near)
        spans = []
        for index in range(near.count):
            face = near.items[index]
            if self._is_near(relief.mesh, face):
                spans.append((*self._heights_of(face), face))
        decks: list[Any] = []
        for low, high, number in sorted(spans):
            if not decks or low > decks[len(decks) - 1][1]:
                decks.append([low, high, []])
            top = decks[len(decks) - 1]
            top[1] = max(top[1], high)
            top[2].append(number)
        for deck in decks:
            if do_overlap(relief.mesh, deck[2]):
                return None
        return [(deck[0], deck[1]) for deck in decks]

    @kernel(inline=True)
    def _is_near(self, mesh: Triangles, face: i32) -> Bool:
        return distance(mesh.nearest_in_face(face, self.center), self.center) <= self.reach

    @kernel(gil=True)
    def _heights_of(self, face: i32) -> tuple[Any, ...]:
        """The least and the greatest, within reach."""
        relief = self.altimeter.relief
        middle = relief.footing(face, self.center)
        rise = norm(middle.gradient) * self.reach
        corners = [relief.footing(face, relief.mesh.start(3 * face + n)).height for n in range(3)]
        low, high = max(middle.height - rise, min(corners)), min(middle.height + rise, max(corners))
        return low - relief.slack, high + relief.slack

    @kernel
    def has(self, mesh: Triangles, face: i32) -> Bool:
        """Of a face that comes within reach."""
        if self.altimeter is None:
            return True
        point = mesh.nearest_in_face(face, self.center)
        under = self.altimeter.walk(mesh.anchors[face], mesh.middle(face), point)
        height = self.altimeter.relief.footing(under, point).height
        return self._is_near(mesh, face) and self.low <= height <= self.high

    @kernel
    def anchor(self, mesh: Triangles, journal: Journal) -> Bool:
        """Give the new faces their anchors. False if there is no telling the floor of one."""
        for index in range(journal.noted_faces):
            face = journal.live_face(index)
            for edge in range(3 * face, edge_stop(face)):
                if mesh.edges[edge].rank_count == 0:  # it is new
                    mesh.anchors[face] = NOWHERE
        for index in range(journal.noted_faces):
            face = journal.live_face(index)
            if face >= 0 and mesh.anchors[face] != NOWHERE:
                self.altimeter.anchor_from(mesh, mesh.anchors, face)
        for index in range(journal.noted_faces):
            face = journal.live_face(index)
            if face >= 0 and mesh.anchors[face] == NOWHERE and self._is_near(mesh, face):
                self._anchor_island(mesh, face)
        for index in range(journal.noted_faces):
            if journal.live_face(index) >= 0 and mesh.anchors[journal.live_face(index)] == NOWHERE:
                return False
        return True

    @kernel
    def _anchor_island(self, mesh: Triangles, face: i32) -> None:
        """Beside a ledge the deck has two floors, and only one leads to the face's middle."""
        middle = mesh.middle(face)
        point = lerp(mesh.nearest_in_face(face, self.center), middle, 1e-6)
        for index in range(self.altimeter.faces_at(point)):
            under = self.altimeter.holders.items[index]
            if self.low <= self.altimeter.relief.footing(under, point).height <= self.high:
                mesh.anchors[face] = self.altimeter.arrival(under, point, middle)
            if mesh.anchors[face] != NOWHERE:
                self.altimeter.anchor_from(mesh, mesh.anchors, face)
                return


@kernel(gil=True)
def do_overlap(mesh: Triangles, faces: Any) -> Bool:
    """In plan."""
    if len(faces) < 2:
        return False
    corners = np.stack(mesh.corners(np.asarray(faces)), axis=1)
    return len(overlapping_pairs(corners, mesh.tolerance)[0]) > 0
