"""Run from the ghosts with the arrow keys; D shows their paths. Needs `pip install arcade`."""

import pathlib

import arcade

import navkit
from navkit.debug import Drawing

VILLAGE = pathlib.Path(__file__).with_name("village.tmx")
SCALE, RADIUS, SPEED = 0.75, 9, 220
ARROWS = {
    arcade.key.LEFT: (-1, 0),
    arcade.key.RIGHT: (1, 0),
    arcade.key.UP: (0, 1),
    arcade.key.DOWN: (0, -1),
}


class Chase(arcade.Window):
    def __init__(self):
        super().__init__(1056, 720, "Arrow keys run, D shows paths", antialiasing=False)
        self.background_color = (196, 214, 160)
        self.scene = arcade.Scene.from_tilemap(arcade.load_tilemap(VILLAGE, scaling=SCALE))
        # With y_up and the same scale, navkit's points are arcade's.
        self.map = navkit.NavMesh.load(VILLAGE, solid=["Walls", "Water"], y_up=True, scale=SCALE)
        self.world = navkit.World(self.map)
        lairs = self.map.random_points(12, radius=RADIUS, seed=4)
        self.ghosts = self.world.add_agents(lairs, radius=RADIUS, max_speed=110)
        for _ in self.ghosts:
            self.scene.add_sprite("Ghosts", arcade.SpriteCircle(RADIUS, arcade.color.WHITE))
        self.player = arcade.SpriteCircle(RADIUS, arcade.color.RED)
        self.player.position = 320, 400
        self.scene.add_sprite("Player", self.player)
        self.held, self.shows_paths = set(), False
        arcade.schedule(self.hunt, 0.5)

    def hunt(self, dt):
        self.ghosts.move_to(self.player.position)

    def on_key_press(self, key, modifiers):
        self.held.add(key)
        self.shows_paths ^= key == arcade.key.D

    def on_key_release(self, key, modifiers):
        self.held.discard(key)

    def on_update(self, dt):
        x, y = self.player.position
        for key in self.held & ARROWS.keys():
            x, y = x + ARROWS[key][0] * SPEED * dt, y + ARROWS[key][1] * SPEED * dt
        self.player.position = self.map.slide(self.player.position, (x, y), radius=RADIUS)
        self.world.tick(budget_ms=2, dt=dt)
        for sprite, ghost in zip(self.scene["Ghosts"], self.ghosts, strict=True):
            sprite.position = ghost.position

    def on_draw(self):
        self.clear()
        self.scene.draw()
        if self.shows_paths:
            overlay = Drawing().map(self.map, ground=False, faces=False)
            overlay.paths(self.ghosts).velocities(self.ghosts).to_arcade()


if __name__ == "__main__":
    Chase().run()
