"""Drag to park the red car, facing the way that you drag. Needs pygame: `pip install pygame-ce`."""

import itertools
import random

import pygame

import navkit

CAR = {"radius": 10, "max_speed": 130, "max_acceleration": 160, "turning_radius": 32}
HOUSES = [pygame.Rect(x, y, 170, 120) for x in (80, 355, 630) for y in (85, 395)]
HOUSES += [pygame.Rect(x, 270, 12, 60) for x in range(360, 530, 40)]  # a row of parking bays
SHOPS = [(40, 40), (300, 45), (580, 40), (840, 300), (580, 560), (300, 555), (40, 300), (840, 560)]


class Town:
    def __init__(self, bounds):
        self.world = navkit.World(navkit.NavMesh.from_polygons(bounds, obstacles=HOUSES))
        self.random = random.Random(1)
        self.player = self.world.add_agent((150, 300), reverses=True, priority=1, **CAR)
        self.taxis = self.world.add_agents(SHOPS, reverses=True, **CAR)
        starts = self.world.map.random_points(40, radius=4, seed=1)
        self.people = self.world.add_agents(starts, radius=4, max_speed=30)
        self.fares = 0
        for agent in itertools.chain(self.taxis, self.people):
            self.send_on(agent)

    def send_on(self, agent):
        x, y = self.random.choice(SHOPS)
        agent.move_to((x + self.random.uniform(-20, 20), y + self.random.uniform(-20, 20)))

    def update(self, dt):
        for kind, agent in self.world.tick(budget_ms=2, dt=dt).events:
            if agent is not self.player and kind == navkit.EventKind.ARRIVED:
                self.fares += agent.turning_radius > 0
                self.send_on(agent)

    def park(self, place, toward):
        heading = pygame.Vector2(toward) - place
        self.player.move_to(place, heading=heading if heading.length() > 5 else None)

    def draw(self, screen):
        screen.fill("#f4f1ea")
        for house in HOUSES:
            pygame.draw.rect(screen, "#39404e", house)
        if path := self.player.path:
            for leg, is_backward in zip(
                itertools.pairwise(path.points), path.reversing, strict=True
            ):
                pygame.draw.aaline(screen, "#2f7fd1" if is_backward else "#d9483b", *leg)
        for position in self.people.positions:
            pygame.draw.circle(screen, "#2e9e6b", position, 4)
        for taxi in self.taxis:
            draw_car(screen, taxi, "#e0a42b")
        draw_car(screen, self.player, "#d9483b")
        pygame.display.flip()


def draw_car(screen, car, color):
    middle, ahead = pygame.Vector2(car.position), pygame.Vector2(car.heading) * car.radius
    aside = ahead.rotate(90) / 2
    corners = [(0.85, 1), (0.85, -1), (-0.85, -1), (-0.85, 1)]
    pygame.draw.polygon(screen, color, [middle + ahead * x + aside * y for x, y in corners])
    pygame.draw.line(screen, "#39404e", middle + ahead / 3 + aside, middle + ahead / 3 - aside, 2)


def main():
    pygame.init()
    screen = pygame.display.set_mode((880, 600))
    pygame.display.set_caption("Drag to park the red car")
    clock, town, pressed_at = pygame.time.Clock(), Town(screen.get_rect()), None

    while True:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                pygame.quit()
                return town
            if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                pressed_at = event.pos
            elif event.type == pygame.MOUSEBUTTONUP and pressed_at:
                town.park(pressed_at, event.pos)
                pressed_at = None
        town.update(clock.tick(60) / 1000)
        town.draw(screen)


if __name__ == "__main__":
    main()
