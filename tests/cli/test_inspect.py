import json

import pytest
from click.testing import CliRunner

from selfplay_cli.commands.checkpoints import inspect
from selfplay_cli.upload_flags import FLAGS
from selfplay_league.checkpoints.checkpoint import write_checkpoint
from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.checkpoints.uploads.options import UploadOptions
from tests.support.networks import new_learner
from tests.support.theirs import CARTPOLE, PENDULUM, converted, ppo_agent, saved


@pytest.fixture
def file(tmp_path):
    state = {f"module.{name}": each.half() for name, each in ppo_agent().state_dict().items()}
    (tmp_path / "agent.onnx").write_bytes(saved(state))
    return tmp_path / "agent.onnx"


def run(*arguments):
    return CliRunner().invoke(inspect, list(map(str, arguments)))


def test_it_tells_format_network_shapes_and_repairs_from_the_bytes(file):
    result = run(file)
    assert result.exit_code == 0
    for words in ("torch zip", "CleanRL PPO", "actor.4.weight [2, 8]", "`module.`", "float16"):
        assert words in result.output


def test_it_gives_the_digest_that_a_league_would(file, tmp_path):
    statistics = b'{"mean": [0, 0, 0, 1], "var": [1, 1, 1, 1]}'
    (tmp_path / "stats.json").write_bytes(statistics)
    flags = ["--activation", "relu", "--normaliser", tmp_path / "stats.json", "--json"]
    report = json.loads(run(file, "--game", CARTPOLE, *flags).output)
    expected = converted(file.read_bytes(), CARTPOLE, statistics, activation="relu")
    assert (report["fits"], report["trainable"]) == (True, True)
    assert report["digest"] == digest_of(expected.checkpoint)


def test_it_fails_with_the_cause_and_still_shows_what_it_found(file):
    result = run(file, "--game", PENDULUM)
    assert result.exit_code == 1
    assert "CleanRL PPO" in result.output
    assert "takes 4 inputs, but gymnasium:Pendulum-v1 observes" in str(result.exception)


def test_it_names_a_way_to_play_other_than_sampling(tmp_path, tic_tac_toe):
    network = new_learner(tic_tac_toe, hidden=(8,)).network
    network.plays = "search-4"
    (tmp_path / "deep").write_bytes(write_checkpoint(network, tic_tac_toe.spec.name))
    assert "plays      search-4" in run(tmp_path / "deep").output
    assert (
        json.loads(run(tmp_path / "deep", "--plays", "sampling", "--json").output)["plays"] is None
    )


def test_every_option_of_an_upload_has_a_flag():
    assert FLAGS.keys() == UploadOptions.model_fields.keys()
