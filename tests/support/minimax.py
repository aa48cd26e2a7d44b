"""Exact values of small OpenSpiel games, and positions to try a search on."""

import numpy as np

from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import open_game

# Games small enough to solve.
NOUGHTS = ("tic_tac_toe", {})
BOXES = ("dots_and_boxes", {"num_rows": 1, "num_cols": 3})  # whoever closes a box moves again
MARGINS = ("dots_and_boxes", {"num_rows": 1, "num_cols": 3, "utility_margin": True})
CLOBBER = ("clobber", {"rows": 3, "columns": 4})  # a few legal actions, with scattered ids
PIG = ("pig", {"winscore": 5, "diceoutcomes": 4, "horizon": 5})
THREE_PIGS = ("pig", {"winscore": 4, "diceoutcomes": 3, "horizon": 5, "players": 3})
CATCH = ("catch", {"rows": 5, "columns": 5})  # one seat


def opened(small):
    name, options = small
    return open_game(f"openspiel:{name}", options)


class Minimax:
    """Each seat takes what is best for itself, and chance is averaged over."""

    def __init__(self):
        self._known = {}

    def values(self, state):
        key = (str(state), state.current_player(), len(state.history()))
        if state.get_game().get_type().short_name == "pig":  # its text leaves out the turn's number
            key = tuple(state.history())
        if key not in self._known:
            self._known[key] = self._worked_out(state)
        return self._known[key]

    def action_values(self, state):
        """For the seat to move."""
        mover = state.current_player()
        return {each: self.values(state.child(each))[mover] for each in state.legal_actions()}

    def is_best(self, state, action):
        values = self.action_values(state)
        return values[action] >= max(values.values()) - 1e-9

    def _worked_out(self, state):
        if state.is_terminal():
            return np.array(state.returns())
        if state.is_chance_node():
            outcomes = state.chance_outcomes()
            return sum(chance * self.values(state.child(each)) for each, chance in outcomes)
        children = [self.values(state.child(action)) for action in state.legal_actions()]
        return max(children, key=lambda values: values[state.current_player()])


def scattered(game, copies, least_moves=0, most_moves=6):
    """An arena, and those of its copies that are still running after some random moves."""
    role = game.spec.role()
    arena = game.arena(copies, Wants(leaves=role.encoding))
    rng = np.random.default_rng(0)
    stop_at = rng.integers(least_moves, most_moves + 1, copies)
    now = arena.reset(range(copies), range(copies))
    for moves in range(most_moves + 1):
        arena.stop(np.flatnonzero(stop_at == moves))
        legal = now.roles[role.name].legal
        actions = (rng.random(legal.shape) * legal).argmax(axis=2)
        now = arena.step({role.name: actions[:, :, None].astype(np.float32)})
    return arena, np.flatnonzero([not state.is_terminal() for state in arena.states])
