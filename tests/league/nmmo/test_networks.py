import io
import math

import numpy as np
import pytest
import torch

from selfplay_league.checkpoints.checkpoint import read_checkpoint, write_checkpoint
from selfplay_league.checkpoints.uploads.conversion import Upload, convert
from selfplay_league.core.errors import BadInput
from selfplay_league.core.progress import Budget
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.nmmo.columns import ENTITY, PASSIVE
from selfplay_league.play.seating import open_runner
from selfplay_league.policies.neural import NeuralPolicy
from selfplay_league.training.part import PartPlan, train_part
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.networks import new_learner
from tests.support.nmmo import KIT_REFERENCE, TINY, reference_weights


def test_the_starter_kit_network_computes_the_kits_function():
    game, reference = open_game("nmmo:neurips23"), np.load(KIT_REFERENCE)
    role, network = game.spec.role(), new_learner(game, kind="starter_kit").network
    network.load_state_dict(reference_weights())
    flat, start = reference["observation"], sum(role.actions.choices)
    legal, leaves = flat[:, :start] != 0, {}
    for name in role.encoding:
        leaf = role.leaves[name]
        end = start + math.prod(leaf.shape)
        leaves[name], start = flat[:, start:end].reshape(8, *leaf.shape).astype(leaf.dtype), end
    distribution, values, _ = NeuralPolicy(network).infer(
        leaves, legal, np.zeros((8, 0), "float32")
    )
    heads = torch.from_numpy(reference["logits"]).split(list(role.actions.choices), dim=1)
    expected = torch.cat([head.log_softmax(dim=1) for head in heads], dim=1)
    assert distribution.log_probs[legal].numpy() == pytest.approx(
        expected[legal], abs=1e-3, rel=1e-5
    )
    assert values.numpy() == pytest.approx(reference["value"], abs=1e-3)


@pytest.fixture(scope="module")
def turn():
    game = open_game("nmmo:small", {"HORIZON": 30})
    with open_runner(game, {1: "forager"}, 1) as runner:
        return [tick.moves[0].turn for tick in runner.play([Fixture((1,) * 16, 0)])][-1]


def test_our_network_starts_near_uniform_and_reads_the_task(turn):
    policy = NeuralPolicy(new_learner(open_game("nmmo:small")).network)
    distribution, values, _ = policy.infer(turn.observation, turn.legal, turn.memory)
    heads = np.split(turn.legal, np.cumsum(turn.role.actions.choices)[:-1], axis=1)
    uniform = sum(np.log(head.sum(axis=1)) for head in heads)
    assert distribution.entropy().numpy() == pytest.approx(uniform, abs=0.05)
    assert values.abs().max() < 0.2
    others = turn.observation | {"Task": -turn.observation["Task"]}
    assert (policy.infer(others, turn.legal, turn.memory).values != values).all()


@pytest.mark.parametrize("kind", ["nmmo", "starter_kit"])
def test_a_seats_judgement_does_not_depend_on_its_batch(turn, kind):
    policy = NeuralPolicy(new_learner(open_game("nmmo:small"), kind=kind).network)
    whole = policy.infer(turn.observation, turn.legal, turn.memory)
    for row in (0, len(turn.seats) - 1):
        own = {name: leaf[[row]] for name, leaf in turn.observation.items()}
        alone = policy.infer(own, turn.legal[[row]], turn.memory[[row]])
        assert alone.values.item() == pytest.approx(whole.values[row].item(), abs=1e-3)


@pytest.mark.parametrize(
    "network",
    [{}, {"memory": "gru"}, {"kind": "starter_kit"}, {"kind": "starter_kit", "memory": "lstm"}],
)
def test_a_learner_trains_on_its_share_against_even_shares_of_the_rest(network):
    league = LeagueRequest(
        name="mmo",
        game="nmmo:small",
        network=network,
        opponents={"learner_share": 1 / 3},
        training={"tasks": "learnability"},
    )
    game = open_game(league.game, TINY)
    learner = new_learner(game, **network)
    before = write_checkpoint(learner.network, league.game)
    frozen = {"player": {1: "forager", 2: read_checkpoint(before)[0]}}
    part = train_part(
        learner, PartPlan(game, game.spec.role(), league, Budget(matches=3), seed=0, frozen=frozen)
    )
    assert [each.seats for each in part.usage] == [6, 6]
    assert sum(totals.tries for totals in part.tasks.tasks.values()) == 6
    assert sum(map(len, learner.task_history.values())) == 6
    assert part.measurements[-1].values["lifespan"] == 12
    assert write_checkpoint(learner.network, league.game) != before
    assert write_checkpoint(frozen["player"][2], league.game) == before


def test_the_built_in_masks_rule_out_giving_and_dangerous_npcs_and_nothing_else(turn):
    network = new_learner(open_game("nmmo:small"), masks=["giving", "dangerous_npcs"]).network
    entities = turn.observation["Entity"].copy()
    entities[:, :4, ENTITY["npc_type"]] = range(4)
    allowed = network.masks(turn.observation | {"Entity": entities}, np.ones_like(turn.legal))
    actions = turn.role.actions
    heads = dict(
        zip(actions.labels, np.split(allowed[0], np.cumsum(actions.choices)), strict=False)
    )
    assert heads.pop("Attack.Target")[:4].tolist() == [True, True, False, False]
    assert np.flatnonzero(heads.pop("GiveGold.Price")).tolist() == [0]
    for label, head in heads.items():
        assert head[-1]
        assert head[:-1].any() == head.all() == (not label.startswith("Give")), label


def test_a_seat_is_kept_from_dangerous_npcs_only_while_it_has_another_target():
    game = open_game("nmmo:small", TINY | {"NPC_N": 24})
    network = new_learner(game, masks=["dangerous_npcs"]).network
    with open_runner(game, {1: network}, 4) as runner:
        ticks = runner.play([Fixture((1,) * 6, seed) for seed in range(4)])
        moves = [move for tick in ticks for move in tick.moves]
    actions = game.spec.role().actions
    column = actions.labels.index("Attack.Target")
    outcomes = set()
    for move in moves:
        offered = np.split(move.turn.legal, np.cumsum(actions.choices), axis=1)[column]
        for row, entities in enumerate(move.turn.observation["Entity"]):
            dangerous = set(np.flatnonzero(entities[:, ENTITY["npc_type"]] > PASSIVE))
            options = set(np.flatnonzero(offered[row]))
            if options & dangerous:
                attacks_one = int(move.choice.actions[row, column]) in dangerous
                assert attacks_one == (options <= dangerous)
                outcomes.add(attacks_one)
    assert outcomes == {True, False}


def test_the_deeper_network_learns_and_is_recognised_in_a_bare_state_dict():
    game = open_game("nmmo:small", TINY)
    options = {"tile_blocks": 2, "tile_channels": 4}
    learner = new_learner(game, layer_norm=True, options=options, memory="lstm")
    network = learner.network
    before = network.tile_blocks[0].first.weight.clone()
    settings = LeagueRequest(name="a", game="nmmo:small", ppo={"batch": 32, "minibatch": 32})
    train_part(learner, PartPlan(game, game.spec.role(), settings, Budget(steps=100), 0))
    assert not torch.equal(network.tile_blocks[0].first.weight, before)

    file = io.BytesIO()
    torch.save(network.state_dict(), file)
    found = convert(Upload(file.getvalue()), game.spec, game.spec.role(), game.plugin)
    manifest = read_checkpoint(found.checkpoint)[1]
    assert (manifest.format, manifest.architecture.options) == (2, options)
    assert manifest.architecture.layer_norm
    with pytest.raises(BadInput, match=r"network.options: unknown setting 'blocks'"):
        new_learner(game, options={"blocks": 1})
