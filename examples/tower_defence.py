"""Click to build a tower, or to sell one. Needs pygame: `pip install pygame-ce`."""

import math

import numpy as np
import pygame

import navkit

TILE, COLUMNS, ROWS = 40, 22, 15
GATE, KEEP = (20, 300), (860, 300)
RANGE, HEALTH, SECONDS_APART = 90, 6, 0.6


class Game:
    def __init__(self):
        self.grid = navkit.Grid(np.ones((ROWS, COLUMNS)), cell_size=TILE)
        self.world = navkit.World(self.grid)
        self.towers, self.health = {}, {}  # by centre, and by creep
        self.leaks, self.wait, self.hint = 0, 0, ""

    def click(self, point):
        x, y = center = self.grid.center_of(self.grid.cell_at(point))
        plot = navkit.rect(x - TILE / 2, y - TILE / 2, TILE, TILE)
        self.hint = ""
        if center in self.towers:
            self.towers.pop(center).remove()
        elif self.grid.would_block(plot, [GATE, *self.world.agents.positions], KEEP):
            self.hint = "A tower there would shut a creep in."
        else:
            self.towers[center] = self.grid.add_obstacle(plot)

    def update(self, dt):
        self.wait -= dt
        if self.wait <= 0:
            creep = self.world.add_agent(GATE, radius=10, max_speed=110)
            creep.move_to(KEEP)
            self.health[creep], self.wait = HEALTH, SECONDS_APART
        self.world.tick(budget_ms=2, dt=dt)
        for creep in list(self.health):
            self.health[creep] -= dt * len(self.towers_near(creep))
            has_leaked = math.dist(creep.position, KEEP) < TILE / 2
            if has_leaked or self.health[creep] <= 0:
                self.leaks += has_leaked
                del self.health[creep]
                creep.remove()

    def towers_near(self, creep):
        return [tower for tower in self.towers if math.dist(tower, creep.position) < RANGE]

    def draw(self, screen):
        screen.fill("#f4f1ea")
        route = self.grid.find_path(GATE, KEEP, radius=10, smooth=True)
        pygame.draw.lines(screen, "#d6cfbe", False, route.points, 6)
        for x, y in self.towers:
            pygame.draw.rect(screen, "#39404e", (x - TILE / 2, y - TILE / 2, TILE - 1, TILE - 1))
        for creep, health in self.health.items():
            for tower in self.towers_near(creep):
                pygame.draw.aaline(screen, "#e8a317", tower, creep.position)
            pygame.draw.circle(screen, "#d9483b", creep.position, 4 + 6 * health / HEALTH)
        pygame.draw.circle(screen, "#2e9e6b", KEEP, TILE / 2, 4)
        pygame.display.set_caption(f"Click to build or sell. {self.leaks} got through. {self.hint}")
        pygame.display.flip()


def main():
    pygame.init()
    screen = pygame.display.set_mode((COLUMNS * TILE, ROWS * TILE))
    clock, game = pygame.time.Clock(), Game()
    while True:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                pygame.quit()
                return game
            if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                game.click(event.pos)
        game.update(min(clock.tick(60) / 1000, 0.1))
        game.draw(screen)


if __name__ == "__main__":
    main()
