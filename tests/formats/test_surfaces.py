import json

import numpy as np
import pytest
import shapely
import trimesh

from navkit import FormatError, Grid, InputError, NavMesh


def slab(x0, z0, x1, z1, y0=0, y1=None):
    """A rectangle with its own vertices, which rises from y0 to y1 along x."""
    y1 = y0 if y1 is None else y1
    return (
        f"v {x0} {y0} {z0}\nv {x1} {y1} {z0}\nv {x1} {y1} {z1}\nv {x0} {y0} {z1}\nf -4 -3 -2 -1\n"
    )


def load(folder, text, **options):
    (folder / "a.obj").write_text(text)
    return NavMesh.load(folder / "a.obj", **options)


def test_concave_face_is_not_filled_in(tmp_path):
    corners = [(10, 4), (4, 4), (4, 10), (0, 10), (0, 0), (10, 0)][::-1]
    text = "".join(f"v {x} {y} 3\n" for x, y in corners) + "f 1/1 2//1 3/1/1 4 5 6"
    assert load(tmp_path, text, up="z").area == pytest.approx(64)
    with pytest.raises(FormatError, match=r"slope.*up="):
        load(tmp_path, text)


def test_a_ledge_is_a_wall_and_a_ramp_is_not(tmp_path):
    low, high = slab(0, 0, 4, 10), slab(8, 0, 12, 10, 2)
    shelf, ramp = slab(4, 0, 8, 8, 2), slab(4, 8, 8, 10, 0, 2)
    mesh = load(tmp_path, low + high + shelf + ramp)
    assert mesh.area == pytest.approx(112 + 2 * 20**0.5)
    route = [(3, 0, 1), (4, 0, 8), (8, 2, 8), (5, 2, 1)]
    assert mesh.find_path(route[0], route[-1]).array == pytest.approx(np.array(route))
    assert Grid.load(tmp_path / "a.obj", cell_size=0.5).find_path((3, 1), (5, 1)).length > 18
    assert not load(tmp_path, low + high + shelf).reachable(route[0], route[-1])


def test_a_bridge_is_a_second_floor_but_overlap_on_one_floor_is_not(tmp_path):
    bridge = load(tmp_path, slab(0, 4, 10, 6) + slab(4, 0, 6, 10, 3), scale=2)
    assert (bridge.area, bridge.heights_at((10, 10))) == (160, [0, 6])
    with pytest.raises(FormatError, match="one floor above another"):
        Grid.load(tmp_path / "a.obj", cell_size=1)
    assert load(tmp_path, slab(0, 4, 10, 6) + slab(4, 0, 6, 10)).area == pytest.approx(36)
    assert NavMesh.load(tmp_path / "a.obj").reachable((0, 0, 5), (5, 0, 0), radius=0.9)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("v 0 0 0", "no faces"),
        ("v 0 0", "line 1"),
        ("v 0 0 0\nf 1 1", "line 2"),
        ("v 0 0 0\nf 1 1 2", "vertex 2"),
        ("v 0 0 0\nf 1 0 -1", "line 2"),
        ("v 0 0 0\nf 1 1 -2", "line 2"),
        ("v 0 0 nan\nf 1 1 1", "finite"),
        ("v 0 0 0\nf 1 1 1", "no area"),
        ("v 0 \\\n0 0\nv 1,5 0 0", "line 3"),
        ("v 0 0 0\nsurf 0 1 0 1 1 1 1 1", "free-form"),
        ("v\0 \0", "UTF-8"),
    ],
)
def test_bad_obj_names_its_cause(tmp_path, text, cause):
    with pytest.raises(FormatError, match=cause):
        load(tmp_path, text)


@pytest.mark.parametrize(
    "first_line",
    [
        "g Fußboden".encode("cp1252"),
        "# 创建的文件".encode("gbk"),
        "o 地表".encode("shift_jis"),  # its last byte is a backslash
        b"# from C:\\levels\\",
        b"vn 0 1 0 # C:\\",
        b"mtllib C:\\art\\",
    ],
)
def test_names_and_comments_never_hide_the_next_line(tmp_path, first_line):
    body = b"\r\nv 0 0 0\nv 0 0 10\nv 10 \\\r\n0 10\nv 10 0 0\nv 50 0 50\nf 1 2\\ \n3 4"
    (tmp_path / "a.obj").write_bytes(first_line + body)
    mesh = NavMesh.load(tmp_path / "a.obj")
    assert (mesh.area, mesh.bounds) == (100, (0, 0, 10, 10))


NAMED = (
    slab(0, 0, 1, 1)
    + ("o Nav Mesh # baked\ng ground \\\n east\n" + slab(2, 0, 4, 1))
    + ("g ground\n" + slab(5, 0, 9, 1))
    + ("o Box#01\ng\n" + slab(10, 0, 18, 1))
    + "o Lamp\n"
)


@pytest.mark.parametrize(
    ("walkable", "area"),
    [(None, 15), ("Nav Mesh", 6), ("ground", 6), ("east", 2), (["east", "Box#01"], 10)],
)
def test_objects_and_groups_go_by_name(tmp_path, walkable, area):
    assert load(tmp_path, NAMED, walkable=walkable).area == area


def test_wrong_names_in_an_obj(tmp_path):
    for options in ({"walkable": "navmesh"}, {"solid": "Box#01"}, {"costs": {"east": 2}}):
        with pytest.raises(InputError, match=r"'Nav Mesh', 'Box#01', 'Lamp'.*'ground', 'east'"):
            load(tmp_path, NAMED, **options)
    with pytest.raises(FormatError, match="walkable names has no faces"):
        load(tmp_path, NAMED, walkable="Lamp")


@pytest.fixture
def scene():
    scene = trimesh.Scene()
    triangle = trimesh.Trimesh([(0, 0, 0), (4, 0, 0), (0, 0, 3)], [(0, 2, 1)])
    scene.add_geometry(triangle, transform=trimesh.transformations.translation_matrix((9, 1, 20)))
    return scene


def test_glb_places_its_nodes(tmp_path, scene):
    content = scene.export(file_type="glb")
    (tmp_path / "É a.GLB").write_bytes(content)
    assert NavMesh.load(tmp_path / "É a.GLB").bounds == (9, 20, 13, 23)
    for length in range(0, len(content), 37):
        (tmp_path / "a.glb").write_bytes(content[:length])
        with pytest.raises(FormatError):
            NavMesh.load(tmp_path / "a.glb")


def test_gltf_with_its_buffer_beside_it(tmp_path, scene):
    files = trimesh.exchange.gltf.export_gltf(scene, merge_buffers=True)
    header = json.loads(files["model.gltf"])
    (tmp_path / "my level.bin").write_bytes(files[header["buffers"][0]["uri"]])
    header["buffers"][0]["uri"] = "my%20level.bin"

    def load_with(**changes):
        (tmp_path / "a.gltf").write_text(json.dumps(header | changes), "utf-8-sig")
        return NavMesh.load(tmp_path / "a.gltf")

    assert load_with().area == 6
    assert load_with(**json.loads(json.dumps(header), parse_int=float)).area == 6
    with pytest.raises(FormatError, match="without compression"):
        load_with(extensionsRequired=["KHR_draco_mesh_compression"])
    with pytest.raises(FormatError, match="limit"):
        load_with(accessors=[each | {"count": 10**10} for each in header["accessors"]])


def test_public_surfaces_have_the_plan_of_their_gentle_faces(data):
    paths = [p for p in (data / "levels3d").rglob("*") if p.suffix in (".obj", ".glb", ".gltf")]
    assert len(paths) >= 8
    for path in paths:
        source, mesh = (
            trimesh.load_mesh(path, skip_materials=True),
            NavMesh.load(path, max_slope=60),
        )
        gentle = source.triangles[abs(source.face_normals[:, 1]) >= 0.5]
        plans = [shapely.polygons(faces[..., ::2]) for faces in (gentle, mesh.vertices[mesh.faces])]
        expected, covered = (shapely.union_all(plan).area for plan in plans)
        assert covered == pytest.approx(expected, rel=1e-3)
