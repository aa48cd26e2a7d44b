"""From a step of play to the learner's trajectories."""

import numpy as np

from selfplay_league.core.spec import RoleSpec
from selfplay_league.games.game import Game
from selfplay_league.matchmaking.opponents import LEARNER
from selfplay_league.networks.network import Network
from selfplay_league.play.loop import Tick
from selfplay_league.policies.neural import NeuralPolicy
from selfplay_league.training.shaping import Shaping
from selfplay_league.training.trajectories import Trajectories


class Recorder:
    """Keeps the learner's own decisions, and no other seat's."""

    def __init__(self, game: Game, role: RoleSpec, network: Network, shaping: str | None) -> None:
        self._game = game
        self._role = role
        self._policy = NeuralPolicy(network)
        self._places = np.array(role.seats)
        self._shaping = Shaping(game, role, shaping) if shaping else None

    def record(self, tick: Tick, trajectories: Trajectories) -> None:
        for move in tick.moves:
            if move.policy == LEARNER:
                trajectories.decide(move.turn, move.choice)
                if self._shaping:
                    self._shaping.decide(move.turn)

        shown = tick.after.roles[self._role.name]
        places = self._places
        rewards = np.zeros((len(shown.reward), self._game.spec.seats), np.float32)
        if self._shaping:
            rewards[:, places] = self._shaping.rewards(tick, trajectories)
        else:
            rewards[:, places] = shown.reward
        trajectories.reward(rewards)

        playing = trajectories.playing[:, places]
        copies, columns = np.nonzero(shown.terminated & playing)
        trajectories.end(copies, places[columns])
        copies, columns = np.nonzero(shown.truncated & playing)
        if len(copies):  # play that was cut short is worth what the critic expects of the rest
            last = {leaf: array[copies, columns] for leaf, array in shown.observation.items()}
            memory = tick.memory[copies, places[columns], : self._policy.memory_size]
            values = self._policy.infer(last, shown.legal[copies, columns], memory).values
            trajectories.end(copies, places[columns], values.cpu().numpy())
        trajectories.finish(tick.after.over, self._game.spec.late_rewards)
