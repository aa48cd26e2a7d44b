"""A match with a person in it, taken up anew for each of their moves."""

import random

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv

from selfplay_league.checkpoints.submission import Submission
from selfplay_league.core.errors import GameFault
from selfplay_league.core.exhibitions import PERSON
from selfplay_league.core.plugins import Plugin, load_plugin
from selfplay_league.core.settings import SubmissionSettings
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.exhibition import advance
from selfplay_league.play.seating import Confined, open_runner
from tests.support.networks import new_learner
from tests.support.servers import ROOT
from tests.support.submissions import acting

FIRST = (PERSON, 1)
SECOND = (1, PERSON)


def positions(game, member, lineup=FIRST, seed=0, choose=lambda moves: moves[0].id, **more):
    """Each that the person is shown, with the decisions that led to it."""
    decisions = []
    while True:
        position, decisions, awaited = advance(
            game, {1: member}, Fixture(lineup, seed), decisions, **more
        )
        yield position, decisions
        if awaited is None:
            return
        decisions = [*decisions, awaited.model_copy(update={"action": [choose(position.moves)]})]


def network(game, plays="sampling", **settings):
    made = new_learner(game, hidden=(8,), channels=(4,), **settings).network
    made.actor.weight.data.normal_(0, 1)  # so that its moves depend on what it sees and remembers
    made.plays = plays
    return made


def source(game, body, memory_size=0):
    submission = Submission("general", acting(body, memory_size), {})
    return Confined(submission, game.spec.role(), SubmissionSettings(source=True))


MEMBERS = {
    "sampling": network,
    "memory": lambda game: network(game, memory="gru", memory_width=8),
    "greedy": lambda game: network(game, "greedy"),
    "search": lambda game: network(game, "search-8"),
    "bot": lambda game: "mcts-10",
    "source": lambda game: source(
        game,
        """
        self.calls = getattr(self, "calls", 0) + 1
        legal = np.flatnonzero(turn.legal[0])
        return np.array([[legal[3 * self.calls % len(legal)]]])
        """,
    ),
}


@pytest.mark.parametrize("kind", MEMBERS)
def test_a_snapshot_makes_the_moves_that_it_would_in_a_rated_match(tic_tac_toe, kind):
    member = MEMBERS[kind](tic_tac_toe)
    with open_runner(tic_tac_toe, {1: member, 2: "random"}, 1) as runner:
        ticks = list(runner.play([Fixture((1, 2), 5)]))
    rated = [int(tick.moves[0].choice.actions[0, 0]) for tick in ticks]
    [match] = ticks[-1].finished

    own = iter(rated[1::2])
    *_, (last, decisions) = positions(tic_tac_toe, member, SECOND, 5, lambda _: next(own))
    assert [each.action for each in decisions] == [[move] for move in rated]
    assert (last.scores, last.moves) == (match.scores, [])
    assert [each.seat for each in last.history] == [step % 2 for step in range(len(rated))]


def test_a_hint_and_an_opinion_are_the_networks_own_numbers():
    game = open_game("openspiel:connect_four")
    member = network(game, memory="gru", memory_width=8)
    with open_runner(game, {1: member}, 1) as runner:
        choices = [tick.moves[0].choice for tick in runner.play([Fixture((1, 1), 3)])]
    own = iter(int(choice.actions[0, 0]) for choice in choices[::2])
    shown = [position for position, _ in positions(game, member, FIRST, 3, lambda _: next(own))]

    told = [each for position in shown for each in (*position.opinions, position.hint) if each]
    for opinion, choice in zip(told, choices, strict=True):
        odds = {move.id: move.probability for move in opinion.moves}
        assert odds[choice.actions[0, 0]] == pytest.approx(np.exp(choice.log_probs[0]), abs=1e-5)
        assert opinion.value == pytest.approx(choice.values[0], abs=1e-5)
        assert list(odds.values()) == sorted(odds.values(), reverse=True)


def test_a_search_tells_of_the_win_that_it_sees(tic_tac_toe):
    decisions = []
    for move in (0, 3, 1, 4):  # the person is then one move from three in a row
        fixture = Fixture(SECOND if len(decisions) % 2 else FIRST, 0)
        awaited = advance(tic_tac_toe, {1: "random"}, fixture, decisions).awaited
        decisions.append(awaited.model_copy(update={"action": [move]}))
    member = network(tic_tac_toe, "search-32")
    hint = advance(tic_tac_toe, {1: member}, Fixture(FIRST, 0), decisions).position.hint
    assert (hint.moves[0].name, hint.value) == ("c1", 1)


@pytest.mark.parametrize(
    "name", ["openspiel:connect_four", "openspiel:tic_tac_toe", "pgx:connect_four"]
)
@pytest.mark.parametrize("lineup", [FIRST, SECOND])
def test_a_move_fills_the_cell_that_it_names(name, lineup):
    rng = random.Random(1)
    chosen = []

    def choose(moves):
        chosen.append(rng.choice(moves))
        return chosen[-1].id

    boards = [
        each.view.board for each, _ in positions(open_game(name), "random", lineup, 0, choose)
    ]
    for move, before, after in zip(chosen, boards, boards[1:], strict=False):
        row, column = move.cell
        assert (
            before.rows[row][column] + after.rows[row][column] == "." + "xo"[lineup.index(PERSON)]
        )
    assert len(chosen) > 1


def test_a_move_made_at_the_same_time_is_unseen_until_the_persons_is_made():
    game = open_game("openspiel:goofspiel", {"num_cards": 4})
    shown = [position for position, _ in positions(game, "random", SECOND)]
    assert [len(each.history) for each in shown] == [0, 2, 4, 6]
    assert [len(each.opinions) for each in shown] == [0, 1, 1, 1]


def test_dark_chess_tells_neither_of_a_hidden_king_nor_of_a_check():
    fen = "4k3/8/8/8/8/8/8/R3K3 w - - 0 1"
    position, _ = next(positions(open_game("openspiel:dark_chess", {"fen": fen}), "random", SECOND))
    assert "Ra8" in [move.name for move in position.moves]
    assert "k" not in position.view.text.partition(" ")[0]


def shown_after(game, seat, *moves):
    """What a seat is shown once both have made these moves, of which each is `(seat, id)`."""
    decisions = []
    for mover, move in moves:
        fixture = Fixture((FIRST, SECOND)[mover], 0)
        awaited = advance(game, {1: "random"}, fixture, decisions).awaited
        decisions.append(awaited.model_copy(update={"action": [move]}))
    return advance(game, {1: "random"}, Fixture((FIRST, SECOND)[seat], 0), decisions).position


def test_dark_hex_does_not_tell_that_the_rival_has_found_a_stone():
    game = open_game("openspiel:dark_hex")
    unfound = shown_after(game, 0, (0, 4), (1, 0))
    assert shown_after(game, 0, (0, 4), (1, 4), (1, 0)).view == unfound.view
    assert ".x." in unfound.view.text


def test_repeated_poker_does_not_show_a_folded_card():
    raised_and_folded = shown_after(open_game("openspiel:repeated_leduc_poker"), 0, (0, 2), (1, 0))
    assert "Raise, Fold" in raised_and_folded.view.text
    assert "Cards" not in raised_and_folded.view.text


def test_a_game_of_one_move_each_names_the_rivals_once_it_is_over():
    first, last = (
        each for each, _ in positions(open_game("openspiel:matrix_rps"), "random", SECOND)
    )
    assert first.history == []
    assert {move.seat: move.name for move in last.history}[0] in ("Rock", "Paper", "Scissors")


def test_what_a_plugins_game_draws_is_shown_only_if_the_league_says_it_hides_nothing():
    game = open_game("plugin:Pig", plugin=load_plugin(str(ROOT / "examples/pig.py")))
    guarded, _ = next(positions(game, "random", SECOND))
    assert (guarded.history, guarded.view.text.split(":")[0]) == ([], "observation/points")
    whole, _ = next(positions(game, "random", SECOND, hides_nothing=True))
    assert (whole.history[0].name, whole.view.text[:6]) == ("roll", "first ")
    assert [move.name for move in whole.moves] == ["roll"]


def test_source_that_gives_up_ends_the_match(tic_tac_toe):
    member = source(tic_tac_toe, "raise ValueError('no idea')")
    *_, (last, _) = positions(tic_tac_toe, member)
    assert (last.forfeited.seat, last.scores, last.moves) == (1, None, [])
    assert "no idea" in last.forfeited.reason


class Unseeded(ParallelEnv):
    possible_agents = ("player_0", "player_1")

    def observation_space(self, agent):
        return spaces.Box(0, 1, (8,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, np.random.default_rng().random(8)), {}

    def step(self, actions):
        seen, _ = self.reset()
        self.agents = []
        return seen, dict.fromkeys(seen, 0), dict.fromkeys(seen, True), {}, {}


def test_a_game_that_ignores_its_seed_is_not_played_on_from_another_position():
    plugin = Plugin()
    plugin.game(Unseeded)
    with pytest.raises(GameFault, match="came out otherwise when it was taken up again"):
        list(positions(open_game("plugin:Unseeded", plugin=plugin), "random"))
