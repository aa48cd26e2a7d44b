import json

import torch
from click.testing import CliRunner

from selfplay_cli.main import selfplay
from selfplay_league.checkpoints.checkpoint import write_checkpoint
from selfplay_league.games.game import open_game
from tests.support.networks import edited, new_checkpoint, new_learner


def rank(folder, *more):
    arguments = ["rank", str(folder), "--game", "gymnasium:CartPole-v1", "--matches", "6", "--json"]
    arguments += ["--option", "max_episode_steps=100"]
    done = CliRunner().invoke(selfplay, [*arguments, *more], catch_exceptions=False)
    return {row["name"]: row for row in json.loads(done.stdout)}, done.stderr


def test_a_folder_of_mixed_files_is_ranked_and_only_what_is_new_plays_next_time(tmp_path):
    game, nn = open_game("gymnasium:CartPole-v1"), torch.nn
    lean = nn.Sequential(nn.Linear(4, 2))
    lean[0].weight.data = torch.tensor([[0.0, 0, 0, 0], [0, 0, 300, 100]])
    torch.save(lean, tmp_path / "lean.pt")
    torch.save(lean.state_dict(), tmp_path / "lean_state.pth")
    (tmp_path / "fresh.safetensors").write_bytes(new_checkpoint(game))
    (tmp_path / "same.bin").write_bytes(new_checkpoint(game))
    (tmp_path / "wild.bin").write_bytes(
        edited(new_checkpoint(game), lambda t, _: t["actor.weight"].fill_(3e38))
    )
    (tmp_path / "ranking.sqlite").write_bytes(b"SQLite format 3\0" + bytes(100))
    torch.save({"global_step": 3}, tmp_path / "trainer.pt")

    rows, said = rank(tmp_path)
    assert next(iter(rows)) == "lean"
    assert rows.keys() == {"lean", "fresh", "random"}
    assert "lean.pt: it is one with lean_state.pth" in said
    assert all(
        f"Passed over {name}" in said
        for name in ("ranking.sqlite", "trainer.pt", "same.bin", "wild")
    )
    again, said = rank(tmp_path)
    assert (again, "Played 0 new" in said) == (rows, True)

    (tmp_path / "fresh.safetensors").rename(tmp_path / "renamed.safetensors")
    (tmp_path / "new.bin").write_bytes(new_checkpoint(game, seed=1))
    later, said = rank(tmp_path)
    assert "Played 12 new matches" in said
    assert later["renamed"]["matches"] >= rows["fresh"]["matches"] >= later["new"]["matches"] == 6


def test_the_same_weights_are_ranked_in_each_way_that_they_play(tmp_path):
    game = open_game("gymnasium:CartPole-v1")
    network = new_learner(game, hidden=(8,)).network
    for plays in ("sampling", "greedy"):
        network.plays = plays
        (tmp_path / plays).write_bytes(write_checkpoint(network, game.spec.name))
    rows, _ = rank(tmp_path)
    ways = {name: row["plays"] for name, row in rows.items()}
    assert ways == {"sampling": None, "greedy": "greedy", "random": None}
