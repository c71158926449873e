"""pymunk moves the bodies, and navkit steers them. Needs `pip install pymunk pygame-ce`.

Click to send them. They can be shoved, and can shove the loose crates that navkit knows nothing of.
"""

import pygame
import pymunk
import pymunk.pygame_util

import navkit

RADIUS, SPEED, DT = 10, 150, 1 / 60
GRIP = 0.3  # the share of the wished-for change of velocity that a body makes in one step
WALLS = [
    navkit.rect(260, 0, 30, 380),
    navkit.rect(500, 220, 30, 380),
    navkit.circle((680, 130), 50),
]


def add_body(space, position, make_shape):
    body = pymunk.Body()
    body.position = position
    shape = make_shape(body)
    shape.mass = 1
    space.add(body, shape)
    return body


def wish(mesh, body, goal):
    """Straight for the next bend. A shoved body needs a new path, and paths are cheap."""
    ahead = mesh.find_path(body.position, goal, radius=RADIUS, partial=True).point_at(2 * RADIUS)
    return (ahead - body.position) * (SPEED / (2 * RADIUS)) if ahead else (0, 0)


def main():
    pygame.init()
    screen = pygame.display.set_mode((800, 600))
    pygame.display.set_caption("Click to send the bodies")
    clock, pen = pygame.time.Clock(), pymunk.pygame_util.DrawOptions(screen)
    mesh = navkit.NavMesh.from_polygons(screen.get_rect(), obstacles=WALLS)

    space = pymunk.Space()
    space.damping = 0.1
    space.add(*(pymunk.Segment(space.static_body, a, b, 1) for a, b in mesh.walls.tolist()))
    for y in range(400, 560, 40):
        add_body(space, (340, y), lambda body: pymunk.Poly.create_box(body, (24, 24)))
    places = [(x, y) for x in range(40, 160, 30) for y in range(40, 190, 30)]
    bodies = [add_body(space, p, lambda body: pymunk.Circle(body, RADIUS)) for p in places]
    goal = (700, 500)

    while True:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                pygame.quit()
                return bodies
            if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
                goal = event.pos
        velocities = navkit.orca_velocities(
            [body.position for body in bodies],
            [body.velocity for body in bodies],
            [wish(mesh, body, goal) for body in bodies],
            radius=RADIUS,
            max_speed=SPEED,
            dt=DT,
        )
        for body, velocity in zip(bodies, velocities.tolist(), strict=True):
            body.velocity = body.velocity.interpolate_to(velocity, GRIP)
        space.step(DT)
        screen.fill("#f4f1ea")
        space.debug_draw(pen)
        pygame.display.flip()
        clock.tick(60)


if __name__ == "__main__":
    main()
