"""Command an army. Needs pygame: `pip install pygame-ce`.

Drag to select, and right-click to send; with Shift, the order is queued. Keys 1 to 4 choose a
formation, 0 none. H holds position, S stops, and A selects everyone.
"""

import numpy as np
import pygame

import navkit

RADIUS, SPEED, BUDGET_MS = 2.5, 70, 6
WALLS = [
    pygame.Rect(470, 0, 24, 250),
    pygame.Rect(470, 310, 24, 200),
    pygame.Rect(470, 560, 24, 160),
    pygame.Rect(640, 140, 260, 24),
    pygame.Rect(720, 300, 140, 140),
    pygame.Rect(620, 570, 380, 24),
    pygame.Rect(1020, 80, 24, 340),
]
FORMATIONS = {
    pygame.K_0: None,
    pygame.K_1: "line",
    pygame.K_2: "box",
    pygame.K_3: "wedge",
    pygame.K_4: "keep",
}
LARGEST_FORMATION = 400


class Game:
    def __init__(self, screen):
        self.screen, self.font = screen, pygame.font.Font(None, 22)
        self.world = navkit.World(navkit.NavMesh.from_polygons(screen.get_rect(), WALLS))
        spawns = [(x, y) for x in range(30, 380, 7) for y in range(150, 570, 7)]
        self.army = self.world.add_agents(spawns, radius=RADIUS, max_speed=SPEED)
        self.is_selected = np.ones(len(self.army), bool)
        self.formation = self.drag_start = None
        self.sprites = [self.sprite("#6b7689"), self.sprite("#2f7fd1")]

    @staticmethod
    def sprite(color):
        surface = pygame.Surface((2 * RADIUS, 2 * RADIUS), pygame.SRCALPHA)
        pygame.draw.ellipse(surface, color, surface.get_rect())
        return surface

    def handle(self, event):
        selection = self.army[self.is_selected]
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self.drag_start = event.pos
        elif event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT:
            low, high = np.sort([self.drag_start or event.pos, event.pos], axis=0)
            places = self.army.positions
            self.is_selected = ((low - RADIUS <= places) & (places <= high + RADIUS)).all(axis=1)
            self.drag_start = None
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_RIGHT:
            selection.move_to(
                event.pos,
                queue=bool(pygame.key.get_mods() & pygame.KMOD_SHIFT),
                formation=self.formation if len(selection) <= LARGEST_FORMATION else None,
            )
        elif event.type == pygame.KEYDOWN:
            self.formation = FORMATIONS.get(event.key, self.formation)
            if event.key == pygame.K_h:
                selection.hold()
            elif event.key == pygame.K_s:
                selection.stop()
            elif event.key == pygame.K_a:
                self.is_selected[:] = True

    def draw(self, report):
        self.screen.fill("#f4f1ea")
        for wall in WALLS:
            pygame.draw.rect(self.screen, "#39404e", wall)
        sprites = [self.sprites[flag] for flag in self.is_selected.tolist()]
        self.screen.blits(zip(sprites, (self.army.positions - RADIUS).tolist(), strict=True))
        if self.drag_start:
            low, high = np.sort([self.drag_start, pygame.mouse.get_pos()], axis=0)
            pygame.draw.rect(self.screen, "#2e9e6b", (*low, *(high - low)), 1)
        status = (
            f"tick {report.elapsed_ms:4.1f} ms   avoided {report.avoided:4.0%}   "
            f"{self.is_selected.sum()} of {len(self.army)} selected   "
            f"formation (0-4, up to {LARGEST_FORMATION} units): {self.formation or 'none'}"
        )
        self.screen.blit(self.font.render(status, True, "#39404e", "#f4f1ea"), (8, 8))
        pygame.display.flip()


def main():
    pygame.init()
    pygame.display.set_caption("Drag to select, right-click to send. A: all, S: stop, H: hold")
    game, clock = Game(pygame.display.set_mode((1280, 720))), pygame.time.Clock()
    while True:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                pygame.quit()
                return game
            game.handle(event)
        game.draw(game.world.tick(BUDGET_MS, dt=min(clock.tick(60) / 1000, 0.05)))


if __name__ == "__main__":
    main()
