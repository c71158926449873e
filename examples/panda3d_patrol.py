"""Guards patrol a scene that is baked as the game starts. Click to call them.

Needs `pip install panda3d`.
"""

import random

from direct.showbase.ShowBase import ShowBase
from panda3d.core import AmbientLight, ClockObject, DirectionalLight, Point3

import navkit

STONE, WOOD = (0.7, 0.7, 0.65, 1), (0.7, 0.45, 0.2, 1)
# Each box is its least corner, its size and its colour. One can walk under the gallery.
BOXES = [
    ((0, 0, -1), (36, 24, 1), (0.4, 0.6, 0.35, 1)),
    ((10, 14, 3.7), (16, 10, 0.3), STONE),
    *(((x, 14, 0), (1, 1, 3.7), STONE) for x in (10, 15, 20)),
    *(((22, 6 + step / 2, 0), (4, 0.5, (step + 1) / 4), STONE) for step in range(16)),
    ((6, 4, 0), (3, 8, 2), WOOD),
    ((14, 0, 0), (2, 9, 2), WOOD),
    ((29, 12, 0), (4, 4, 2), WOOD),
    ((16, 18, 4), (3, 3, 2), WOOD),
]


class Patrol(ShowBase):
    """Panda3D has z up, and so has the mesh: its points go straight into `set_pos`."""

    def __init__(self):
        super().__init__()
        level = self.render.attach_new_node("level")
        for corner, size, color in BOXES:
            self.model("models/box", level, size, color).set_pos(corner)
        ramp = self.model("models/box", level, (8.95, 5, 0.3), STONE)
        ramp.set_pos_hpr((2.14, 19, -0.27), (0, 0, -26.57))

        self.mesh = navkit.NavMesh.bake(level, agent_height=1.8, max_step=0.3, up="z")
        self.world = navkit.World(self.mesh)
        spots = self.mesh.random_points(60, radius=0.6, seed=1)  # some are on top of crates
        self.posts = [spot for spot in spots if self.mesh.reachable((1, 1, 0), spot, radius=0.6)]
        self.guards = self.world.add_agents(self.posts[:16], radius=0.6, max_speed=4)
        for guard in self.guards:
            guard.move_to(random.choice(self.posts))

        blue = (0.2, 0.5, 0.9, 1)
        self.bodies = [self.model("models/smiley", self.render, 0.6, blue) for _ in self.guards]
        self.light_and_aim()
        self.accept("mouse1", self.call_guards)
        self.task_mgr.add(self.step)

    def model(self, name, parent, scale, color):
        node = self.loader.load_model(name)
        node.reparent_to(parent)
        node.set_scale(scale)
        node.set_texture_off(1)
        node.set_color(color, 1)
        return node

    def light_and_aim(self):
        for light, brightness in ((DirectionalLight("sun"), 0.7), (AmbientLight("sky"), 0.35)):
            light.color = (brightness, brightness, brightness, 1)
            lamp = self.render.attach_new_node(light)
            lamp.set_hpr(-25, -60, 0)
            self.render.set_light(lamp)
        self.disable_mouse()
        self.camera.set_pos(8, -46, 36)
        self.camera.look_at(18, 11, 0)

    def call_guards(self):
        if not self.mouseWatcherNode.has_mouse():
            return
        near, far = Point3(), Point3()
        self.camLens.extrude(self.mouseWatcherNode.get_mouse(), near, far)
        near, far = (self.render.get_relative_point(self.cam, point) for point in (near, far))
        if goal := self.mesh.pick(near, far - near):
            self.guards.move_to(goal)

    def step(self, task):
        report = self.world.tick(budget_ms=2, dt=ClockObject.get_global_clock().dt)
        for event in report.events:
            if event.kind == navkit.EventKind.ARRIVED:
                event.agent.move_to(random.choice(self.posts))
        for body, guard in zip(self.bodies, self.guards, strict=True):
            x, y, z = guard.position
            body.set_pos(x, y, z + guard.radius)
        return task.cont


if __name__ == "__main__":
    Patrol().run()
