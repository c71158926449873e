"""Tactics on squares and hexagons. Needs pygame: `pip install pygame-ce`.

Click a blue unit to see its range, and a cell in that range to move there. Then the orcs take a few
steps together. Tab changes between squares and hexagons.
"""

import numpy as np
import pygame

import navkit

TILE, ORC_STEPS = 48, 2
LEVEL = [
    "......#.........",
    "......#...ff....",
    "..ff......fff...",
    "..fff.#....f....",
    "...f..#.........",
    "......###..##...",
    "............#...",
    "..#...ff........",
    "..#..ffff...#...",
    "......ff....#...",
]
TERRAIN = np.array([list(row) for row in LEVEL])
COLORS = {".": "#f4f1ea", "f": "#a9cf9b", "#": "#39404e"}
# Each hero has its own points, and its own cost for forest.
HEROES = {"K": (5, np.where(TERRAIN == "f", 3, 1)), "R": (4, np.ones(TERRAIN.shape))}


class Game:
    def __init__(self, on_hexagons):
        if on_hexagons:
            self.board = navkit.HexGrid(TERRAIN != "#", cell_size=TILE)
        else:
            self.board = navkit.Grid(TERRAIN != "#", cell_size=TILE, diagonal=False)
        self.traffic = navkit.TileTraffic(self.board)
        self.heroes = {"K": (1, 3), "R": (4, 6)}
        self.orcs = [(x, y) for x in (14, 15) for y in range(2, 8)]
        self.chosen, self.reach = None, {}
        self.choose("K")

    def choose(self, name):
        points, costs = HEROES[name]
        occupied = [*self.heroes.values(), *self.orcs]
        self.chosen = name
        self.reach = self.board.movement_range(
            self.heroes[name], points, blocked=occupied, costs=costs
        )

    def click(self, point):
        cell = self.board.cell_at(point)
        names = {place: name for name, place in self.heroes.items()}
        if cell in names:
            self.choose(names[cell])
        elif cell in self.reach:
            self.heroes[self.chosen] = cell
            self.move_orcs()
            self.choose(self.chosen)

    def move_orcs(self):
        prey = list(self.heroes.values())
        for _ in range(ORC_STEPS):
            goals = [self.nearest(orc, prey) for orc in self.orcs]
            self.orcs = self.traffic.step(self.orcs, goals, blocked=prey)

    def nearest(self, cell, others):
        return min(others, key=lambda other: self.board.steps_between(cell, other))

    def draw(self, screen, font, mouse):
        board = self.board
        screen.fill(COLORS["#"])
        for (y, x), letter in np.ndenumerate(TERRAIN):
            color = pygame.Color(COLORS[letter])
            if (x, y) in self.reach:
                color = color.lerp("#2f7fd1", 0.35)
            pygame.draw.polygon(screen, color, board.corners_of((x, y)))
            pygame.draw.aalines(screen, "#8a8f99", True, board.corners_of((x, y)))
        if self.reach.get(pointed := board.cell_at(mouse)):
            points = [board.center_of(cell) for cell in self.reach.route_to(pointed).nodes]
            pygame.draw.lines(screen, "#1c2029", False, points, 3)
        for orc in self.orcs:
            pygame.draw.circle(screen, "#d9483b", board.center_of(orc), TILE / 3)
        for name, cell in self.heroes.items():
            pygame.draw.circle(screen, "#2f7fd1", board.center_of(cell), TILE / 3)
            label = font.render(name, True, "white")
            screen.blit(label, label.get_rect(center=board.center_of(cell)))
        pygame.display.flip()


def main():
    pygame.init()
    pygame.display.set_caption(
        "Click the knight or the ranger, then a cell. Tab changes the board."
    )
    screen = pygame.display.set_mode(((len(LEVEL[0]) + 0.5) * TILE, len(LEVEL) * TILE))
    clock, font, game = pygame.time.Clock(), pygame.font.Font(None, 28), Game(on_hexagons=False)
    while True:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                pygame.quit()
                return game
            if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                game.click(event.pos)
            if event.type == pygame.KEYDOWN and event.key == pygame.K_TAB:
                game = Game(on_hexagons=isinstance(game.board, navkit.Grid))
        game.draw(screen, font, pygame.mouse.get_pos())
        clock.tick(30)


if __name__ == "__main__":
    main()
