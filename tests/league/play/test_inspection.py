"""What `selfplay check` notices in a game."""

import itertools
import random

import gymnasium
import pytest
from gymnasium.spaces import Discrete

from selfplay_league.core.errors import GameFault
from selfplay_league.play import random_play, referee
from tests.support.commands import in_process
from tests.support.games import open_made, open_ours
from tests.support.inspection import report_on
from tests.support.servers import ROOT


class Remembering(gymnasium.Env):
    """One step, which the matches before it may change."""

    observation_space = Discrete(2)
    action_space = Discrete(2)

    def __init__(self):
        self.matches = 0

    def reset(self, seed=None, options=None):
        self.matches += 1
        return 0, {}

    def step(self, action):
        return 0, 1, True, False, {}


class HarderLater(Remembering):
    def step(self, action):
        return 0, self.matches < 20, True, False, {}


class ScoredByInfo(Remembering):
    def step(self, action):
        return 0, 1, True, False, {"points": self.matches}


class Masking(Remembering):
    def action_masks(self):
        return [True, self.matches == 1]


def verdict(make, **play):
    return report_on(open_made(make, **play), matches=5, finds_slow_changes=True)[-1]


@pytest.mark.parametrize(
    ("make", "play"), [(HarderLater, {}), (ScoredByInfo, {"score": "info:points"}), (Masking, {})]
)
def test_state_that_changes_a_match_is_found_and_named(make, play):
    assert verdict(make, **play) == (
        "determinism: only in a fresh copy; it keeps state between matches (in `matches`), "
        "so set play.keeps_state = true"
    )


def test_state_that_has_changed_no_match_yet_is_named_until_the_league_allows_for_it():
    assert "not certain; it keeps state between matches (in `matches`)" in verdict(Remembering)
    assert verdict(Remembering, keeps_state=True).startswith("determinism: yes")


def test_state_is_found_inside_the_games_own_objects():
    class Opponent:
        met = 0

    class Adapting(Remembering):
        def __init__(self):
            super().__init__()
            self.opponent = Opponent()

        def reset(self, **options):
            self.opponent.met += 1
            self.matches = 0
            return super().reset(**options)

    assert "not certain; it keeps state between matches (in `opponent`)" in verdict(Adapting)


def test_a_generator_that_only_the_constructor_seeds_is_not_mended_by_fresh_copies():
    class Deaf(Remembering):
        observation_space = Discrete(1000)

        def __init__(self):
            self.rng = random.Random(42)

        def reset(self, seed=None, options=None):
            return self.rng.randrange(1000), {}

    assert "seed it in `reset` instead" in verdict(Deaf, keeps_state=True)


def test_state_that_all_copies_share_is_found_though_it_comes_round():
    prizes = itertools.cycle(range(5))

    class Rotating(Remembering):
        def step(self, action):
            return 0, next(prizes), True, False, {}

    assert verdict(Rotating).startswith("determinism: no;")


def test_a_match_that_does_not_end_is_warned_of_once_before_it_fails(monkeypatch):
    monkeypatch.setattr(random_play, "_LONG_STEPS", 20)
    monkeypatch.setattr(referee, "NEVER_ENDS", 50)
    said = in_process(
        "check", "plugin:Counter", "--plugin", ROOT / "tests/support/games.py", status=1
    )
    warning, error = said.splitlines()
    assert warning.startswith("warning: a match has not ended after 20 steps")
    assert "play.max_steps" in warning
    assert "has not ended in 50 steps" in error


def test_a_slow_match_is_warned_of_whatever_its_steps(monkeypatch):
    monkeypatch.setattr(random_play, "_LONG_SECONDS", 0)
    monkeypatch.setattr(referee, "NEVER_ENDS", 5)
    warnings = []
    with pytest.raises(GameFault):
        report_on(open_ours("Counter"), matches=2, copies=1, warn=warnings.append)
    assert len(warnings) == 1
    report_on(open_ours("Counter", max_steps=9), matches=2, copies=1, warn=warnings.append)
    assert len(warnings) == 1
