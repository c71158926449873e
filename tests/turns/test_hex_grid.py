"""`HexGrid` as a map, judged by shapely on the same hexagons."""

import contextlib
import copy
import itertools
import json
import math
import pickle
import signal

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import navkit
from navkit import AgentState, FormatError, HexGrid, InputError, NavMesh, World
from navkit.debug import Drawing
from tests.reliability.damage import forge
from tests.reliability.test_interrupts import Trap
from tests.turns.boards import LAYOUTS, cells_of, hex_neighbors

seeds = st.integers(0, 2**32)
each_layout = pytest.mark.parametrize("layout", LAYOUTS)


def hexagon(board, cell):
    return shapely.Polygon(board.corners_of(cell))


def ground_of(board, mask):
    return shapely.union_all([hexagon(board, cell) for cell in cells_of(mask)])


def mesh_shape(board):
    return shapely.union_all(shapely.polygons(board.vertices[board.faces]))


def enterable(board):
    cells = itertools.product(range(board.columns), range(board.rows))
    return {cell for cell in cells if board.movement_range(cell, 0)}


@each_layout
@pytest.mark.parametrize("cell_size", [1, 32, (14, 12)])
def test_hexagons_tile_the_board(layout, cell_size):
    board = HexGrid(np.ones((5, 4)), layout=layout, cell_size=cell_size, origin=(-3, 7))
    shapes = {cell: hexagon(board, cell) for cell in cells_of(board.walkable)}
    whole = shapely.union_all(list(shapes.values()))
    assert board.bounds == pytest.approx(whole.bounds)
    assert whole.bounds[:2] == (-3, 7)
    assert board.area == pytest.approx(whole.area) == 20 * shapes[0, 0].area
    for cell, shape in shapes.items():
        assert board.center_of(cell) == pytest.approx(shape.centroid.coords[0])
        beside = {other for other in shapes if shape.touches(shapes[other])}
        assert beside == shapes.keys() & hex_neighbors(layout, *cell)
        assert beside == {other for other in shapes if board.steps_between(cell, other) == 1}
        if np.ndim(cell_size) == 0:
            gaps = [math.dist(board.center_of(cell), board.center_of(other)) for other in beside]
            assert gaps == pytest.approx([cell_size] * len(gaps))
    if np.ndim(cell_size):
        assert np.ptp(board.corners_of((0, 0)), axis=0).tolist() == list(cell_size)
    for point in np.random.default_rng(1).uniform(-40, 160, (200, 2)):
        assert hexagon(board, board.cell_at(point)).covers(shapely.Point(point))


@each_layout
@settings(max_examples=3)
@given(seeds)
def test_the_mesh_follows_edits_of_cells_and_rolls_back(layout, seed):
    rng = np.random.default_rng(seed)
    board = HexGrid(rng.random((11, 12)) < rng.choice([0, 0.5, 0.9]), layout=layout, cell_size=7)
    world, history = World(board), []
    for _ in range(12):
        history.append((world.checkpoint(), world.checksum(), board.area, enterable(board)))
        rows, columns = (
            slice(first, first + rng.integers(1, 4)) for first in rng.integers(11, size=2)
        )
        if rng.random() < 0.7:
            board.walkable[rows, columns] = rng.random() < 0.5
        else:
            board.cost[rows, columns] = rng.choice([0.5, 3, math.inf])
        if rng.random() < 0.5:
            world.tick(work=50, dt=0.1)
    is_open = board.walkable & np.isfinite(board.cost)
    assert enterable(board) == set(cells_of(is_open))
    assert mesh_shape(board).symmetric_difference(ground_of(board, is_open)).area < 1e-6
    assert board.obstacles == board.areas == []
    for checkpoint, *facts in history[::-5]:
        world.rollback(checkpoint)
        assert [world.checksum(), board.area, enterable(board)] == facts


@each_layout
@settings(max_examples=5)
@given(seeds)
def test_shapes_take_the_cells_that_they_enter_or_cover(layout, seed):
    rng = np.random.default_rng(seed)
    board = HexGrid(np.ones((8, 9)), layout=layout, cell_size=(20, 14))
    shape = shapely.convex_hull(shapely.multipoints(rng.uniform(-20, 170, (5, 2))))
    every = enterable(board)
    cores = {cell: shapely.affinity.scale(hexagon(board, cell), 0.98, 0.98) for cell in every}
    outside = {cell for cell in every if not shape.intersects(cores[cell])}
    obstacle = board.add_obstacle(shape)
    assert enterable(board) == outside
    obstacle.remove()
    board.add_area(shape, "lava", cost=math.inf)
    held = {cell for cell in every if shape.covers(shapely.Point(board.center_of(cell)))}
    assert enterable(board) == every - held
    board.areas[0].remove()
    board.remove_ground(shape)
    assert enterable(board) == outside
    board.add_ground(shape)
    assert enterable(board) == outside | {cell for cell in every if shape.covers(cores[cell])}


@each_layout
def test_a_hexagon_blocks_only_itself_and_a_fence_on_a_border_still_blocks(layout):
    board = HexGrid(np.ones((5, 5)), layout=layout)
    every, tower = enterable(board), board.add_obstacle(board.corners_of((2, 2)))
    assert every - enterable(board) == {(2, 2)}
    tower.remove()
    board.add_obstacle(
        hexagon(board, (2, 2)).exterior.segmentize(9).intersection(navkit.rect(-1, -1, 9, 9))
    )
    assert not board.find_route((0, 0), (2, 2))


@each_layout
def test_free_movement_pays_for_cells_and_areas(layout):
    rng = np.random.default_rng(3)
    board = HexGrid(
        np.ones((9, 9)), cost=rng.choice([1, 2, 5], (9, 9)), layout=layout, cell_size=10
    )
    road = board.add_area(navkit.rect(0, 30, 90, 17), "road", cost=0.5)
    for _ in range(3):
        for rate in 0.5, 3:
            path = board.find_path(*map(board.center_of, [(0, 0), (8, 7)]), costs={"road": rate})
            line = shapely.LineString(path.points)
            points = shapely.line_interpolate_point(line, np.linspace(0, line.length, 1000))
            rates = np.where(shapely.covers(road.shape, points), rate, 1)
            # Along a border, a path pays for the cheaper side.
            nudged = shapely.get_coordinates(points)[:, None] + [(1e-3, 1e-4), (-1e-3, -1e-4)]
            cells = np.array([[board.cell_at(point) for point in pair] for pair in nudged]).clip(
                0, 8
            )
            costs = np.array(board.cost)[cells[..., 1], cells[..., 0]].min(axis=1)
            assert path.cost == pytest.approx((costs * rates).mean() * line.length, rel=0.05)
        board.cost[rng.integers(9)] = rng.choice([1, 7])


@each_layout
def test_agents_fields_and_links_work_on_it_and_survive_saving(layout, tmp_path):
    walkable = np.ones((9, 12), bool)
    walkable[:, 6] = False
    board = HexGrid(walkable, layout=layout, cell_size=32, cost=np.where(np.eye(9, 12), 3, 1))
    start, goal = board.center_of((1, 7)), board.center_of((10, 7))
    assert not board.reachable(start, goal)
    board.add_link(board.center_of((5, 1)), board.center_of((7, 1)), name="bridge")
    board.add_area(hexagon(board, (3, 4)), "mud", cost=4)
    cells = board.find_path(start, goal, radius=4).cells
    gaps = [board.steps_between(*pair) for pair in itertools.pairwise(cells)]
    assert (cells[0], cells[-1], sorted(gaps)[-2:]) == ((1, 7), (10, 7), [1, 2])
    distances = board.flow_field(goal).cell_distances()
    assert (np.isfinite(distances).tolist(), distances[7, 10]) == (walkable.tolist(), 0)

    world = World(board)
    group = world.add_agents([start, board.center_of((2, 7))], radius=8, max_speed=200)
    group.move_to(goal)
    for _ in range(10):
        world.tick(work=500, dt=0.05)
    board.walkable[7, 6], board.cost[2, 8] = True, 2
    worlds = [world, World.restore(world.snapshot()), pickle.loads(pickle.dumps(world))]
    for one in worlds:
        for _ in range(150):
            one.tick(work=500, dt=0.05)
    assert len({one.checksum() for one in worlds}) == 1
    assert (group.states == AgentState.ARRIVED).all()

    board.save(tmp_path / "isle")
    for twin in HexGrid.load(tmp_path / "isle"), copy.deepcopy(board):
        assert (twin.layout, twin.bounds, twin.area) == (layout, board.bounds, board.area)
        assert twin.movement_range((1, 7), 99) == board.movement_range((1, 7), 99)
        twin.walkable[7, 6] = False
        assert twin.area == pytest.approx(walkable.sum() * hexagon(board, (0, 0)).area)
    with pytest.raises(FormatError, match=r"use HexGrid\.load"):
        NavMesh.load(tmp_path / "isle")


def test_queries_and_rollbacks_leave_no_trace_in_a_game_with_costs():
    def play(is_disturbed):
        rng = np.random.default_rng(4)
        costs = rng.choice([1, 1, 3], (18, 20))
        board = HexGrid(rng.random((18, 20)) > 0.1, cost=costs, cell_size=10)
        board.add_area(navkit.rect(50, 40, 70, 30), "lava", cost=math.inf)
        world, (*starts, goal) = World(board), board.random_points(9, radius=2, seed=1)
        world.add_agents(starts, radius=2, max_speed=30).move_to(goal)
        for frame in range(24):
            if is_disturbed and frame % 6 == 3:
                checkpoint = world.checkpoint()
                board.cost[:9], board.walkable[9] = 2, False
                board.add_area(navkit.rect(0, 0, 99, 99), "lava", cost=2)
                world.tick(work=2000, dt=0.1)
                world.rollback(checkpoint)
            row, column = rng.integers(18, size=2)
            board.cost[row, column], board.walkable[column, row] = frame % 3 + 1, frame % 2
            if frame == 10:
                board.add_area(navkit.rect(20, 90, 99, 20), "road", cost=0.5)
            if is_disturbed:
                board.find_path(starts[0], goal, costs={"lava": 2})
            world.tick(work=2000, dt=0.1)
        return world.checksum()

    assert play(True) == play(False)


def test_a_forged_file_is_refused_or_works(tmp_path):
    board = HexGrid(np.ones((6, 7)), cost=np.eye(6, 7) + 1)
    board.add_link(board.center_of((1, 1)), board.center_of((5, 4)))
    board.walkable[2, 2:] = False
    board.save(file := tmp_path / "isle")
    sound, rng, refused = file.read_bytes(), np.random.default_rng(0), 0
    for _ in range(150):
        file.write_bytes(forge(sound, "map", rng))
        try:
            loaded = HexGrid.load(file)
        except FormatError:
            refused += 1
        else:
            loaded.walkable[0, 0] = False
            assert (0, 0) not in loaded.movement_range((1, 1), 9)
    assert 50 < refused < 150


def test_ctrl_c_leaves_an_edit_of_cells_whole_or_unmade():
    board = HexGrid(np.ones((9, 9)))
    cell_area, counter = board.area / 81, Trap()

    def flip():
        board.walkable[6:, 6:] = not board.walkable[6, 6]

    counter.run(flip)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    for moment in range(1, counter.count, counter.count // 40):
        with contextlib.suppress(KeyboardInterrupt):
            Trap(moment).run(flip)
        assert board.area == pytest.approx(len(board.movement_range((0, 0), 99)) * cell_area)
    signal.signal(signal.SIGINT, before)


def test_steps_and_edits_of_cells_build_no_mesh():
    board = HexGrid(np.ones((5, 5)))
    board.walkable[1], board.cost[0, 1] = False, 0.5
    assert board.find_route((0, 0), (2, 0)).cost == 1.5
    navkit.TileTraffic(board).step([(0, 0)], [(4, 0)])
    assert (repr(board), board.cell_at((1, 1)), board._has_mesh)[2] is False
    assert not board.reachable(board.center_of((0, 0)), board.center_of((0, 2)))
    assert not hasattr(board, "missing")


def tiled_map(folder, layout, rows, first=0):
    """With a wall on every fifth cell. Tiled's own numbers for the cells start at `first`."""
    walls = [int((x + 2 * y) % 5 == 0) for y in range(rows) for x in range(6)]
    block = {"data": walls, "x": first, "y": first, "width": 6, "height": rows}
    header = {"orientation": "hexagonal", "tilewidth": 20, "tileheight": 18, "hexsidelength": 6}
    header |= {"staggeraxis": "y" if "r" in layout else "x", "staggerindex": layout[:-2]}
    layer = {"name": "Walls", "type": "tilelayer"} | ({"chunks": [block]} if first else block)
    file = folder / "map.tmj"
    file.write_text(json.dumps(header | {"width": 6, "height": rows, "layers": [layer]}))
    return file, np.reshape(walls, (rows, 6)) == 0


@each_layout
@pytest.mark.parametrize(("rows", "first"), [(4, 0), (5, 0), (4, -3)])
@pytest.mark.parametrize("y_up", [False, True])
def test_a_tiled_map_keeps_its_cells_and_its_place(layout, rows, first, y_up, tmp_path):
    file, walkable = tiled_map(tmp_path, layout, rows, first)
    options = {"solid": "Walls", "tile_shapes": False, "y_up": y_up, "scale": 0.3}
    board, mesh = HexGrid.load(file, **options), NavMesh.load(file, **options)
    assert np.array_equal(board.walkable, walkable[::-1] if y_up else walkable)
    assert y_up or first or board.layout == layout
    assert mesh_shape(board).symmetric_difference(mesh_shape(mesh)).area < 1e-6


@pytest.mark.parametrize(
    ("name", "tile", "layout", "shape"),
    [
        ("tiled-examples/hexagonal-mini.tmx", 14, "odd-r", (20, 20)),
        ("tiled-examples/test_hexagonal_tile_60x60x30.tmx", 1, "odd-q", (20, 20)),
        (
            "bevy_ecs_tiled/maps/hexagonal/finite_flat_top_even.tmx",
            "Tile Layer 1",
            "even-q",
            (22, 20),
        ),
    ],
)
def test_public_maps(data, name, tile, layout, shape):
    file = data / "tiled" / name
    board = HexGrid.load(file, solid=tile, tile_shapes=False)
    assert (board.layout, board.walkable.shape) == (layout, shape)
    assert 0 < board.walkable.sum() < math.prod(shape)
    assert board.area == pytest.approx(NavMesh.load(file, solid=tile, tile_shapes=False).area)
    priced = HexGrid.load(file, solid=(), costs={tile: math.inf}, tile_shapes=False)
    assert enterable(priced) == enterable(board)


def test_it_is_drawn_with_a_range_on_it():
    board = HexGrid(["....", ".#..", "...."], cell_size=10)
    reach = board.movement_range((0, 0), 1)
    image = Drawing(board).cells(board, reach).to_image(size=200)
    colors = np.unique(np.reshape(image, (-1, 3)), axis=0, return_counts=True)[1]
    shaded, plain = np.sort(colors)[-3:][:2]
    assert shaded / plain == pytest.approx(3 / 8, abs=0.3)
    assert Drawing().cells(board, reach).marks[0].points.shape == (3, 6, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "axial"}, "layout must be one of 'odd-r', 'even-r', 'odd-q', 'even-q'"),
        ({"cell_size": 0}, "cell_size must be above zero"),
        ({"cell_size": (1, 2, 3)}, "cell_size must be one number or 2"),
        ({"cost": [[1, 2, 3]]}, "cost has the shape"),
        ({"walkable": np.ones((1, 5000))}, "the limit is 4,096 on a side"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(InputError, match=message):
        HexGrid(**{"walkable": [[1, 1]]} | options)


def test_squares_and_large_bodies_are_refused(tmp_path):
    (tmp_path / "yard.wkt").write_text("POLYGON ((0 0, 8 0, 8 5, 0 5, 0 0))")
    with pytest.raises(FormatError, match="not one of Tiled's hexagonal maps"):
        HexGrid.load(tmp_path / "yard.wkt")
    with pytest.raises(InputError, match="size must be 1 on hexagons"):
        HexGrid(np.ones((4, 4))).movement_range((0, 0), 3, size=2)
