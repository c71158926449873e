"""Guards patrol among crates in a 3D scene. Needs `pip install panda3d`."""

import random

from direct.showbase.ShowBase import ShowBase
from panda3d.core import ClockObject, PointLight

import navkit
from navkit.debug import Drawing

CRATES = [(6, 4, 3, 12), (14, 0, 2, 9), (14, 13, 2, 11), (22, 6, 8, 3), (23, 15, 4, 4)]


class Patrol(ShowBase):
    """Panda3D has z up, so navkit's (x, y) is the floor as it stands."""

    def __init__(self):
        super().__init__()
        yard = navkit.NavMesh.from_polygons(
            navkit.rect(0, 0, 36, 24), obstacles=[navkit.rect(*crate) for crate in CRATES]
        )
        self.world = navkit.World(yard)
        self.posts = yard.random_points(40, radius=0.6, seed=1)
        self.guards = self.world.add_agents(self.posts[:16], radius=0.6, max_speed=4)
        for guard in self.guards:
            guard.move_to(random.choice(self.posts))

        self.lamp = self.render.attach_new_node(PointLight("lamp"))
        self.lamp.set_pos(10, -20, 40)
        Drawing(yard).to_panda3d().reparent_to(self.render)
        for x, y, width, depth in CRATES:
            self.model("models/box", (width, depth, 2), (0.6, 0.4, 0.2, 1)).set_pos(x, y, 0)
        self.bodies = [self.model("models/smiley", 0.6, (0.2, 0.5, 0.9, 1)) for _ in self.guards]
        self.disable_mouse()
        self.camera.set_pos(18, -30, 42)
        self.camera.look_at(18, 11, 0)
        self.task_mgr.add(self.step)

    def model(self, name, scale, color):
        node = self.loader.load_model(name)
        node.reparent_to(self.render)
        node.set_scale(scale)
        node.set_texture_off(1)
        node.set_color(color, 1)
        node.set_light(self.lamp)
        return node

    def step(self, task):
        report = self.world.tick(budget_ms=2, dt=ClockObject.get_global_clock().dt)
        for event in report.events:
            if event.kind == navkit.EventKind.ARRIVED:
                event.agent.move_to(random.choice(self.posts))
        for body, guard in zip(self.bodies, self.guards, strict=True):
            body.set_pos(*guard.position, guard.radius)
        return task.cont


if __name__ == "__main__":
    Patrol().run()
