"""Plain self-play's lead over a rival."""

import pytest

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.progress import Budget
from selfplay_league.games.game import open_game
from selfplay_league.training import yardsticks
from selfplay_league.training.learner import Learner
from selfplay_league.training.part import PartPlan, train_part
from selfplay_league.wire.leagues import LeagueRequest

TEAMS = {"teams": [["player_0", "player_2"], ["player_1", "player_3"]]}
ROLES = {"roles": {"pair": ["player_0", "player_2"], "third": ["player_1"]}}


def plain_self_play(game, options=None, play=None):
    settings = LeagueRequest(
        name="plain", game=game, preset="plain", play=play or {}, network={"hidden": [8]}
    )
    opened = open_game(game, options, settings.play)
    role, *others = opened.spec.roles
    frozen = {each.name: {7: "random"} for each in others}
    learner = Learner.fresh(Architecture.choose(opened.spec, role, settings.network), seed=0)
    return PartPlan(opened, role, settings, Budget(steps=1000), seed=0, frozen=frozen), learner


@pytest.mark.parametrize(("players", "play"), [(2, {}), (3, {}), (4, TEAMS), (3, ROLES)])
def test_no_seat_or_deal_gives_a_network_a_lead_over_itself(players, play):
    plan, learner = plain_self_play("openspiel:kuhn_poker", {"players": players}, play)
    assert yardsticks.lead(plan, learner.network, learner.network, 20) == pytest.approx(0)


def test_a_short_part_spares_some_matches_and_at_most_a_quarter_of_its_own():
    plan, learner = plain_self_play("openspiel:tic_tac_toe")
    part = train_part(learner, plan)
    assert 8 <= yardsticks.matches_to_spare(plan, part) <= part.progress.matches / 4
