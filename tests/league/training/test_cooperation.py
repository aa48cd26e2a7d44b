"""The defaults for games in which all seats share one reward."""

import math

import pyspiel
import pytest
import torch

from selfplay_league.core.progress import Budget
from selfplay_league.core.spec import Actions
from selfplay_league.games.game import open_game
from selfplay_league.games.openspiel.library import COOPERATIVE
from selfplay_league.networks.distribution import Distribution
from selfplay_league.training.part import PartPlan, train_part
from selfplay_league.wire.leagues import LeagueRequest
from tests.league.training.test_part import QUICK, train
from tests.support.networks import new_learner

SPEAKER_LISTENER = "pettingzoo:mpe2/simple_speaker_listener_v4"


def test_the_cooperative_defaults_go_to_the_games_that_openspiel_calls_so():
    identical = pyspiel.GameType.Utility.IDENTICAL
    kinds = [kind for kind in pyspiel.registered_games() if kind.utility == identical]
    assert {kind.short_name for kind in kinds if "python" not in kind.short_name} == {*COOPERATIVE}
    assert LeagueRequest(name="a", game="openspiel:hanabi").ppo.entropy_weight == 0.01


@pytest.mark.parametrize(
    ("name", "cooperate"),
    [
        (SPEAKER_LISTENER, True),
        ("pettingzoo:mpe2/simple_adversary_v3", False),
        ("openspiel:tiny_hanabi", False),  # one role, which is its own partner
    ],
)
def test_roles_cooperate_if_all_their_seats_are_paid_alike(name, cooperate):
    spec = open_game(name).spec
    assert spec.roles_cooperate == open_game(name, known=spec).spec.roles_cooperate == cooperate


@pytest.mark.parametrize(
    ("logits", "nats"),
    [([[50, 0, 9], [0, 50, 9]], math.log(2)), ([[50, 0, 0], [50, 0, 9]], 0), ([[0, 0, 0]] * 2, 0)],
)
def test_choices_inform_only_if_they_differ_with_the_row(logits, nats):
    legal = torch.tensor([[True, True, False]] * 2)
    outputs = torch.tensor(logits, dtype=torch.float32)
    distribution = Distribution(Actions(choices=(3,)), outputs, torch.zeros(0), legal)
    assert distribution.information().item() == pytest.approx(nats, abs=1e-6)


def information_in_a_speakers_words(signalling_weight):
    """After a little training beside a listener that moves at random."""
    game = open_game(SPEAKER_LISTENER)
    quick = {"batch": 100, "minibatch": 50, "horizon": 1, "learning_rate": 0.003}
    ppo = quick | {"signalling_weight": signalling_weight}
    settings = LeagueRequest(name="a", game=SPEAKER_LISTENER, ppo=ppo)
    learner = new_learner(game, role="speaker")
    role = game.spec.role("speaker")
    frozen = {"listener": {1: "random"}}
    train_part(learner, PartPlan(game, role, settings, Budget(steps=2500), 0, frozen))
    goals = {"observation": 0.15 + 0.5 * torch.eye(3)}
    words = learner.network(goals, torch.ones(3, 3, dtype=torch.bool), torch.zeros(3, 0))
    return words.distribution.information()


@pytest.mark.usefixtures("all_copies")
def test_a_speaker_finds_a_word_for_each_goal_although_nobody_listens_yet():
    """A new league's weight takes longer over it, as `benchmarks.examples` shows."""
    assert LeagueRequest(name="a", game=SPEAKER_LISTENER).ppo.signalling_weight == 0.3
    assert information_in_a_speakers_words(signalling_weight=3) > 0.6  # of at most log(3)
    assert information_in_a_speakers_words(signalling_weight=0) < 0.3


@pytest.mark.usefixtures("all_copies")
def test_the_bonus_changes_nothing_in_other_games(tic_tac_toe):
    saves = []
    for weight in (0, 5):
        learner = new_learner(tic_tac_toe)
        settings = QUICK | {"ppo": {"signalling_weight": weight}}
        train(tic_tac_toe, learner, Budget(steps=300), settings=settings)
        saves.append(learner.to_bytes())
    assert saves[0] == saves[1]
