"""Every back end draws one scene, and must show the same colours at the same places."""

import sys
from xml.etree import ElementTree

import numpy as np
import pygame
import pytest
import shapely
from PIL import Image

import navkit
from navkit.debug import Drawing, palette
from navkit.debug.marks import Discs, Lines, View
from tests.engines import run_in_engine
from tests.surfaces import HOUSE, mesh_of, walk

SCENE = """
import navkit
from navkit.debug import Drawing

mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 200, 100), navkit.rect(80, 0, 40, 60))
mesh.add_area(navkit.rect(130, 0, 70, 50), "mud", cost=2)
world = navkit.World(mesh)
world.add_agent((30, 30), radius=12, max_speed=10)
drawing = Drawing().map(mesh, faces=False).agents(world.agents)
"""
MUD = [round((80 * a + 175 * b) / 255) for a, b in zip(palette.YELLOW, palette.GROUND, strict=True)]
COLORS = {(30, 30): palette.GREY, (30, 80): palette.GROUND, (100, 30): palette.SOLID, (140, 8): MUD}
ENGINES = {
    "arcade": """
import arcade
window = arcade.Window(200, 100, antialiasing=False)
window.clear((57, 64, 78))
drawing.to_arcade()
arcade.get_image().save("a.png")
""",
    "panda3d": """
from direct.showbase.ShowBase import ShowBase
from panda3d import core
core.load_prc_file_data("", "win-size 200 100")
base = ShowBase()
base.set_background_color(57 / 255, 64 / 255, 78 / 255)
lens = core.OrthographicLens()
lens.set_film_size(200, 100)
base.cam.node().set_lens(lens)
base.cam.set_pos_hpr((100, 50, 10), (0, -90, 0))
drawing.to_panda3d().reparent_to(base.render)
base.graphics_engine.render_frame()
base.win.save_screenshot("a.png")
""",
}


@pytest.fixture
def scene():
    names = {}
    exec(SCENE, names)
    return names


def assert_colors(color_at):
    for point, expected in COLORS.items():
        assert tuple(color_at(*point))[:3] == pytest.approx(tuple(expected[:3]), abs=2), point


@pytest.mark.parametrize("y_up", [False, True])
def test_png(scene, tmp_path, y_up):
    scene["drawing"].save(tmp_path / "a.PNG", size=416, y_up=y_up)
    with Image.open(tmp_path / "a.PNG") as image:
        assert image.size == (416, 216)
        assert_colors(lambda x, y: image.getpixel((8 + 2 * x, 8 + 2 * (100 - y if y_up else y))))


def test_pygame(scene):
    surface = pygame.Surface((700, 400))
    surface.fill(palette.SOLID)
    scene["drawing"].to_pygame(surface, camera=(-10, 5), zoom=3)
    assert_colors(lambda x, y: surface.get_at((3 * (x + 10), 3 * (y - 5))))


@pytest.mark.parametrize("engine", ENGINES)
def test_engines_with_y_up(tmp_path, engine):
    run_in_engine(SCENE + ENGINES[engine], tmp_path)
    with Image.open(tmp_path / "a.png") as image:
        assert_colors(lambda x, y: image.convert("RGB").getpixel((x, 100 - y)))


def test_svg_holds_the_ground_and_names_stay_text(scene):
    name = '</text><script>alert("é")</script>&amp;'
    scene["mesh"].add_area(navkit.rect(0, 70, 9, 9), name + "\x01")
    root = ElementTree.fromstring(Drawing(scene["world"]).to_svg(size=216))
    assert [text.text for text in root.findall(".//{*}text")] == ["mud", name + " "]
    assert root.find(".//{*}script") is None
    assert root.find(".//{*}circle").attrib == {"cx": "38.0", "cy": "38.0", "r": "12.00"}
    ground = root.find("{*}path")
    assert ground.get("transform") == "scale(0.01)"
    corners = np.array(ground.get("d").replace("M", " ").split(), float) / 100
    assert shapely.area(shapely.polygons(corners.reshape(-1, 3, 2))).sum() == scene["mesh"].area


def test_paths_corridors_and_velocities(scene):
    world, mesh = scene["world"], scene["mesh"]
    path = mesh.find_path((30, 30), (125, 55))
    corridor, legs, _ = Drawing().corridor(mesh, path).path(path).marks
    line = shapely.LineString(path.points)
    assert shapely.union_all(shapely.polygons(corridor.points)).buffer(1e-9).covers(line)
    assert shapely.multilinestrings(legs.points).equals(line)

    assert Drawing().paths(world.agents).velocities(world.agents).marks == []
    agent = world.agents[0]
    agent.move_to((30, 85))
    for _ in range(20):
        world.tick(work=1000, dt=0.05)
    legs, arrows = Drawing().paths(agent).velocities(agent).marks
    assert legs.points.tolist() == [[[30, 30], [30, 85]]]
    assert arrows.points[0, 1] - agent.position == pytest.approx((0, 36))


def test_each_edge_of_a_mesh_is_drawn_once(scene):
    mesh = scene["mesh"]
    lines = [mark.points for mark in Drawing(mesh).marks if isinstance(mark, Lines)]
    drawn = [frozenset(map(tuple, ends)) for ends in np.concatenate(lines).tolist()]
    sides = mesh.vertices[mesh.faces[:, [(0, 1), (1, 2), (2, 0)]]].reshape(-1, 2, 2)
    assert len(drawn) == len(set(drawn))
    assert set(drawn) == {frozenset(map(tuple, ends)) for ends in sides.tolist()}


def test_a_view_keeps_what_reaches_into_it():
    view = View((100, 50), corner=(10, 0), zoom=2)
    segments = np.array([[(-900, 9), (900, 9)], [(20, 300), (30, 300)], [(20, 5), (30, 5)]], float)
    kept = view.to_pixels(Lines(segments, palette.INK)).points
    assert kept.tolist() == [[[-1820, 18], [1780, 18]], [[20, 10], [40, 10]]]
    discs = Discs(np.array([[(0, 9)], [(0, 9)]], float), palette.INK, np.array([9, 11]))
    assert view.to_pixels(discs).radii.tolist() == [22]


def test_nothing_to_draw_gives_a_blank_picture(scene):
    nowhere = scene["mesh"].find_path((100, 30), (0, 0))
    drawing = Drawing(nowhere).corridor(scene["mesh"], nowhere)
    assert drawing.to_image().getcolors()[0][1] == palette.SOLID[:3]


def test_view_holds_a_point_under_the_pointer():
    view = View.fitting(np.array([(1e6, 5), (1e6 + 40, 25)]), (300, 200), y_up=True)
    assert view.to_map((150, 100)) == pytest.approx((1e6 + 20, 15))
    assert view.anchored((3, 4), (70, 90), 12).to_map((70, 90)) == pytest.approx((3, 4))


def test_mistakes(scene, tmp_path, monkeypatch):
    with pytest.raises(navkit.InputError, match="not str"):
        Drawing("level.tmx")
    with pytest.raises(navkit.InputError, match=r"\.png or \.svg"):
        scene["drawing"].save(tmp_path / "a.jpg")
    with pytest.raises(navkit.InputError, match="size"):
        scene["drawing"].to_image(size=10**6)
    with pytest.raises(navkit.NavkitError, match="Errno 2"):
        scene["drawing"].save(tmp_path / "none" / "a.svg")
    monkeypatch.setitem(sys.modules, "arcade", None)
    with pytest.raises(ImportError, match=r'pip install "navkit\[arcade\]"'):
        scene["drawing"].to_arcade()


def test_maps_and_paths_show_themselves_in_a_notebook(scene):
    mesh = scene["mesh"]
    assert ">mud</text>" in mesh._repr_svg_()
    assert mesh.find_path((30, 30), (125, 55))._repr_svg_().count("<circle") == 4


def test_field_arrows_point_the_way_and_skip_walls(scene):
    mesh = scene["mesh"]
    (arrows,) = Drawing().field(mesh.flow_field((10, 10)), (0, 0, 100, 60), across=5).marks
    tails, tips = arrows.points[:11].transpose(1, 0, 2)  # 15, less the goal's and 3 in the wall
    assert len(arrows.points) == 3 * 11
    gains = np.linalg.norm(tails - 10, axis=1) - np.linalg.norm(tips - 10, axis=1)
    assert gains == pytest.approx([14] * 11, rel=0.02)
    with pytest.raises(navkit.InputError, match="bounds"):
        Drawing().field(mesh.flow_field((10, 10)), (5, 5, 0, 0))


def test_constraints_shade_exactly_the_forbidden_velocities(scene):
    world = scene["world"]
    agent = world.agents[0]
    world.add_agent((30, 60), radius=12, max_speed=10).move_to((30, 12))
    agent.move_to((30, 85))
    for _ in range(5):
        world.tick(work=1000, dt=0.05)
    marks = Drawing().constraints(agent).marks
    shaded = shapely.union_all(shapely.polygons(marks[1].points))
    velocities = np.random.default_rng(1).uniform(-6.5, 6.5, (300, 2))
    is_forbidden = (velocities @ agent.constraints[:, :2].T < agent.constraints[:, 2]).any(axis=1)
    assert 0 < is_forbidden.mean() < 1
    assert (shapely.contains_xy(shaded, agent.position + 3.6 * velocities) == is_forbidden).all()


def test_heights_pick_out_one_floor():
    world = navkit.World(mesh_of(HOUSE, "y"))
    pair = world.add_agents([(5, 0, 5), (15, 3, 5)], radius=1, max_speed=1)
    pair.move_to((10, 3, 2))
    walk(world, 0.1)
    for heights, middle in (((-1, 1), 5), ((2, 4), 15)):
        drawing = Drawing(world, heights=heights).velocities(pair)
        drawing.field(world.map.flow_field((10, 3, 2)), world.map.bounds, across=4)
        blue = np.all(np.array(drawing.to_image(size=416))[..., :3] == palette.BLUE[:3], axis=2)
        assert (np.nonzero(blue)[1].mean() - 8) / 20 == pytest.approx(middle, abs=0.5)
