"""A small battle of two bases. Needs pygame: `pip install pygame-ce`.

Workers fetch gold, and the barracks turn it into knights, archers, tanks and bats. You are blue.
Drag to select. Right-click to attack-move, with Ctrl to move without fighting, and with Shift to
queue. Keys 1 to 3 choose a formation, 0 none. H holds position, S stops, and A selects the army.
"""

import itertools
import math
from dataclasses import dataclass, field

import pygame

import navkit
from navkit import EventKind, rect

SIZE, BUDGET_MS, SIGHT = (1280, 720), 4, 130
CLIFFS = [rect(610, 0, 60, 150), rect(610, 250, 60, 220), rect(610, 570, 60, 150)]
CLIFFS += [rect(420, 150, 50, 90), rect(810, 480, 50, 90)]
MARSH = rect(520, 470, 240, 100)
FORMATIONS = {pygame.K_0: None, pygame.K_1: "line", pygame.K_2: "box", pygame.K_3: "wedge"}


@dataclass(frozen=True, eq=False)
class Kind:
    body: dict  # the arguments of `add_agent`
    health: int
    damage: int = 0  # each second
    reach: float = 4  # from its own edge to its target's
    price: int = 1
    hits_fliers: bool = False


CAR = {"turning_radius": 24, "reverses": True, "max_acceleration": 80}
WORKER = Kind({"radius": 4, "max_speed": 60}, 20)
KNIGHT = Kind({"radius": 5, "max_speed": 55}, 70, damage=8, price=2)
ARCHER = Kind({"radius": 4, "max_speed": 50}, 30, 5, reach=80, price=2, hits_fliers=True)
TANK = Kind({"radius": 10, "max_speed": 45, **CAR}, 200, 20, reach=100, price=8)
BAT = Kind({"radius": 5, "max_speed": 85, "flies": True}, 35, 5, 25, price=4, hits_fliers=True)
RECRUITS = KNIGHT, KNIGHT, ARCHER, KNIGHT, ARCHER, BAT, KNIGHT, ARCHER, TANK


@dataclass(eq=False)
class Unit:
    kind: Kind
    side: "Side"
    health: float
    destination: tuple | None = None  # where the player has sent it
    target: navkit.Agent | None = None  # whom it fights
    is_fleeing: bool = False  # it seeks no target until it has arrived
    has_gold: bool = False


class Side:
    """A base, laid out from the left edge or mirrored from the right."""

    def __init__(self, map, color, is_left):
        def at(x, y):
            return (x, y) if is_left else (SIZE[0] - x, SIZE[1] - y)

        def build(x, y, side):
            x, y = at(x, y)
            return map.add_obstacle(rect(x - side / 2, y - side / 2, side, side))

        self.color, self.gold, self.recruits = color, 100, itertools.cycle(RECRUITS)
        self.mine, self.hall = build(60, 640, 36), build(110, 420, 70)
        self.barracks, self.gate = build(190, 200, 50), at(270, 220)
        self.buildings = {self.barracks: 1500, self.hall: 3000}  # with their health
        self.next_recruit, self.facing = next(self.recruits), (1 if is_left else -1, 0)
        self.homes = [at(150 + 10 * (index % 4), 480 + 10 * (index // 4)) for index in range(12)]


@dataclass
class Battle:
    """The rules of the game, which need no screen."""

    world: navkit.World
    units: dict = field(default_factory=dict)  # by agent
    shots: list = field(default_factory=list)  # of the latest round, as pairs of points
    time: float = 0

    def __post_init__(self):
        self.world.map.add_area(MARSH, "marsh", speed=0.4)
        self.sides = Side(self.world.map, "#2f7fd1", True), Side(self.world.map, "#d1495b", False)
        for side in self.sides:
            for home in side.homes:
                self.spawn(WORKER, side, home).move_to(side.mine)

    def spawn(self, kind, side, position):
        agent = self.world.add_agent(position, heading=side.facing, **kind.body)
        self.units[agent] = Unit(kind, side, kind.health)
        return agent

    def select(self, is_wanted):
        return self.world.group(agent for agent, unit in self.units.items() if is_wanted(unit))

    def army(self, side):
        return self.select(lambda unit: unit.side is side and unit.kind is not WORKER)

    def enemy_of(self, side):
        return self.sides[side is self.sides[0]]

    def advance(self, dt, **budget):
        report = self.world.tick(dt=dt, **budget)
        for kind, agent in report.events:
            unit = self.units.get(agent)
            if unit and kind == EventKind.TARGET_LOST:
                self.march_on(agent)
            elif unit and kind == EventKind.ARRIVED and unit.kind is WORKER:
                self.work(agent, unit)
            elif unit and kind in (EventKind.ARRIVED, EventKind.NO_PATH):
                unit.is_fleeing = False
        if int(4 * (self.time + dt)) > int(4 * self.time):  # the rest is done four times a second
            self.shots = []
            for side in self.sides:
                self.recruit(side)
                for kind in KNIGHT, ARCHER, TANK, BAT:
                    self.choose_targets(side, kind)
            self.fight()
        self.time += dt
        return report

    def work(self, agent, unit):
        """One that waits for room has arrived too, and hears again when it has stepped in."""
        side = unit.side
        place = side.hall if unit.has_gold else side.mine
        if not place.is_removed and gap_between(agent, place) < 1:
            side.gold += unit.has_gold
            unit.has_gold = not unit.has_gold
            if side.hall in side.buildings:
                agent.move_to(side.hall if unit.has_gold else side.mine)

    def recruit(self, side):
        kind = side.next_recruit
        is_gate_free = not self.world.agents.within(navkit.circle(side.gate, 22))
        if side.gold >= kind.price and side.barracks in side.buildings and is_gate_free:
            side.gold, side.next_recruit = side.gold - kind.price, next(side.recruits)
            self.march_on(self.spawn(kind, side, side.gate))

    def march_on(self, agent):
        """Go on with the attack-move. A unit that has had no order heads for the enemy's base."""
        unit = self.units[agent]
        unit.target = None
        if unit.destination is not None:
            agent.move_to(unit.destination)
        elif buildings := list(self.enemy_of(unit.side).buildings):
            agent.move_to(buildings[0], stop_distance=0.8 * (unit.kind.reach - KNIGHT.reach))

    def choose_targets(self, side, kind):
        enemies = self.select(
            lambda it: it.side is not side and (kind.hits_fliers or it.kind is not BAT)
        )
        seekers = self.select(
            lambda it: it.side is side and it.kind is kind and not (it.target or it.is_fleeing)
        )
        rows = enemies.nearest(seekers.positions, within=SIGHT, visible=kind is not BAT)
        for agent, row in zip(seekers, rows.tolist(), strict=True):
            if row >= 0:
                target = self.units[agent].target = enemies[row]
                reach = 0.8 * kind.reach + agent.radius + target.radius
                agent.follow(target, distance=0 if kind is KNIGHT else reach)

    def fight(self):
        for agent, unit in list(self.units.items()):
            enemy, blow = self.enemy_of(unit.side), unit.kind.damage / 4
            if unit.target in self.units and gap_between(agent, unit.target) <= unit.kind.reach:
                self.units[unit.target].health -= blow
                self.shots.append((agent.position, unit.target.position))
                if unit.kind is TANK:
                    away = pygame.Vector2(unit.target.position) - agent.position
                    unit.target.push(away.clamp_magnitude(3))
            elif unit.kind is not WORKER:
                for building in enemy.buildings:
                    if gap_between(agent, building) <= unit.kind.reach:
                        enemy.buildings[building] -= blow
        self.bury()

    def bury(self):
        for agent in [agent for agent, unit in self.units.items() if unit.health <= 0]:
            del self.units[agent]
            agent.remove()
        for side in self.sides:
            for ruin in [building for building, health in side.buildings.items() if health <= 0]:
                del side.buildings[ruin]
                ruin.remove()
                for agent in self.army(self.enemy_of(side)):
                    self.march_on(agent)


def gap_between(agent, other):
    if isinstance(other, navkit.Agent):
        return math.dist(agent.position, other.position) - agent.radius - other.radius
    left, top, right, bottom = other.shape.bounds
    x, y = agent.position
    return math.hypot(max(left - x, 0, x - right), max(top - y, 0, y - bottom)) - agent.radius


def new_battle():
    return Battle(navkit.World(navkit.NavMesh.from_polygons(rect(0, 0, *SIZE), CLIFFS)))


class Game:
    """The mouse, the keys and the screen."""

    def __init__(self, screen):
        self.screen, self.font, self.battle = screen, pygame.font.Font(None, 22), new_battle()
        self.selection = self.battle.world.group([])
        self.formation = self.drag_start = None

    def handle(self, event):
        army = self.battle.army(self.battle.sides[0])
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self.drag_start = event.pos
        elif event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT:
            self.selection, self.drag_start = army.within(self.dragged_box(event.pos)), None
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_RIGHT:
            self.send(event.pos, pygame.key.get_mods())
        elif event.type == pygame.KEYDOWN:
            self.formation = FORMATIONS.get(event.key, self.formation)
            if event.key == pygame.K_h:
                self.selection.hold()
            elif event.key == pygame.K_s:
                self.selection.stop()
            elif event.key == pygame.K_a:
                self.selection = army

    def dragged_box(self, end):
        box = pygame.Rect(self.drag_start or end, (1, 1)).union(pygame.Rect(end, (1, 1)))
        return box.inflate(10, 10)

    def send(self, goal, keys):
        self.selection.move_to(goal, queue=bool(keys & pygame.KMOD_SHIFT), formation=self.formation)
        for agent in self.selection:
            unit = self.battle.units[agent]
            unit.destination, unit.target = goal, None
            unit.is_fleeing = bool(keys & pygame.KMOD_CTRL)

    def draw(self, report):
        screen, battle = self.screen, self.battle
        screen.fill("#f4f1ea")
        for color, shapes in ("#c9d8b6", [MARSH]), ("#39404e", CLIFFS):
            for shape in shapes:
                pygame.draw.polygon(screen, color, shape.exterior.coords)
        for side in battle.sides:
            for building in side.mine, *side.buildings:
                color = "#d9a521" if building is side.mine else side.color
                pygame.draw.polygon(screen, color, building.shape.exterior.coords)
        for start, end in battle.shots:
            pygame.draw.line(screen, "#e8b04b", start, end)
        for agent, unit in battle.units.items():
            center, radius = pygame.Vector2(agent.position), agent.radius
            color = "#d9a521" if unit.has_gold else unit.side.color
            pygame.draw.circle(
                screen, color, center, radius, width=2 * (unit.kind in (ARCHER, BAT))
            )
            if unit.kind in (TANK, BAT):
                pygame.draw.line(
                    screen,
                    "#39404e",
                    center,
                    center + pygame.Vector2(agent.heading) * 1.6 * radius,
                    2,
                )
        for agent in self.selection:
            pygame.draw.circle(screen, "#2e9e6b", agent.position, agent.radius + 2, 1)
        if self.drag_start:
            pygame.draw.rect(screen, "#2e9e6b", self.dragged_box(pygame.mouse.get_pos()), 1)
        status = (
            f"tick {report.elapsed_ms:4.1f} ms   gold {battle.sides[0].gold}   "
            f"{len(self.selection)} selected   formation (0-3): {self.formation or 'none'}"
        )
        screen.blit(self.font.render(status, True, "#39404e", "#f4f1ea"), (8, 8))
        pygame.display.flip()


def main():
    pygame.init()
    pygame.display.set_caption(
        "Drag to select, right-click to attack-move. A: all, S: stop, H: hold"
    )
    game, clock = Game(pygame.display.set_mode(SIZE)), pygame.time.Clock()
    while True:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                pygame.quit()
                return game
            game.handle(event)
        game.draw(game.battle.advance(min(clock.tick(60) / 1000, 0.05), budget_ms=BUDGET_MS))


if __name__ == "__main__":
    main()
