"""Solves sliding-tile puzzles by IDA*, with Manhattan distance and then with pattern databases.

A board is a tuple of its tiles, row by row, with 0 for the gap.
"""

import math
from itertools import pairwise

import navkit

GOAL = (1, 2, 3, 4, 5, 6, 7, 8, 0)
HARDEST = [(8, 6, 7, 2, 5, 4, 3, 0, 1), (6, 4, 7, 8, 5, 0, 3, 2, 1)]
HIDDEN = -1  # in a pattern, a tile that is not told from the others


def slides(board):
    """Hidden tiles move for free, so that databases of different tiles can be added up."""
    side, gap = math.isqrt(len(board)), board.index(0)
    left, right = gap - 1 if gap % side else -1, gap + 1 if (gap + 1) % side else -1
    for place in (gap - side, gap + side, left, right):
        if 0 <= place < len(board):
            tiles = list(board)
            tiles[gap], tiles[place] = tiles[place], 0
            yield tuple(tiles), 0 if board[place] == HIDDEN else 1


def manhattan_to(goal):
    side = math.isqrt(len(goal))
    steps = [
        {
            tile: abs(place // side - home // side) + abs(place % side - home % side) if tile else 0
            for home, tile in enumerate(goal)
        }
        for place in range(len(goal))
    ]
    return lambda board: sum(map(dict.get, steps, board))


def database_of(tiles, goal):
    shown = [tile if tile == 0 or tile in tiles else HIDDEN for tile in range(len(goal))]
    return navkit.PatternDatabase(lambda board: tuple([shown[t] for t in board]), goal, slides)


def main():
    heuristics = {
        "Manhattan distance": manhattan_to(GOAL),
        "Pattern databases": navkit.sum_of(
            database_of({1, 2, 3, 4}, GOAL), database_of({5, 6, 7, 8}, GOAL)
        ),
    }
    for board in HARDEST:
        for name, heuristic in heuristics.items():
            route = navkit.solve(board, GOAL, slides, heuristic=heuristic, algorithm="ida")
            print(f"{board}  {name}: {route.cost:.0f} moves, {route.expanded:,} expansions")
    print("Slide:", *(before[after.index(0)] for before, after in pairwise(route.nodes)))


if __name__ == "__main__":
    main()
