"""Paths beside Detour on generated ground. Nothing was tuned with this seed."""

import copy

import numpy as np

import navkit
from benchmarks import detour
from benchmarks.common import best_of, connected_pairs, geometric_mean, print_table, seconds
from benchmarks.edits import boxes_on
from benchmarks.families import FAMILIES, lifted, mesh_of
from benchmarks.paths import QUERIES, RADIUS, ask

SEED = 2027
SIZES = (400, 4000)
MAX_PREPARED_SIZE = 400  # larger ones take many seconds each
EDITS = 200


def by_detour(mesh, pairs):
    peer = detour.Detour(*detour.merged_faces(mesh))
    packed = peer.pack(pairs)
    return lambda: peer.lengths(packed)


def leads_on(mesh):
    """Detour's µs, and navkit's lead: while the mesh is new, later, with a radius, and in 3D."""
    pairs, others = (connected_pairs(mesh, QUERIES, RADIUS, seed) for seed in (1, 2))
    hills = navkit.NavMesh.from_triangles(lifted(mesh.vertices), mesh.faces, up="z")
    on_hills = lifted(pairs).tolist()
    first = seconds(lambda: ask(mesh, others))
    peer, first_peer, *ours = best_of(
        5,
        by_detour(mesh, pairs),
        by_detour(mesh, others),
        lambda: ask(mesh, pairs),
        lambda: ask(mesh, pairs, radius=RADIUS),
        lambda: ask(hills, on_hills),
    )
    return peer / len(pairs) * 1e6, [first_peer / first, *(peer / np.array(ours))]


def lead_of_default(mesh):
    pairs = connected_pairs(mesh, QUERIES, RADIUS)
    peer, own = best_of(5, by_detour(mesh, pairs), lambda: ask(mesh, pairs))
    return peer / own


def leads_when_prepared(mesh):
    """At first, and after edits. Detour is given the edited faces."""
    mesh = copy.deepcopy(mesh)
    mesh.prepare()
    fresh = lead_of_default(mesh)
    for box in boxes_on(mesh, EDITS):
        mesh.add_obstacle(box)
    return [fresh, lead_of_default(mesh)]


def run():
    rows, columns = [], [[] for _ in range(6)]
    for size in SIZES:
        for family in FAMILIES:
            mesh = mesh_of(family, size, SEED)
            peer, leads = leads_on(mesh)
            leads += leads_when_prepared(mesh) if size <= MAX_PREPARED_SIZE else []
            for column, lead in zip(columns, leads, strict=False):
                column.append(lead)
            cells = [f"{lead:.1f}x" for lead in leads] + [""] * (len(columns) - len(leads))
            rows.append([f"{family} of {size:,}", f"{len(mesh.faces):,}", f"{peer:.0f}", *cells])
    kinds = ["First 200", "Later", f"Radius {RADIUS}", "3D", "Prepared", f"Then {EDITS} edits"]
    print_table(
        "The default path on generated ground: the lead over Detour",
        ["Ground", "Triangles", "Detour, µs", *kinds],
        [*rows, ["geometric mean", "", "", *(f"{geometric_mean(one):.1f}x" for one in columns)]],
    )
