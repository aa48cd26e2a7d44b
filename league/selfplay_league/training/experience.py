"""From a step of play to the learner's trajectories."""

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.faults import blamed
from selfplay_league.core.plugins import SeatStep
from selfplay_league.core.spec import RoleSpec
from selfplay_league.games.game import Game
from selfplay_league.matchmaking.opponents import LEARNER
from selfplay_league.networks.network import Network
from selfplay_league.play.loop import Tick
from selfplay_league.play.referee import finite
from selfplay_league.policies.neural import NeuralPolicy
from selfplay_league.training.trajectories import Trajectories


class Recorder:
    """Keeps the learner's own decisions, and no other seat's."""

    def __init__(self, game: Game, role: RoleSpec, network: Network, shaping: str | None) -> None:
        self._game = game
        self._role = role
        self._policy = NeuralPolicy(network)
        self._places = np.array(role.seats)
        self._shape = game.plugin.find("reward", shaping) if shaping else None

    def record(self, tick: Tick, trajectories: Trajectories) -> None:
        for move in tick.moves:
            if move.policy == LEARNER:
                trajectories.decide(move.turn, move.choice)

        shown = tick.after.roles[self._role.name]
        places = self._places
        rewards = np.zeros((len(shown.reward), self._game.spec.seats), np.float32)
        rewards[:, places] = self._shaped(tick, trajectories) if self._shape else shown.reward
        trajectories.reward(rewards)

        playing = trajectories.playing[:, places]
        copies, columns = np.nonzero(shown.terminated & playing)
        trajectories.end(copies, places[columns])
        cells = np.nonzero(shown.truncated & playing)
        copies, columns = cells
        if len(copies):
            last = {leaf: array[cells] for leaf, array in shown.observation.items()}
            memory = tick.memory[copies, places[columns], : self._policy.memory_size]
            values = self._policy.infer(last, shown.legal[cells], memory).values
            trajectories.end(copies, places[columns], values.cpu().numpy())
        trajectories.finish(tick.after.over, self._game.spec.late_rewards)

    def _shaped(self, tick: Tick, trajectories: Trajectories) -> NDArray[np.float32]:
        game = self._game
        shape = self._shape
        shown = tick.after.roles[self._role.name]
        assert shape is not None
        rewards = np.zeros_like(shown.reward)
        name = ""
        playing = np.zeros_like(shown.acting)
        playing[tick.stepped] = trajectories.playing[tick.stepped, self._places]
        paid = trajectories.deciding[:, self._places] & (shown.reward != 0)
        with blamed(
            lambda: f"the reward {shape.__name__!r}, for seat {name!r}", game.play.step_seconds
        ):
            for copy, column in np.argwhere(playing | paid).tolist():
                seat = self._role.seats[column]
                cell = (copy, column)
                name = game.spec.seat_names[seat]
                leaves = {leaf: array[cell].copy() for leaf, array in shown.observation.items()}
                step = SeatStep(
                    seat=name,
                    reward=float(shown.reward[cell]),
                    observation=game.adapter.observation(seat, leaves, shown.legal[cell]),
                    info=tick.after.infos.get((copy, seat), {}),
                    ended=bool(
                        shown.terminated[cell] or shown.truncated[cell] or not playing[cell]
                    ),
                )
                rewards[cell] = finite(shape(step), "what it returns")
        return rewards
