"""Guards patrol among crates on two floors. Needs `pip install panda3d`."""

import random

from direct.showbase.ShowBase import ShowBase
from panda3d.core import ClockObject, PointLight

import navkit
from navkit.debug import Drawing

# Each floor is four corners. The ramps stand on the yard, and one can walk under the gallery.
YARD = [(0, 0, 0), (36, 0, 0), (36, 24, 0), (0, 24, 0)]
GALLERY = [(10, 14, 4), (26, 14, 4), (26, 24, 4), (10, 24, 4)]
WEST_RAMP = [(2, 19, 0), (10, 19, 4), (10, 24, 4), (2, 24, 0)]
EAST_RAMP = [(21, 4, 0), (26, 4, 0), (26, 14, 4), (21, 14, 4)]
CRATES = [(6, 4, 0, 3, 8), (14, 0, 0, 2, 9), (29, 12, 0, 4, 4), (16, 18, 4, 3, 3)]


class Patrol(ShowBase):
    """Panda3D has z up, and so has the mesh: its points go straight into `set_pos`."""

    def __init__(self):
        super().__init__()
        corners = [*YARD, *GALLERY, *WEST_RAMP, *EAST_RAMP]
        faces = [(n, n + side, n + side + 1) for n in range(0, len(corners), 4) for side in (1, 2)]
        yard = navkit.NavMesh.from_triangles(corners, faces, up="z")
        for x, y, z, width, depth in CRATES:
            yard.add_obstacle(navkit.rect(x, y, width, depth), elevation=z)
        self.world = navkit.World(yard)
        self.posts = yard.random_points(40, radius=0.6, seed=1)
        self.guards = self.world.add_agents(self.posts[:16], radius=0.6, max_speed=4)
        for guard in self.guards:
            guard.move_to(random.choice(self.posts))

        self.lamp = self.render.attach_new_node(PointLight("lamp"))
        self.lamp.set_pos(10, -20, 40)
        Drawing().map(yard, faces=False).to_panda3d().reparent_to(self.render)
        for x, y, z, width, depth in CRATES:
            self.model("models/box", (width, depth, 2), (0.6, 0.4, 0.2, 1)).set_pos(x, y, z)
        self.bodies = [self.model("models/smiley", 0.6, (0.2, 0.5, 0.9, 1)) for _ in self.guards]
        self.disable_mouse()
        self.camera.set_pos(12, -46, 36)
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
            x, y, z = guard.position
            body.set_pos(x, y, z + guard.radius)
        return task.cont


if __name__ == "__main__":
    Patrol().run()
