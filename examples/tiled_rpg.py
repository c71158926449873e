"""Click to walk the hero round a village made in Tiled. Needs `pip install pygame-ce`."""

import pathlib
import random

import pygame

import navkit
from navkit.debug import Drawing

VILLAGE = pathlib.Path(__file__).with_name("village.tmx")


def main():
    village = navkit.NavMesh.load(VILLAGE, solid=["Walls", "Water", "Props"], costs={"Mud": 4})
    world = navkit.World(village)
    hero = world.add_agent((400, 330), radius=12, max_speed=200)
    haunts = village.random_points(200, radius=12, seed=1).tolist()
    villagers = world.add_agents(haunts[:30], radius=10, max_speed=60)

    pygame.init()
    screen = pygame.display.set_mode((960, 640))
    pygame.display.set_caption("Click to walk")
    clock = pygame.time.Clock()
    # A real game has its own art. This one borrows navkit's debug drawing.
    scenery = pygame.Surface(village.bounds[2:])
    scenery.fill("#39404e")
    Drawing().map(village, faces=False).to_pygame(scenery)
    camera = screen.get_rect()

    while True:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                pygame.quit()
                return world
            if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                hero.move_to(pygame.Vector2(event.pos) + camera.topleft)
        for villager in villagers:
            if villager.state != navkit.AgentState.MOVING and random.random() < 0.01:
                villager.move_to(random.choice(haunts))
        world.tick(budget_ms=2, dt=clock.tick(60) / 1000)

        camera.center = hero.position
        camera.clamp_ip(scenery.get_rect())
        screen.blit(scenery, (0, 0), camera)
        Drawing().paths(hero).agents(villagers).to_pygame(screen, camera=camera.topleft)
        pygame.draw.circle(screen, "#d9483b", pygame.Vector2(hero.position) - camera.topleft, 12)
        pygame.display.flip()


if __name__ == "__main__":
    main()
