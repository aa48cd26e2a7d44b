import numpy as np
import pytest

from selfplay_league.checkpoints.checkpoint import read_checkpoint, write_checkpoint
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.progress import Budget
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.seating import open_runner
from selfplay_league.policies.frozen import frozen_groups
from selfplay_league.training.checking import check_settings
from tests.league.training.test_part import train
from tests.support.networks import new_learner
from tests.support.theirs import converted, noted, saved


def no_centre(leaves, legal):
    legal[0][:, 4] = False


def game_with(mask):
    plugin = Plugin()
    plugin.mask(mask)
    return open_game("openspiel:tic_tac_toe", plugin=plugin)


def moves(game, network, matches=200):
    with open_runner(game, {1: network}, matches) as runner:
        ticks = runner.play([Fixture((1, 1), seed) for seed in range(matches)])
        return [move for tick in ticks for move in tick.moves]


@pytest.mark.parametrize("plays", ["sampling", "greedy"])
def test_a_snapshot_keeps_its_mask_and_breaks_it_only_where_it_has_no_other_move(plays):
    game = game_with(no_centre)
    network = new_learner(game, masks=["no_centre"]).network
    network.actor.bias.data[4] = 10
    network.plays = plays
    data = write_checkpoint(network, game.spec.name)
    snapshot, manifest = read_checkpoint(data, game.plugin)
    assert manifest.format == 2
    assert frozen_groups({1: snapshot}) == []
    options_beside_centre = [
        move.turn.legal[move.choice.actions[:, 0] == 4].sum(axis=1) - 1
        for move in moves(game, snapshot)
    ]
    assert not np.concatenate(options_beside_centre).any()
    assert plays == "greedy" or len(np.concatenate(options_beside_centre))
    with pytest.raises(BadInput, match="unknown plugin mask 'no_centre'"):
        read_checkpoint(data)


def test_an_update_sees_the_options_that_the_learner_chose_among():
    game = game_with(no_centre)
    learner = new_learner(game, masks=["no_centre"])
    settings = {"ppo": {"learning_rate": 1e-9, "batch": 256}}
    part = train(game, learner, Budget(steps=1000), settings=settings)
    assert part.measurements[0].values["kl"] == pytest.approx(0, abs=1e-6)


def returns(leaves, legal):
    return legal[0]


def replaces(leaves, legal):
    legal[0] = ~legal[0]


def scribbles(leaves, legal):
    for leaf in leaves.values():
        leaf[:] = 0


@pytest.mark.parametrize(
    ("mask", "cause"), [(returns, "in place"), (replaces, "in place"), (scribbles, "read-only")]
)
def test_a_mask_that_would_do_nothing_or_do_harm_is_named(mask, cause):
    game = game_with(mask)
    with pytest.raises(BadInput, match=f"the mask '{mask.__name__}'.*{cause}"):
        moves(game, new_learner(game, masks=[mask.__name__]).network, 1)


def test_a_network_with_masks_does_not_search():
    game = game_with(no_centre)
    network = new_learner(game, masks=["no_centre"]).network
    network.plays = "search-4"
    with pytest.raises(BadInput, match="takes no network with masks"):
        moves(game, network, 1)


def test_a_bare_state_dict_is_told_of_masks_only_in_a_league_that_has_some(tic_tac_toe):
    state_dict = saved(dict(new_learner(tic_tac_toe).network.state_dict()))
    assert noted(converted(state_dict, game_with(no_centre)), "names no masks")
    assert not noted(converted(state_dict, tic_tac_toe), "masks")


def giving(leaves, legal):
    legal[0][:, 0] = False


def test_a_league_takes_only_the_masks_of_its_plugin_and_of_its_own_library(tic_tac_toe):
    def check(game, mask):
        check_settings(game, LeagueSettings(network={"masks": [mask]}))

    with pytest.raises(BadInput, match="unknown plugin mask 'no_centre'"):
        check(tic_tac_toe, "no_centre")
    with pytest.raises(BadInput, match="the mask 'giving' is only for Neural MMO"):
        check(tic_tac_toe, "giving")
    check(game_with(giving), "giving")


def test_a_misspelt_mask_is_offered_the_built_in_ones_and_the_plugins():
    plugin = Plugin()
    plugin.mask(no_centre)
    game = open_game("nmmo:small", plugin=plugin)
    for mask, offer in (
        ("givng", r"did you mean 'giving'\?"),
        ("no_center", r"did you mean 'no_centre'\?"),
        ("market", "choose from dangerous_npcs, giving, no_centre"),
    ):
        with pytest.raises(BadInput, match=f"unknown mask '{mask}'; {offer}$"):
            check_settings(game, LeagueSettings(network={"masks": [mask]}))
