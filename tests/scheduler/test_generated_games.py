"""Small generated games. The benchmark `frames` times large ones."""

import pytest

from tests.frame_games import ACTS, FRAMES_PER_ACT, Game


@pytest.mark.parametrize("kind", ["town500", "grid512"])
def test_a_game_with_every_act_repeats_to_the_bit(kind):
    checksums = []
    for _ in range(2):
        game = Game(kind, 1, agents=50, side=120)
        frames = list(game.play(FRAMES_PER_ACT * (len(ACTS) + 1), work=1000))
        checksums.append(game.world.checksum())
    assert {frame.act for frame in frames} >= {name for name in ACTS if "cell" not in name}
    assert checksums[0] == checksums[1]
