"""The search beside exact minimax, on the mistakes that searches are known for."""

import numpy as np
import pytest

from selfplay_league.policies.search.gumbel import SearchBudget, search
from selfplay_league.policies.search.leaves import LeafEstimates
from tests.support import minimax
from tests.support.minimax import BOXES, CATCH, CLOBBER, MARGINS, NOUGHTS, PIG, THREE_PIGS


class Watched:
    """A lookahead that mirrors its states, checks each move, and stands in for a network."""

    def __init__(self, arena, exact=None):
        """With `exact`, values are true ones. Otherwise they are all 0."""
        self._arena = arena
        self._inner = arena.lookahead(arena.spec.role().encoding)
        self._exact = exact
        self.payoffs = self._inner.payoffs
        self.states = []
        self.depths = []

    def start(self, copies):
        self.states = self._newest = [self._arena.states[copy] for copy in copies]
        self.depths = [0] * len(copies)
        return self._inner.start(copies)

    def extend(self, parents, moves):
        self._newest = []
        for parent, move in zip(parents, moves, strict=True):
            state = self.states[parent]
            action = state.chance_outcomes()[move][0] if state.is_chance_node() else move
            assert action in state.legal_actions()
            self._newest.append(state.child(action))
            self.depths.append(self.depths[parent] + 1)
        self.states = self.states + self._newest
        return self._inner.extend(parents, moves)

    def evaluate(self, observation, legal, seats):
        asked = [each for each in self._newest if not (each.is_chance_node() or each.is_terminal())]
        assert seats.tolist() == [state.current_player() for state in asked]
        values = np.zeros(len(asked))
        if self._exact:
            values[:] = [self._exact.values(state)[state.current_player()] for state in asked]
        # Illegal actions get the highest prior, so only the search's own mask keeps them out.
        return LeafEstimates(np.where(legal, -np.log(legal.sum(axis=1))[:, None], 0), values)


def searched(arena, copies, simulations, exact=None, noise=0.0, seed=0, considered=16):
    watched = Watched(arena, exact)
    [actions] = arena.spec.role().actions.choices
    chance = np.random.default_rng(seed).random(len(copies))
    budget = SearchBudget(simulations, considered, noise)
    return search(watched, watched.evaluate, budget, copies, chance, actions), watched


@pytest.mark.parametrize(
    ("small", "least_moves"),
    [(NOUGHTS, 4), (BOXES, 5), (MARGINS, 6), (CLOBBER, 4), (PIG, 3), (THREE_PIGS, 3), (CATCH, 0)],
)
def test_a_long_search_finds_the_exact_values_and_a_best_move(small, least_moves):
    arena, copies = minimax.scattered(minimax.opened(small), 24, least_moves, least_moves + 1)
    exact = minimax.Minimax()
    found, watched = searched(arena, copies, 600)
    # An unproved value is a mean over all visits, the first and worst ones too.
    tolerance = (watched.payoffs.highest - watched.payoffs.lowest) / 20
    assert len(copies) >= 8
    for row, copy in enumerate(copies):
        state = arena.states[copy]
        mover = state.current_player()
        assert exact.is_best(state, found.actions[row]), state
        if len(state.legal_actions()) > 1:  # a forced move is not searched
            value = found.values[row, mover]
            assert value == pytest.approx(exact.values(state)[mover], abs=tolerance), state


@pytest.mark.parametrize("small", [NOUGHTS, BOXES, CLOBBER])
def test_a_short_search_reads_true_values_from_the_right_side(small):
    """One simulation for each action proves next to nothing, so the leaves' values decide."""
    arena, copies = minimax.scattered(minimax.opened(small), 60, 2, 5)
    exact = minimax.Minimax()
    moved_twice = 0
    for copy in copies:
        state = arena.states[copy]
        actions = state.legal_actions()
        found, _ = searched(arena, np.array([copy]), len(actions), exact)
        assert exact.is_best(state, found.actions[0]), state
        assert exact.is_best(state, found.policy[0].argmax()), state
        assert found.values[0] == pytest.approx(exact.values(state), abs=0.3), state
        movers = [state.child(action).current_player() for action in actions]
        moved_twice += state.current_player() in movers
    assert bool(moved_twice) == (small == BOXES)


@pytest.mark.parametrize("small", [NOUGHTS, BOXES, CLOBBER])
def test_true_values_still_decide_once_they_are_backed_up_through_several_moves(small):
    arena, copies = minimax.scattered(minimax.opened(small), 60, 1, 3)
    exact = minimax.Minimax()
    found, watched = searched(arena, copies, 64, exact)
    assert max(watched.depths) >= 4
    right = [exact.is_best(arena.states[c], a) for c, a in zip(copies, found.actions, strict=True)]
    assert np.mean(right) >= 0.95


def test_chance_is_drawn_by_its_odds_and_no_network_is_asked_about_it():
    """One simulation of a roll sees one face, and the mean over many seeds is the exact value."""
    game = minimax.opened(PIG)
    arena, copies = minimax.scattered(game, 2000, 0, 0)
    exact = minimax.Minimax()
    found, watched = searched(arena, copies, 2, exact)
    faces = [state.history()[1] for state in watched.states if len(state.history()) == 2]
    assert np.bincount(faces) / len(copies) == pytest.approx([0.25] * 4, abs=0.03)
    assert all(state.history() == [] for state in arena.states)
    assert np.mean(found.actions == 0) > 0.7  # rolling is best, and a one makes it look as bad


def test_the_improved_policy_is_over_legal_actions_by_their_ids():
    arena, copies = minimax.scattered(minimax.opened(CLOBBER), 30, 1, 3)
    found, _ = searched(arena, copies, 8, considered=4)
    for row, copy in enumerate(copies):
        legal = arena.states[copy].legal_actions()
        assert found.actions[row] in legal
        assert found.policy[row, legal].sum() == pytest.approx(1)
        assert found.policy[row].sum() == pytest.approx(1)


def test_each_root_has_gumbel_noise_of_its_own():
    arena, copies = minimax.scattered(minimax.opened(NOUGHTS), 1800, 0, 0)
    first, _ = searched(arena, copies, 4, noise=1)
    second, _ = searched(arena, copies, 4, noise=1, seed=1)
    # With a flat prior and flat values, the move is a fair draw from the prior.
    assert np.bincount(first.actions) / 1800 == pytest.approx([1 / 9] * 9, abs=0.03)
    assert np.mean(first.actions == second.actions) < 0.2


@pytest.mark.parametrize("simulations", [1, 2, 3, 7, 16, 50, 100])
def test_no_root_gets_more_simulations_than_its_budget(connect_four, simulations):
    arena, copies = minimax.scattered(connect_four, 1, 0, 0)
    _, watched = searched(arena, copies, simulations)
    assert simulations - 1 <= len(watched.states) - 1 <= simulations
