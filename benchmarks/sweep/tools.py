"""Drawing, beside a plain pygame loop; and commands, beside a bare start of Python."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pygame

from benchmarks.sweep.town import RADIUS, Case
from navkit.debug import Drawing

SIDE = 800


def drawing(town):
    world, mesh, zoom = town.walking(), town.mesh, SIDE / town.side
    screen = pygame.Surface((SIDE, SIDE))

    def plain_map():
        for triangle in (mesh.vertices[mesh.faces] * zoom).tolist():
            pygame.draw.polygon(screen, "white", triangle)
            pygame.draw.polygon(screen, "grey", triangle, 1)
        for start, end in (mesh.walls * zoom).tolist():
            pygame.draw.line(screen, "black", start, end)

    def plain_agents():
        for agent in world.agents:
            (x, y), (across, down) = agent.position, agent.velocity
            center = x * zoom, y * zoom
            pygame.draw.circle(screen, "blue", center, max(RADIUS * zoom, 1.5))
            pygame.draw.line(screen, "black", center, ((x + across) * zoom, (y + down) * zoom))

    def agents():
        Drawing(world.agents).velocities(world.agents).to_pygame(screen, zoom=zoom)

    loop = "A pygame loop", plain_map
    yield Case("A map, by pygame", 1, lambda: Drawing(mesh).to_pygame(screen, zoom=zoom), *loop)
    yield Case("A map, as an image", 1, lambda: Drawing(mesh).to_image(), *loop)
    yield Case("A map, as SVG", 1, lambda: Drawing(mesh).to_svg(), *loop)
    yield Case("Agents and velocities", town.agents, agents, "A pygame loop", plain_agents)


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def commands(town, level):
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
