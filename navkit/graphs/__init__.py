"""Search on graphs and puzzles that a game brings."""
