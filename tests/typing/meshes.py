"""What an editor sees of meshes. mypy checks this file, and nothing runs it."""

from typing import assert_type

import navkit


def a_mesh_with_heights_is_known_by_its_axis(corners: list[tuple[float, float, float]]) -> None:
    mesh = navkit.NavMesh.from_triangles(corners, [(0, 1, 2)], up="y")
    assert_type(mesh, navkit.SurfaceMesh)
    assert_type(mesh.heights_at((1, 2)), list[float])
    mesh.heights_at("here")  # type: ignore[arg-type]
    navkit.NavMesh.from_triangles(corners, [(0, 1, 2)], up="x")  # type: ignore[call-overload]


def a_flat_mesh_has_no_heights(corners: list[tuple[float, float]]) -> None:
    mesh = navkit.NavMesh.from_triangles(corners, [(0, 1, 2)])
    assert_type(mesh, navkit.NavMesh)
    mesh.heights_at((1, 2))  # type: ignore[attr-defined]
