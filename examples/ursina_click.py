"""Click to walk through a scene of boxes, up the stairs and off the roof.

Needs `pip install ursina`.
"""

from panda3d.core import Point3
from ursina import Entity, Ursina, application, camera, color, scene, time

import navkit

# Each box is the middle of its base, its size and its colour.
BOXES = [
    ((0, -1, 0), (24, 1, 24), color.olive),
    ((6, 2.8, 6), (8, 0.2, 8), color.light_gray),  # the roof of a hut
    ((2.15, 0, 6), (0.3, 2.8, 8), color.gray),
    ((9.85, 0, 6), (0.3, 2.8, 8), color.gray),
    ((6, 0, 9.85), (8, 2.8, 0.3), color.gray),
    *(((x, 0, 2.15), (3.4, 2.8, 0.3), color.gray) for x in (3.7, 8.3)),  # with a door between
    *(((-3.75 + n / 2, 0, 8), (0.5, (n + 1) / 4, 3), color.light_gray) for n in range(12)),
    ((-4, 0, -2), (9, 2, 0.5), color.brown),
    ((5, 0, -6), (3, 1.5, 3), color.orange),
]


class Game(Entity):
    """Ursina has y up, which is navkit's default."""

    def __init__(self):
        super().__init__()
        level = Entity()
        for base, size, tint in BOXES:
            box = Entity(parent=level, model="cube", texture="white_cube", origin_y=-0.5)
            box.position, box.scale, box.color = base, size, tint
        self.mesh = navkit.NavMesh.bake(level, agent_height=1.8, max_step=0.3)
        self.mesh.add_jump_links(max_drop=3, radius=0.4)
        self.world = navkit.World(self.mesh)
        self.agent = self.world.add_agent((-8, 0, -8), radius=0.4, max_speed=6)
        self.body = Entity(model="sphere", scale=(0.8, 1.8, 0.8), origin_y=-0.5, color=color.azure)

    def input(self, key):
        pointer = application.base.mouseWatcherNode
        if key == "left mouse down" and pointer.has_mouse():
            near, far = Point3(), Point3()
            camera.lens.extrude(pointer.get_mouse(), near, far)
            near, far = (scene.get_relative_point(camera, point) for point in (near, far))
            self.send(near, far - near)

    def send(self, origin, direction):
        if goal := self.mesh.pick(origin, direction):
            self.agent.move_to(goal)

    def update(self):
        self.world.tick(budget_ms=2, dt=time.dt)
        self.body.position = self.agent.position


if __name__ == "__main__":
    app = Ursina()
    camera.position = (-14, 36, -46)
    camera.rotation = (37, 17, 0)
    Game()
    app.run()
