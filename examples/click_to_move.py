"""Click to send the crowd. Needs pygame: `pip install pygame-ce`."""

import pygame

import navkit

RADIUS = 9
WALLS = [
    pygame.Rect(200, 0, 24, 230),
    pygame.Rect(200, 310, 24, 180),
    pygame.Rect(380, 140, 220, 24),
    pygame.Rect(460, 260, 120, 120),
    pygame.Rect(340, 470, 340, 24),
    pygame.Rect(690, 60, 24, 300),
]


def draw(screen, crowd, goal):
    screen.fill("#f4f1ea")
    for wall in WALLS:
        pygame.draw.rect(screen, "#39404e", wall)
    if crowd[0].path:
        pygame.draw.aalines(screen, "#b9b2a0", False, [*crowd[0].path.points, goal])
    for position, state in zip(crowd.positions, crowd.states, strict=True):
        color = "#2f7fd1" if state == navkit.AgentState.MOVING else "#2e9e6b"
        pygame.draw.circle(screen, color, position, RADIUS)
    pygame.draw.circle(screen, "#d9483b", goal, 5)
    pygame.display.flip()


def main():
    pygame.init()
    screen = pygame.display.set_mode((880, 600))
    clock = pygame.time.Clock()

    world = navkit.World(navkit.NavMesh.from_polygons(screen.get_rect(), obstacles=WALLS))
    spawns = [(x, y) for x in range(30, 170, 24) for y in range(180, 420, 24)]
    crowd = world.add_agents(spawns, radius=RADIUS, max_speed=160)
    goal = spawns[0]

    while True:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                pygame.quit()
                return world
            if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                goal = event.pos
                crowd.move_to(goal)
        report = world.tick(budget_ms=2, dt=clock.tick(60) / 1000)
        pygame.display.set_caption(f"Click to send the crowd (tick: {report.elapsed_ms:.2f} ms)")
        draw(screen, crowd, goal)


if __name__ == "__main__":
    main()
