"""Many matches at once, with one forward pass per policy per step."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.errors import BadInput, PolicyFault
from selfplay_league.games.arena import Arena, Step
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.noise import noise
from selfplay_league.policies.policy import Choice, Policy, RandomBot, Turn

_OPENING = -1  # the key of whoever plays the random first moves


class Move(NamedTuple):
    policy: int
    turn: Turn
    choice: Choice


class Played(NamedTuple):
    number: int  # counts the fixtures, in the order given
    fixture: Fixture
    scores: list[float]  # by seat
    returns: list[float]  # by seat: the sum of its rewards
    steps: int


@dataclass(frozen=True)
class Tick:
    """One step of the whole arena. `after` and `rewards` hold only until the next."""

    moves: list[Move]
    after: Step
    rewards: NDArray[np.float32]  # [copies, all seats]
    finished: list[Played]


def play(
    arena: Arena, policies: Mapping[int, Policy], fixtures: Iterable[Fixture]
) -> Iterator[Tick]:
    """Play the fixtures, starting each as soon as a copy is free, until all are over."""
    table = _Table(arena, policies)
    waiting = enumerate(fixtures)
    free = list(range(arena.copies))
    while True:
        table.seat(list(zip(free, waiting, strict=False)))
        if not table.running:
            return
        tick = table.step()
        free = np.flatnonzero(tick.after.over).tolist()
        yield tick


class _Table:
    """Who sits where in each copy of the arena. That changes only between matches."""

    _now: Step

    def __init__(self, arena: Arena, policies: Mapping[int, Policy]) -> None:
        self._arena = arena
        self._policies = {**policies, _OPENING: RandomBot()}
        self._places = {role.name: np.array(role.seats) for role in arena.spec.roles}
        grid = (arena.copies, arena.spec.seats)
        self._lineups = np.zeros(grid, np.int64)
        self._actions = np.zeros(grid, np.int64)
        self._rewards = np.zeros(grid, np.float32)
        self._returns = np.zeros(grid, np.float64)
        self._seeds = np.zeros(arena.copies, np.uint64)
        self._openings = np.zeros(arena.copies, np.int64)
        self._steps = np.zeros(arena.copies, np.int64)
        self.running: dict[int, tuple[int, Fixture]] = {}

    def seat(self, starting: list[tuple[int, tuple[int, Fixture]]]) -> None:
        if not starting:
            return
        self.running.update(starting)
        copies = [copy for copy, _ in starting]
        lineups, seeds, openings = zip(*(fixture for _, (_, fixture) in starting), strict=True)
        for lineup in set(lineups):
            if len(lineup) != self._lineups.shape[1] or not self._policies.keys() >= set(lineup):
                raise BadInput(
                    f"the lineup {lineup} must name a loaded policy "
                    f"for each of {self._lineups.shape[1]} seats"
                )
        rows = np.array(copies)
        self._lineups[rows], self._seeds[rows], self._openings[rows] = lineups, seeds, openings
        self._returns[rows] = self._steps[rows] = 0
        self._now = self._arena.reset(copies, seeds)

    def step(self) -> Tick:
        moves = [move for role in self._places for move in self._moves(role)]
        for _, turn, choice in moves:
            self._actions[turn.copies, turn.seats] = choice.actions
            self._steps += np.bincount(turn.copies, minlength=len(self._steps))
        self._now = after = self._arena.step(self._actions)
        for role, places in self._places.items():
            self._rewards[:, places] = after.roles[role].reward
        self._returns += self._rewards

        over = np.flatnonzero(after.over)
        columns = (over, after.scores[over], self._returns[over], self._steps[over])
        finished = [
            Played(*self.running.pop(copy), scores, returns, steps)
            for copy, scores, returns, steps in zip(*(c.tolist() for c in columns), strict=True)
        ]
        return Tick(moves, after, self._rewards, finished)

    def _moves(self, role: str) -> Iterator[Move]:
        shown = self._now.roles[role]
        copies, columns = np.nonzero(shown.acting)
        seats = self._places[role][columns]
        steps = self._steps[copies]
        keys = np.where(steps < self._openings[copies], _OPENING, self._lineups[copies, seats])
        chances = noise(self._seeds[copies], steps, seats)
        for key in np.unique(keys).tolist():
            rows = np.flatnonzero(keys == key)
            cells = copies[rows], columns[rows]
            observation = {leaf: array[cells] for leaf, array in shown.observation.items()}
            turn = Turn(cells[0], seats[rows], observation, shown.legal[cells], chances[rows])
            try:
                choice = self._policies[key].act(turn)
            except BadInput as error:
                raise PolicyFault(str(error), key) from None
            yield Move(key, turn, choice)
