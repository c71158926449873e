"""Wavefront OBJ files: their vertices, their faces, and the objects and groups that hold them."""

import itertools
import pathlib
from collections.abc import Iterator

import numpy as np

from navkit.errors import FormatError
from navkit.formats.files import read_text
from navkit.formats.level import Surface
from navkit.formats.model import Model
from navkit.formats.triangulation import triangulate
from navkit.geometry.arguments import FloatArray, IntArray, as_floats


class ObjModel(Model):
    """An OBJ file. Materials, normals, points and lines say nothing of ground, and are skipped."""

    def __init__(self, path: pathlib.Path, surface: Surface) -> None:
        super().__init__(surface)
        self._points: list[tuple[float, float, float]] = []
        self._corners: list[int] = []
        self._counts: list[int] = []
        # From each of these faces on, faces are in that object and those groups.
        self._runs: list[tuple[int, str, list[str]]] = [(0, "", [])]
        # OBJ has no fixed encoding. Only names and comments can hold more than ASCII.
        text = read_text(path, errors="backslashreplace")
        if "\0" in text.rstrip("\0"):
            raise FormatError("it is not plain text; save it again as UTF-8")
        self._read_statements(text)
        if (last := max(self._corners, default=-1)) >= len(self._points):
            raise FormatError(f"a face names vertex {last + 1}, of {len(self._points)} vertices")

    def _read_statements(self, text: str) -> None:
        points = self._points
        for number, line in _statements(text):
            kind, *words = line.partition("#")[0].lower().split() or [""]
            try:
                if kind == "v":
                    points.append((float(words[0]), float(words[1]), float(words[2])))
                elif kind == "f":
                    corners = [int(word.partition("/")[0]) - 1 for word in words]
                    if min(corners) < -1:  # a negative index counts back from the latest vertex
                        corners = [c + 1 + len(points) if c < -1 else c for c in corners]
                    if len(corners) < 3 or min(corners) < 0:
                        raise ValueError
                    self._corners += corners
                    self._counts.append(len(corners))
                elif kind in ("o", "g"):
                    self._start_run(kind, line)
            except (ValueError, IndexError):
                what = "vertex" if kind == "v" else "face"
                raise FormatError(f"line {number} is not a whole {what}: {line[:60]!r}") from None
            if kind == "surf":
                raise FormatError(f"line {number} is a free-form surface; export it as polygons")

    def _start_run(self, kind: str, line: str) -> None:
        """A name may hold a "#", as in "Box#01". A "g" lists groups, or is one name with spaces."""
        words = list(itertools.takewhile(lambda word: word[0] != "#", line.split()[1:]))
        name, (_, owner, groups) = " ".join(words), self._runs[-1]
        owner, groups = (name, groups) if kind == "o" else (owner, [name, *words])
        self._runs.append((len(self._counts), owner, groups))

    def choices(self) -> dict[str, list[str]]:
        """The objects (`o`) and the groups (`g`)."""
        objects = dict.fromkeys(owner for _, owner, _ in self._runs)
        groups = dict.fromkeys(group for _, _, groups in self._runs for group in groups)
        return {"objects": list(filter(None, objects)), "groups": list(filter(None, groups))}

    def triangles(self, names: set[str] | None) -> tuple[FloatArray, IntArray]:
        """Faces of more than three corners are split, and a concave one is not filled in."""
        vertices = as_floats(self._points, "vertices").reshape(-1, 3)
        corners, counts = np.array(self._corners, np.intp), np.array(self._counts, np.intp)
        if names is not None:
            is_named = [not names.isdisjoint([owner, *groups]) for _, owner, groups in self._runs]
            firsts = [first for first, _, _ in self._runs]
            is_chosen = np.repeat(is_named, np.diff(firsts, append=len(counts)))
            corners, counts = corners[np.repeat(is_chosen, counts)], counts[is_chosen]
        return vertices, triangulate(vertices, corners, counts)


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Each statement and its line number. A backslash at a line's end joins the next line to it."""
    if "\\" not in text:  # the usual case, and far quicker
        yield from enumerate(text.split("\n"), 1)
        return
    begun: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if "\\" in line and _runs_on(line):
            begun.append(line.rstrip()[:-1])
        elif begun:
            yield number - len(begun), " ".join([*begun, line])
            begun = []
        else:
            yield number, line


def _runs_on(line: str) -> bool:
    """Not a comment, nor a name that ends in a backslash, as folders and Shift JIS letters do."""
    words = line.split()
    is_name = words[0].lower() in ("o", "g", "usemtl", "mtllib") and words[-1] != "\\"
    return words[-1].endswith("\\") and "#" not in line and not is_name
