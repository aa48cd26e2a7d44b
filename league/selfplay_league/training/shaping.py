"""Calling a plugin's reward for each of the learner's seats."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.faults import blamed
from selfplay_league.core.plugins import SeatStep
from selfplay_league.core.spec import RoleSpec
from selfplay_league.core.turns import Turn
from selfplay_league.games.game import Game
from selfplay_league.play.loop import Tick
from selfplay_league.play.plugin_numbers import finite
from selfplay_league.training.trajectories import Trajectories

# A plugin's own variables last as long as its process, so no number may come twice in that.
_match_numbers = itertools.count()


@dataclass
class _SeatSoFar:
    observation: Any
    memory: dict[Any, Any] = field(default_factory=dict)


@dataclass
class _MatchSoFar:
    number: int = field(default_factory=lambda: next(_match_numbers))
    seats: dict[int, _SeatSoFar] = field(default_factory=dict)


class Shaping:
    def __init__(self, game: Game, role: RoleSpec, name: str) -> None:
        self._game = game
        self._role = role
        self._places = np.array(role.seats)
        self._shape = game.plugin.find("reward", name)
        self._matches: dict[int, _MatchSoFar] = {}  # by copy

    def decide(self, turn: Turn) -> None:
        """A seat's first decision is made on what its first step calls `previous`."""
        seated = zip(turn.copies.tolist(), turn.seats.tolist(), strict=True)
        for row, (copy, seat) in enumerate(seated):
            if copy not in self._matches:
                self._matches[copy] = _MatchSoFar()
            seats = self._matches[copy].seats
            if seat not in seats:
                seats[seat] = _SeatSoFar(self._shown(seat, turn.observation, turn.legal, row))

    def rewards(self, tick: Tick, trajectories: Trajectories) -> NDArray[np.float32]:
        """`[copies, the role's seats]`"""
        game = self._game
        shown = tick.after.roles[self._role.name]
        rewards = np.zeros_like(shown.reward)
        name = ""
        playing = np.zeros_like(shown.acting)
        playing[tick.stepped] = trajectories.playing[tick.stepped, self._places]
        paid = trajectories.deciding[:, self._places] & (shown.reward != 0)
        with blamed(
            lambda: f"the reward {self._shape.__name__!r}, for seat {name!r}",
            game.play.step_seconds,
        ):
            for copy, column in np.argwhere(playing | paid).tolist():
                seat = self._role.seats[column]
                cell = (copy, column)
                name = game.spec.seat_names[seat]
                match = self._matches[copy]
                so_far = match.seats[seat]
                ended = shown.terminated[cell] or shown.truncated[cell] or not playing[cell]
                step = SeatStep(
                    seat=name,
                    reward=float(shown.reward[cell]),
                    observation=self._shown(seat, shown.observation, shown.legal, cell),
                    info=tick.after.infos.get((copy, seat), {}),
                    ended=bool(ended),
                    previous=so_far.observation,
                    match=match.number,
                    memory=so_far.memory,
                )
                rewards[cell] = finite(self._shape(step), "what it returns")
                so_far.observation = step.observation
        for copy in np.flatnonzero(tick.after.over).tolist():
            self._matches.pop(copy, None)
        return rewards

    def _shown(
        self,
        seat: int,
        observation: Mapping[str, NDArray[Any]],
        legal: NDArray[np.bool_],
        index: int | tuple[int, int],
    ) -> Any:
        """The game's own observation, made of copies, since the arena writes over its arrays."""
        leaves = {leaf: array[index].copy() for leaf, array in observation.items()}
        return self._game.adapter.observation(seat, leaves, legal[index].copy())
