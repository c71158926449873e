"""Working out how plain arrays of triangles join, while a mesh is being built."""

from typing import Any

import numpy as np

from navkit.geometry.arrays import IntList, zeroed
from navkit.native import Ints, LongInts, i32
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import face_of, next_edge


def find_twins(starts: Ints, neighbors: Ints) -> Any:
    """From each edge's first vertex and the face beyond it, or a negative number."""
    twins: Ints = zeroed("i32", starts.shape[0])
    edge: i32
    for edge in range(starts.shape[0]):
        first, end = 3 * neighbors[edge], starts[next_edge(edge)]
        twins[edge] = (
            WALL
            if first < 0
            else first + (starts[first + 1] == end) + 2 * (starts[first + 2] == end)
        )
    return twins.base


def find_edges(starts: Ints, pairs: Any) -> Any:
    """Which edges join one of these pairs of vertices. They are sorted, and the lower is first."""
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
    return found.base != 0


def label_components(twin_array: Any) -> Any:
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
    return labels.base


def twins_among(twin_array: Any, chosen: Any) -> Any:
    """For the chosen faces alone, in that order. An edge that leads to any other is a wall."""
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
    return kept.base
