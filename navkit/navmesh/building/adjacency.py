"""Works out how triangles join while they are still plain arrays.

`starts` has the vertex at which each edge starts, three to a face.
"""

import numpy as np

from navkit.geometry.arguments import BoolArray, IntArray
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.half_edges import face_of, next_edge
from navkit.native import Ints, LongInts, i32
from navkit.navmesh.records import WALL


def find_twins(starts: Ints, neighbors: Ints) -> IntArray:
    """Each edge's twin, given the face beyond each edge, which is negative if there is none."""
    twins: Ints = zeroed("i32", starts.shape[0])
    edge: i32
    for edge in range(starts.shape[0]):
        first, end = 3 * neighbors[edge], starts[next_edge(edge)]
        twins[edge] = (
            WALL
            if first < 0
            else first + (starts[first + 1] == end) + 2 * (starts[first + 2] == end)
        )
    return np.asarray(twins.base)


def find_edges(starts: Ints, pairs: IntArray) -> BoolArray:
    """Mark the edges that join one of the (n, 2) pairs, which are sorted, lower vertex first."""
    firsts: LongInts = np.cumsum(
        np.bincount(pairs[:, 0] + 1, minlength=starts.base.max() + 2), dtype="i8"
    )
    highs: LongInts = pairs[:, 1].astype("i8")
    found: Ints = zeroed("i32", starts.shape[0])
    edge: i32
    for edge in range(starts.shape[0]):
        start, end = starts[edge], starts[next_edge(edge)]
        for index in range(firsts[min(start, end)], firsts[min(start, end) + 1]):
            found[edge] |= highs[index] == max(start, end)
    return np.asarray(found.base != 0)


def label_components(twin_array: IntArray) -> IntArray:
    """Number the connected sets of faces, in order of their first face."""
    twins: Ints = twin_array
    labels: Ints = zeroed("i32", twins.shape[0] // 3) - 1
    waiting = IntList()
    count: i32 = 0
    seed: i32
    for seed in range(labels.shape[0]):
        if labels[seed] >= 0:
            continue
        labels[seed] = count
        waiting.push(seed)
        while waiting.count > 0:
            face = waiting.pop()
            for edge in range(3 * face, 3 * face + 3):
                if twins[edge] != WALL and labels[face_of(twins[edge])] < 0:
                    labels[face_of(twins[edge])] = count
                    waiting.push(face_of(twins[edge]))
        count += 1
    return np.asarray(labels.base)


def twins_among(twin_array: IntArray, chosen: IntArray) -> IntArray:
    """The twins of the chosen faces, renumbered in that order. Edges to others become walls."""
    twins: Ints = np.ascontiguousarray(twin_array, np.int32)
    faces: Ints = chosen.astype(np.int32)
    numbers: Ints = np.full(twins.shape[0] // 3, WALL, np.int32)
    kept: Ints = np.full(3 * faces.shape[0], WALL, np.int32)
    face: i32
    for face in range(faces.shape[0]):
        numbers[faces[face]] = face
    for face in range(faces.shape[0]):
        for side in range(3):
            twin = twins[3 * faces[face] + side]
            if twin != WALL and numbers[face_of(twin)] != WALL:
                kept[3 * face + side] = 3 * numbers[face_of(twin)] + twin % 3
    return np.asarray(kept.base)
