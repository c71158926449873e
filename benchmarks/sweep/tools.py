"""Drawing, beside plain loops that draw the same; and commands, beside a bare start of Python."""

import compileall
import subprocess
import sys
import tempfile
from pathlib import Path

import pygame
from PIL import Image, ImageDraw

import navkit
from benchmarks.sweep.town import Case
from navkit.debug import Drawing, palette
from navkit.debug.png import OVERSAMPLING

SIDE = 800


def plain_pygame(mesh, screen, zoom):
    for triangle in (mesh.vertices[mesh.faces] * zoom).tolist():
        pygame.draw.polygon(screen, palette.GROUND, triangle)
        pygame.draw.polygon(screen, palette.EDGE, triangle, 1)
    for start, end in (mesh.walls * zoom).tolist():
        pygame.draw.line(screen, palette.INK, start, end)


def plain_image(mesh, zoom):
    image, zoom = Image.new("RGB", (SIDE * OVERSAMPLING,) * 2, "grey"), zoom * OVERSAMPLING
    pen = ImageDraw.Draw(image)
    for corners in (mesh.vertices[mesh.faces] * zoom).reshape(-1, 6).tolist():
        pen.polygon(corners, palette.GROUND)
        pen.line(corners + corners[:2], palette.EDGE, OVERSAMPLING)
    for ends in (mesh.walls * zoom).reshape(-1, 4).tolist():
        pen.line(ends, palette.INK, OVERSAMPLING)
    return image.reduce(OVERSAMPLING)


def plain_svg(mesh, zoom):
    """Each face is written once, for both its fill and its outline."""
    triangles = (mesh.vertices[mesh.faces] * zoom).reshape(-1, 6).tolist()
    faces = "".join("M{:.2f} {:.2f} {:.2f} {:.2f} {:.2f} {:.2f}Z".format(*t) for t in triangles)
    segments = (mesh.walls * zoom).reshape(-1, 4).tolist()
    walls = "".join("M{:.2f} {:.2f} {:.2f} {:.2f}".format(*ends) for ends in segments)
    return f'<svg><path stroke="grey" d="{faces}"/><path stroke="black" d="{walls}"/></svg>'


def plain_agents(agents, screen, zoom):
    for agent in agents:
        (x, y), (dx, dy), radius = agent.position, agent.velocity, agent.radius * zoom
        x, y, scale = x * zoom, y * zoom, 3 * radius / agent.max_speed
        pygame.draw.circle(screen, palette.STATES[agent.state], (x, y), max(radius, 1.5))
        if dx or dy:
            dx, dy = dx * scale, dy * scale
            tip = x + dx, y + dy
            pygame.draw.line(screen, palette.INK, (x, y), tip)
            for side in (0.15, -0.15):
                barb = x + 0.7 * dx + side * dy, y + 0.7 * dy - side * dx
                pygame.draw.line(screen, palette.INK, barb, tip)


def drawing(town):
    world, mesh, zoom = town.walking(), town.mesh, SIDE / town.side
    world.tick(work=0, dt=1 / 60)  # so that they have velocities
    crowd, screen = world.agents, pygame.Surface((SIDE, SIDE))
    yield Case(
        "A map, by pygame",
        1,
        lambda: Drawing(mesh).to_pygame(screen, zoom=zoom),
        "A pygame loop",
        lambda: plain_pygame(mesh, screen, zoom),
    )
    yield Case(
        "A map, as an image",
        1,
        lambda: Drawing(mesh).to_image(size=SIDE),
        "A Pillow loop",
        lambda: plain_image(mesh, zoom),
    )
    yield Case(
        "A map, as SVG",
        1,
        lambda: Drawing(mesh).to_svg(size=SIDE),
        "A loop of f-strings",
        lambda: plain_svg(mesh, zoom),
    )
    yield Case(
        "Agents and velocities",
        town.agents,
        lambda: Drawing(crowd).velocities(crowd).to_pygame(screen, zoom=zoom),
        "A pygame loop",
        lambda: plain_agents(crowd, screen, zoom),
    )


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def commands(town, level):
    compileall.compile_dir(Path(navkit.__file__).parent, quiet=1)  # as installing it does
    level.write_text(town.ground.wkt)
    (x, y), goal = town.pairs[0]
    bare = "Importing NumPy and shapely", python("-c", "import numpy, shapely")
    script = "The same in a script", python("-c", f"import navkit; navkit.NavMesh.load('{level}')")
    yield Case("import navkit", 1, python("-c", "import navkit"), *bare)
    yield Case("navkit info", 1, python("-m", "navkit", "info", level), *script)
    yield Case("navkit path", 1, python("-m", "navkit", "path", level, x, y, *goal), *script)


def cases(town):
    yield from drawing(town)
    with tempfile.TemporaryDirectory() as folder:
        yield from commands(town, Path(folder, "town.wkt"))
