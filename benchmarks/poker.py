"""Exact figures for poker policies, by OpenSpiel's own best response."""

import numpy as np
import pyspiel
from open_spiel.python.algorithms import exploitability as exact
from open_spiel.python.policy import TabularPolicy

from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.core.spec import SEAT
from selfplay_league.policies.neural import NeuralPolicy


class Poker:
    def __init__(self, name):
        self.game = pyspiel.load_game(name)
        self.table = TabularPolicy(self.game)
        # For each information state, the player's own earlier states and actions.
        self._paths = []
        for state in self.table.states:
            walk, path = self.game.new_initial_state(), []
            for action in state.history():
                if walk.current_player() == state.current_player():
                    path.append((self.table.state_index(walk), action))
                walk.apply_action(action)
            self._paths.append(path)

    def probabilities(self, checkpoint):
        network, states = read_checkpoint(checkpoint)[0], self.table.states
        [leaf] = network.architecture.inputs.keys() - {SEAT}
        shown = np.array([state.information_state_tensor() for state in states], np.float32)
        observation = {leaf: shown, SEAT: np.array([state.current_player() for state in states])}
        legal, memory = self.table.legal_actions_mask != 0, np.zeros((len(states), 0), np.float32)
        judged = NeuralPolicy(network).infer(observation, legal, memory)
        return judged.distribution.log_probs.exp().double().numpy() * legal

    def exploitability(self, checkpoints, weights):
        """Of drawing one checkpoint by weight for each match. The mean over the two seats."""
        total = 1e-30 * self.table.legal_actions_mask
        for checkpoint, weight in zip(checkpoints, weights, strict=True):
            own = self.probabilities(checkpoint)
            reach = [np.prod([own[step] for step in path]) for path in self._paths]
            total = total + weight * np.array(reach)[:, None] * own
        self.table.action_probability_array = total / total.sum(axis=1, keepdims=True)
        return exact.exploitability(self.game, self.table)
