"""Detour and Recast through `detour.cpp`, and faces in the form that Detour takes."""

import ctypes
import functools
import subprocess

import numpy as np

from benchmarks.common import ROOT

CORNERS = 6
NONE = 0xFFFF


@functools.cache
def library(name="detour"):
    built = ROOT / "build" / f"{name}.so"
    built.parent.mkdir(exist_ok=True)
    flags = [
        "-O3",
        "-std=c++17",
        "-Wno-psabi",
        "-shared",
        "-fPIC",
        "-I/usr/include/recastnavigation",
    ]
    source = ROOT / "benchmarks" / f"{name}.cpp"
    subprocess.run(["c++", *flags, source, "-o", built, "-lDetour", "-lRecast"], check=True)
    return ctypes.CDLL(str(built))


def pointer(array):
    return array.ctypes.data_as(ctypes.c_void_p)


def build_with_recast(walkable):
    cells = np.ascontiguousarray(walkable, np.uint8)
    if not library().build_from_cells(pointer(cells), cells.shape[1], cells.shape[0]):
        raise RuntimeError("Recast built no mesh")


class Detour:
    def __init__(self, vertices, faces, areas=None):
        self.low = vertices.min(axis=0)
        self.cell = 2.0 ** np.ceil(np.log2(np.ptp(vertices, axis=0).max() / 65000))
        steps = np.zeros((len(vertices), 3), np.uint16)
        steps[:, ::2] = np.round((vertices - self.low) / self.cell)
        table = face_table([face[::-1] for face in faces])
        areas = np.zeros(len(faces), np.uint8) if areas is None else areas.astype(np.uint8)
        library().open_mesh.restype = ctypes.c_void_p
        handle = library().open_mesh(
            pointer(steps),
            len(steps),
            pointer(table),
            len(table),
            ctypes.c_float(self.cell),
            pointer(areas),
        )
        if not handle:
            raise RuntimeError("Detour refused the faces")
        self.query = ctypes.c_void_p(handle)

    def pack(self, pairs):
        return (np.array(pairs) - self.low).astype(np.float32)

    def lengths(self, packed, costs=(1,)):
        costs = np.array(costs, np.float32)
        lengths = np.empty(len(packed))
        reach = ctypes.c_float(2 * self.cell)
        library().find_paths(
            self.query,
            pointer(packed),
            len(packed),
            reach,
            pointer(costs),
            len(costs),
            pointer(lengths),
        )
        return lengths


def sides(face):
    return zip(face, face[1:] + face[:1], strict=True)


def face_table(faces):
    owner = {side: number for number, face in enumerate(faces) for side in sides(face)}
    table = np.full((len(faces), 2, CORNERS), NONE, np.uint16)
    for row, face in zip(table, faces, strict=True):
        row[0, : len(face)] = face
        row[1, : len(face)] = [owner.get((end, start), NONE) for start, end in sides(face)]
    return table


def faces_of(path, mesh):
    return file_faces(path) if path.suffix == ".mesh" else merged_faces(mesh)


def file_faces(path):
    """A `.mesh` file's own walkable faces, cut only where they have more than six corners."""
    _, version, counts, *lines = [line.split() for line in path.read_text().splitlines() if line]
    first, vertex_count = int(version[0]) - 2, int(counts[0])
    vertices = np.array([line[:2] for line in lines[:vertex_count]], float)
    faces = []
    for line in lines[vertex_count:]:
        if first == 0 or line[0] == "1":
            face = [int(word) - first for word in line[first + 1 : first + 1 + int(line[first])]]
            while len(face) > CORNERS:
                faces.append(face[:CORNERS])
                face = face[CORNERS - 1 :] + face[:1]
            faces.append(face)
    return vertices, faces


def merged_faces(mesh):
    """navkit's triangles, joined across their longest edges into convex faces as Recast's are."""
    vertices, faces = mesh.vertices, dict(enumerate(mesh.faces.tolist()))
    points = vertices.view(complex).ravel().tolist()
    owner = {side: number for number, face in faces.items() for side in sides(face)}
    shared = [(a, b) for a, b in owner if a < b and (b, a) in owner]
    for a, b in sorted(shared, key=lambda side: -abs(points[side[0]] - points[side[1]])):
        one, other = faces[owner[a, b]], faces[owner[b, a]]
        ring = starting_at(one, b)[:-1] + starting_at(other, a)[:-1]
        spans = [points[end] - points[start] for start, end in sides(ring)]
        if len(ring) <= CORNERS and all((u.conjugate() * v).imag >= 0 for u, v in sides(spans)):
            del faces[owner[b, a]]
            faces[owner[a, b]] = ring
            owner.update(dict.fromkeys(sides(ring), owner[a, b]))
    return vertices, list(faces.values())


def starting_at(face, corner):
    return face[face.index(corner) :] + face[: face.index(corner)]
