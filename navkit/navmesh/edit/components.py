"""The connected components of an edited mesh for bodies of one width, kept up to date."""

from __future__ import annotations

import numpy as np

from navkit.geometry.arrays import IntList
from navkit.native import Ints, f64, i32, kernel, reserve
from navkit.navmesh.building.adjacency import label_components
from navkit.navmesh.edit.undo_log import MeshUndoLog
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import TriangleMesh, face_of
from navkit.search.connectivity import SplitFinder, find_set, merge_sets, new_set

NO_COMPONENT = -1


@kernel
class FaceComponents:
    """Which faces are joined by portals of at least one width.

    It is a link in a chain, which has one for each width that queries have asked about.
    """

    width: f64
    labels: Ints  # by face; two faces are connected if their labels are in one set
    merged: IntList  # the union-find of labels
    idle_edits: i32  # how many edits there have been since the last query
    following: FaceComponents  # the next in the chain, or None

    def __init__(self, mesh: TriangleMesh, width: f64) -> None:
        edges = mesh.edges.base[: 3 * mesh.face_count]
        self.width, self.merged = width, IntList()
        labels = label_components(np.where(edges["width"] >= width, edges["twin"], WALL))
        self.labels = labels
        for _ in range(labels.max(initial=-1) + 1):
            new_set(self.merged)

    @kernel
    def fit(self, face_count: i32) -> None:
        reserve(self.labels, face_count)

    @kernel
    def compare(self, face: i32, other: i32, width: f64) -> i32:
        """1 if the faces are connected and 0 if not; -1 if the chain lacks that width."""
        if width != self.width:
            return -1 if self.following is None else self.following.compare(face, other, width)
        if self.idle_edits != 0:
            self.idle_edits = 0
        return find_set(self.merged, self.labels[face]) == find_set(self.merged, self.labels[other])


@kernel
class ComponentUpdater:
    """Relabels faces after an edit, by flooding from all the faces that the edit has changed."""

    mesh: TriangleMesh
    splits: SplitFinder
    flood_labels: IntList  # by flood: the label that its faces get

    def __init__(self, mesh: TriangleMesh) -> None:
        self.mesh, self.splits, self.flood_labels = mesh, SplitFinder(), IntList()

    @kernel
    def update(self, components: FaceComponents, undo_log: MeshUndoLog) -> None:
        components.fit(self.mesh.face_count)
        self.splits.begin(self.mesh.face_count)
        self.flood_labels.count = 0
        for index in range(undo_log.reshaped_faces):
            if undo_log.live_face(index) >= 0:
                self.splits.add_seed(undo_log.live_face(index))
                self.flood_labels.push(NO_COMPONENT)
        changed = self.splits.queue.count
        while self.splits.done < changed or self.splits.active > 1:
            face = self.splits.next_node()
            for edge in range(3 * face, 3 * face + 3):
                if self.mesh.edges[edge].width >= components.width:
                    self.splits.visit(face_of(self.mesh.edges[edge].twin))
            self.splits.finish_node()
        self._merge_entered(components, changed)
        self._relabel(components)

    @kernel(inline=True)
    def _merge_entered(self, components: FaceComponents, changed: i32) -> None:
        """Merge the labels of the unchanged faces that the one unfinished flood has entered."""
        for index in range(changed, self.splits.queue.count):
            face = self.splits.queue.items[index]
            flood = self.splits.flood_of(face)
            if self.splits.pending.items[flood] > 0:
                own, so_far = components.labels[face], self.flood_labels.items[flood]
                self.flood_labels.items[flood] = merge_sets(
                    components.merged, own, own if so_far == NO_COMPONENT else so_far
                )

    @kernel(inline=True)
    def _relabel(self, components: FaceComponents) -> None:
        """Give each flooded face its flood's label. A finished flood gets a new one."""
        for index in range(self.splits.queue.count):
            face = self.splits.queue.items[index]
            flood = self.splits.flood_of(face)
            if self.flood_labels.items[flood] == NO_COMPONENT:
                self.flood_labels.items[flood] = new_set(components.merged)
            components.labels[face] = self.flood_labels.items[flood]
