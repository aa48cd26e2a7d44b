"""An export runs in onnxruntime alone, and plays as its network does when it is uploaded again."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch import nn

from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.checkpoints.onnx_export.writing import write_onnx
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.settings import PlaySettings
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.nmmo.columns import ENTITY
from selfplay_league.play.seating import open_runner
from selfplay_league.policies.greedy import GreedyPolicy
from selfplay_league.policies.ways import network_policy
from tests.league.networks.test_masks import no_centre
from tests.support import games, theirs
from tests.support.networks import opinionated
from tests.support.nmmo import TINY
from tests.support.theirs import CARTPOLE, PENDULUM, converted, named_game


def moves_of(game, network, matches=3):
    fixtures = [Fixture((1,) * game.spec.seats, seed) for seed in range(matches)]
    with open_runner(game, {1: network}, matches) as runner:
        return [move for tick in runner.play(fixtures) for move in tick.moves]


def clipped(rows, actions):
    rows = rows.astype(np.float32)
    for column, (low, high) in enumerate(actions.ranges, len(actions.choices)):
        rows[:, column] = rows[:, column].clip(low, high)
    return rows


def assert_exports(game, network, matches=3):
    """Checks the model on every turn of some matches, and returns it, and its upload's network."""
    data = write_onnx(network, game.spec.name)
    onnx.checker.check_model(data, full_check=True)
    session = onnxruntime.InferenceSession(data)
    uploaded, _ = read_checkpoint(converted(data, game).checkpoint)
    assert uploaded.plays == network.plays
    actions = network.architecture.actions
    for _, turn, choice in moves_of(game, network, matches):
        offered = {**turn.observation, "legal": turn.legal, "memory": turn.memory}
        given = {each.name: offered[each.name] for each in session.get_inputs()}
        names = [each.name for each in session.get_outputs()]
        found = dict(zip(names, session.run(None, given), strict=True))
        best = clipped(GreedyPolicy(network).act(turn).actions, actions)
        assert found["action"].reshape(best.shape) == pytest.approx(best, abs=1e-3)

        again = network_policy(uploaded).act(turn)
        assert again.actions == pytest.approx(choice.actions, rel=1e-3, abs=1e-3)
        assert again.memory == pytest.approx(choice.memory, abs=1e-3)
        if choice.values is not None:
            assert again.values == pytest.approx(choice.values, rel=1e-3, abs=1e-3)
    return session, uploaded


def brief(name):
    return open_game(name, play=PlaySettings(max_steps=8))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("openspiel:connect_four", {}),
        ("openspiel:leduc_poker", {"memory": "gru", "plays": "greedy"}),
        ("pettingzoo:classic/tictactoe_v3", {"channels": (4, 4), "layer_norm": True}),
        (PENDULUM, {"memory": "lstm", "normalise": True}),
    ],
)
def test_our_networks(name, settings):
    game = brief(name)
    assert_exports(game, opinionated(game, **settings))


def test_images_classes_and_mixed_actions():
    game = games.open_ours("Nested")
    assert_exports(game, opinionated(game))


@pytest.mark.parametrize(
    ("name", "options", "settings"),
    [
        ("small", TINY, {"memory": "gru", "layer_norm": True, "options": {"tile_blocks": 1}}),
        ("small", TINY, {"kind": "starter_kit"}),
        ("team_battle", {"PLAYER_N": 8, "MAP_SIZE": 64, "MAP_CENTER": 40, "teams": 4}, {}),
    ],
)
def test_neural_mmos_networks(name, options, settings):
    game = open_game(f"nmmo:{name}", options | {"HORIZON": 4, "MAP_N": 1})
    assert_exports(game, opinionated(game, **settings), matches=1)


STATISTICS = b'{"mean": [0.1, 0, 0, 0], "var": [0.01, 0.1, 0.001, 0.1]}'


@pytest.mark.parametrize("meaning", ["logits", "q_values"])
@pytest.mark.parametrize("as_onnx", [False, True])
def test_uploads_from_other_libraries(as_onnx, meaning):
    agent = theirs.ppo_agent()
    data = theirs.saved(agent.state_dict())
    if as_onnx:
        data = theirs.exported(agent.actor, theirs.observations(4))
    found = converted(data, statistics=STATISTICS, meaning=meaning)
    assert_exports(brief(CARTPOLE), read_checkpoint(found.checkpoint)[0])


def test_an_uploaded_graph_of_an_older_opset_for_continuous_actions():
    actor = theirs.exported(theirs.mlp(3, 8, 2), theirs.observations(3))
    model = onnx.load_model_from_string(actor)
    model.opset_import[0].version = 13
    found = converted(model.SerializeToString(), PENDULUM)
    assert_exports(brief(PENDULUM), read_checkpoint(found.checkpoint)[0])


def test_an_export_that_was_uploaded_exports_as_the_same_bytes():
    game = brief(CARTPOLE)
    network = opinionated(game, memory="gru")
    data = write_onnx(network, CARTPOLE)
    uploaded, manifest = read_checkpoint(converted(data).checkpoint)
    assert manifest.format == 2
    assert write_onnx(uploaded, CARTPOLE) == data == write_onnx(network, CARTPOLE)


def test_the_model_describes_itself(tic_tac_toe):
    network = opinionated(tic_tac_toe, memory="gru", memory_width=5)
    session = onnxruntime.InferenceSession(write_onnx(network, tic_tac_toe.spec.name))
    assert {each.name: each.shape for each in session.get_inputs()} == {
        "observation": ["batch", 3, 3, 3],
        "seat": ["batch"],
        "legal": ["batch", 9],
        "memory": ["batch", 5],
    }
    metadata = session.get_modelmeta().custom_metadata_map
    assert "legal: bool [batch, 9]. True for each option" in metadata["description"]
    for port in session.get_outputs():
        assert f"  {port.name}: " in metadata["description"]
    assert json.loads(metadata["selfplay"])["game"] == "openspiel:tic_tac_toe"


def test_an_edited_export_plays_as_edited_and_is_checked_as_any_upload():
    model = onnx.load_model_from_string(write_onnx(opinionated(named_game(CARTPOLE)), CARTPOLE))
    [weight] = [each for each in model.graph.initializer if each.name.endswith("actor.weight")]
    weight.raw_data = bytes(len(weight.raw_data))
    found = converted(model.SerializeToString())
    assert (theirs.probabilities(found, theirs.observations(4)) == 0.5).all()
    with pytest.raises(BadInput, match=r"reads observation \[4\] .* shows observation \[3\]"):
        converted(model.SerializeToString(), PENDULUM)

    model.graph.node.append(onnx.helper.make_node("RandomNormal", [], ["noise"], shape=[1]))
    with pytest.raises(BadInput, match="draws random numbers"):
        converted(model.SerializeToString())
    model.metadata_props[0].value = '{"format": 9}'
    with pytest.raises(BadInput, match="a newer release wrote"):
        converted(model.SerializeToString())


def test_an_uploaded_export_has_the_values_that_a_search_needs(tic_tac_toe):
    network = opinionated(tic_tac_toe)
    found = converted(write_onnx(network, tic_tac_toe.spec.name), tic_tac_toe, plays="search-8")
    network.plays = "search-8"
    uploaded, _ = read_checkpoint(found.checkpoint)
    ours = [move.choice.actions.tolist() for move in moves_of(tic_tac_toe, network)]
    assert [move.choice.actions.tolist() for move in moves_of(tic_tac_toe, uploaded)] == ours


def with_body(forward):
    plugin = Plugin()

    @plugin.network
    class Mine(nn.Linear):
        def __init__(self, shapes):
            super().__init__(4, 8)

        def forward(self, leaves):
            return forward(super().forward(leaves["observation"]))

    game = open_game(CARTPOLE, play=PlaySettings(max_steps=8), plugin=plugin)
    return game, opinionated(game, module="Mine")


def test_a_plugins_network_needs_no_plugin_afterwards():
    _, uploaded = assert_exports(*with_body(torch.sin))
    assert uploaded.architecture.module is None


@pytest.mark.parametrize(
    "forward",
    [
        lambda x: x.view(len(x), -1),
        lambda x: x if x.shape[0] > 2 else -x,
        lambda x: torch.from_numpy(x.detach().numpy()),
        torch.special.i0,
    ],
)
def test_a_network_that_a_trace_would_get_wrong_is_refused(forward):
    with pytest.raises(BadInput, match=r"cannot be exported .* plugin's `forward` .*load_policy"):
        write_onnx(with_body(forward)[1], CARTPOLE)


def test_a_search_and_a_fixed_batch_are_refused(tic_tac_toe):
    with pytest.raises(BadInput, match=r"search needs the game's rules.*selfplay variant"):
        write_onnx(opinionated(tic_tac_toe, plays="search-8"), tic_tac_toe.spec.name)
    data = theirs.exported(theirs.mlp(4, 2), theirs.observations(4), any_batch=False)
    with pytest.raises(BadInput, match=r"batch size is fixed at 6.*use the file that was uploaded"):
        write_onnx(read_checkpoint(converted(data).checkpoint)[0], CARTPOLE)


def test_an_export_rules_out_what_the_built_in_masks_do():
    game = open_game("nmmo:small", TINY | {"HORIZON": 4})
    network = opinionated(game, masks=["giving", "dangerous_npcs"])
    session, _ = assert_exports(game, network, matches=1)
    _, turn, _ = moves_of(game, network, matches=1)[0]
    entities = turn.observation["Entity"].copy()
    entities[:, :4, ENTITY["id"]] = range(-4, 0)
    entities[:, :4, ENTITY["npc_type"]] = range(4)
    offered = turn.observation | {"Entity": entities, "legal": np.ones_like(turn.legal)}
    given = {each.name: offered[each.name] for each in session.get_inputs()}
    [probabilities] = session.run(["probabilities"], given)
    allowed = network.masks(offered, offered["legal"])
    assert not allowed.all()
    assert ((probabilities > 0) == allowed).all()


def test_a_plugins_masks_are_not_dropped_in_silence():
    plugin = Plugin()
    plugin.mask(no_centre)
    game = open_game("openspiel:tic_tac_toe", plugin=plugin)
    with pytest.raises(BadInput, match=r"masks \(no_centre\) are Python functions.*load_policy"):
        write_onnx(opinionated(game, masks=["no_centre"]), game.spec.name)
