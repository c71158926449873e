"""Click to move, and collect every coin. Space opens and shuts the door. Needs pygame-ce."""

import math

import pygame

import navkit

RADIUS = 12
DOOR = pygame.Rect(240, 250, 20, 80)
WALLS = [
    pygame.Rect(240, 0, 20, 250),
    pygame.Rect(240, 330, 20, 170),
    pygame.Rect(380, 130, 240, 20),
    pygame.Rect(420, 260, 110, 110),
    pygame.Rect(360, 470, 300, 20),
    pygame.Rect(660, 230, 20, 260),
    pygame.Rect(70, 400, 100, 100),
]

pygame.init()
screen = pygame.display.set_mode((800, 600))
clock = pygame.time.Clock()
font = pygame.font.Font(None, 36)

mesh = navkit.NavMesh.from_polygons(screen.get_rect(), obstacles=WALLS)
world = navkit.World(mesh)
door = mesh.add_obstacle(DOOR, enabled=False)
thief = world.add_agent((60, 60), radius=RADIUS, max_speed=190)
coins = [pygame.Vector2(*point) for point in mesh.random_points(10, radius=RADIUS, seed=4)]
guards = world.add_agents([(740, 60), (740, 540), (590, 400)], radius=RADIUS, max_speed=110)


def sees_thief(guard):
    is_near = math.dist(guard.position, thief.position) < 220
    return is_near and mesh.raycast(guard.position, thief.position) is None


def patrol(guard):
    guard.move_to(mesh.random_points(1, radius=RADIUS)[0])


for guard in guards:
    patrol(guard)

chasers = set()
running = True
while running:
    dt = clock.tick(60) / 1000
    for event in pygame.event.get():
        if event.type == pygame.QUIT:
            running = False
        elif event.type == pygame.MOUSEBUTTONDOWN:
            thief.move_to(event.pos)
        elif event.type == pygame.KEYDOWN and event.key == pygame.K_SPACE:
            door.enabled = not door.enabled

    report = world.tick(budget_ms=2, dt=dt)
    coins = [coin for coin in coins if coin.distance_to(thief.position) > RADIUS + 6]
    for event in report.events:
        if event.agent is not thief:
            patrol(event.agent)
            chasers.discard(event.agent)
    for guard in guards:
        if sees_thief(guard):
            guard.follow(thief)
            chasers.add(guard)
        elif guard in chasers:
            guard.move_to(thief.position)
            chasers.remove(guard)
        if math.dist(guard.position, thief.position) < 2 * RADIUS + 4:
            thief.teleport((60, 60))
            thief.stop()

    screen.fill("ivory")
    for wall in WALLS:
        pygame.draw.rect(screen, "gray25", wall)
    for coin in coins:
        pygame.draw.circle(screen, "goldenrod", coin, 6)
    for guard in guards:
        pygame.draw.circle(screen, "darkorange", guard.position, RADIUS)
        if guard in chasers:
            pygame.draw.circle(screen, "red", guard.position, RADIUS + 4, width=3)
    pygame.draw.circle(screen, "royalblue", thief.position, RADIUS)
    pygame.draw.rect(screen, "sienna", DOOR, width=0 if door.enabled else 1)
    score = f"Coins left: {len(coins)}" if coins else "You win!"
    screen.blit(font.render(score, True, "gray25"), (20, 560))
    pygame.display.flip()

pygame.quit()
