"""A game server's loop, with no display: orders come in, and a line of JSON goes out each second.

`tick(work=)` has no clock in it, so the same orders always give the same game.
"""

import json
import pathlib

import navkit

VILLAGE = pathlib.Path(__file__).with_name("village.tmx")
TICKS_A_SECOND = 20
# What the players would send: at which tick, which squad, and where to.
ORDERS = {0: ("red", (1180, 200)), 10: ("blue", (220, 190)), 60: ("red", (1200, 760))}


def main():
    world = navkit.World(navkit.NavMesh.load(VILLAGE, solid=["Walls", "Water", "Props"]))
    squads = {
        name: world.add_agents([(x + 30 * n, y) for n in range(4)], radius=10, max_speed=120)
        for name, x, y in [("red", 80, 340), ("blue", 1200, 580)]
    }
    for tick in range(20 * TICKS_A_SECOND + 1):
        if tick in ORDERS:
            name, goal = ORDERS[tick]
            squads[name].move_to(goal)
        world.tick(work=5000, dt=1 / TICKS_A_SECOND)
        if tick % TICKS_A_SECOND == 0:
            places = {name: squad.positions.round(1).tolist() for name, squad in squads.items()}
            print(json.dumps({"tick": tick} | places))
    return world


if __name__ == "__main__":
    main()
