"""Many matches at once, with one forward pass per policy per step."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput, GameFault, PolicyFault
from selfplay_league.core.spec import RoleSpec
from selfplay_league.core.task_results import Try
from selfplay_league.core.turns import ActionRules, Choice, Policy, Turn, idle_actions
from selfplay_league.games.arena import Arena, Step
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.forfeits import Forfeit
from selfplay_league.play.noise import noise
from selfplay_league.play.referee import Referee
from selfplay_league.policies.random_bot import RandomBot

_OPENING = -1  # the key of whoever plays the random first moves
_FORFEITED = -2  # and of whoever sits out a forfeited seat's match


@dataclass
class _IdleBot:
    rules: ActionRules
    memory_size = 0

    def act(self, turn: Turn) -> Choice:
        return Choice(idle_actions(turn.role.actions, self.rules, turn.legal))


class Move(NamedTuple):
    policy: int
    turn: Turn
    choice: Choice


class PlayedMatch(NamedTuple):
    number: int  # counts the fixtures, in the order given
    fixture: Fixture
    scores: list[float]  # by seat: what is rated
    returns: list[float]  # by seat: the sum of the game's own rewards
    steps: int
    metrics: list[dict[str, float]]  # by seat, if the league has any
    tries: Sequence[Try] = ()  # by seat, in a game with tasks
    forfeits: Sequence[Forfeit] = ()


@dataclass(frozen=True)
class Tick:
    """One step of the whole arena. `after` and `memory` hold only until the next."""

    moves: list[Move]
    after: Step
    memory: NDArray[np.float32]  # [copies, all seats, the largest memory size]
    finished: list[PlayedMatch]


class MatchRunner:
    """Who sits where in each copy of an arena. That changes only between matches."""

    now: Step

    def __init__(self, arena: Arena, policies: Mapping[int, Policy], referee: Referee) -> None:
        """One policy may stand under several keys. It then gets all their rows in one turn."""
        self.arena = arena
        self._referee = referee
        self._policies = {
            **policies,
            _OPENING: RandomBot(),
            _FORFEITED: _IdleBot(referee.action_rules),
        }
        keys = sorted(self._policies)
        self._keys = np.array(keys)
        # A key's leader is the first key that has the same policy.
        firsts: dict[int, int] = {}
        self._leaders = np.array([firsts.setdefault(id(self._policies[key]), key) for key in keys])
        grid = (arena.copies, arena.spec.seats)
        self._actions = {
            role.name: np.zeros((arena.copies, len(role.seats), role.actions.width), np.float32)
            for role in arena.spec.roles
        }
        largest = max(policy.memory_size for policy in self._policies.values())
        self._memory = np.zeros((*grid, largest), np.float32)
        self._lineups = np.zeros(grid, np.int64)
        self._seeds = np.zeros(arena.copies, np.uint64)
        self._openings = np.zeros(arena.copies, np.int64)
        self._ticks = np.zeros(arena.copies, np.int64)  # steps of the game; zero while idle
        self._steps = np.zeros(arena.copies, np.int64)  # decisions
        self._forfeits: dict[int, dict[int, Forfeit]] = {}  # by copy and policy
        self._running: dict[int, tuple[int, Fixture]] = {}

    def play(self, fixtures: Iterable[Fixture]) -> Iterator[Tick]:
        """Play the fixtures, starting each as soon as a copy is free, until all are over."""
        waiting = enumerate(fixtures)
        free = list(range(self.arena.copies))
        while True:
            self.seat(dict(zip(free, waiting, strict=False)))
            if not self._running:
                return
            tick = self.step()
            free = np.flatnonzero(tick.after.over).tolist()
            yield tick

    def seat(self, starting: dict[int, tuple[int, Fixture]]) -> None:
        """Start a numbered fixture in each of these free copies."""
        if not starting:
            return
        self._running.update(starting)
        fixtures = [fixture for _, fixture in starting.values()]
        lineups, seeds, openings, _ = zip(*fixtures, strict=True)
        for lineup in set(lineups):
            if len(lineup) != self._lineups.shape[1] or not self._policies.keys() >= set(lineup):
                raise BadInput(
                    f"the lineup {lineup} must name a loaded policy "
                    f"for each of {self._lineups.shape[1]} seats"
                )
        rows = np.array(list(starting))
        self._lineups[rows] = lineups
        self._seeds[rows] = seeds
        self._openings[rows] = openings
        self._memory[rows] = self._steps[rows] = 0
        self.now = self.arena.reset(list(starting), seeds)

    def step(self) -> Tick:
        moves = [move for role in self.arena.spec.roles for move in self._moves(role)]
        acted = np.concatenate([move.turn.copies for move in moves])
        decisions = np.bincount(acted, minlength=self.arena.copies)
        self._steps += decisions
        self._ticks += decisions > 0
        self.now = after = self.arena.step(self._actions)
        self._referee.call_time(self.arena, after, self._ticks)

        over = np.flatnonzero(after.over)
        self._ticks[over] = 0
        ends = zip(
            over.tolist(), after.returns[over].tolist(), self._steps[over].tolist(), strict=True
        )
        finished = [self._finish(copy, returns, steps) for copy, returns, steps in ends]
        return Tick(moves, after, self._memory, finished)

    def _finish(self, copy: int, returns: list[float], steps: int) -> PlayedMatch:
        number, fixture = self._running.pop(copy)
        referee = self._referee
        if referee.goes_by_returns and not (self.now.infos or copy in self._forfeits):
            return PlayedMatch(number, fixture, returns, returns, steps, [])
        scores = referee.scores(self.now, copy, returns)
        return PlayedMatch(
            number=number,
            fixture=fixture,
            scores=scores,
            returns=returns,
            steps=steps,
            metrics=referee.metrics(self.now, copy, scores, returns),
            tries=referee.tries(self.now, copy) if self.now.infos else (),
            forfeits=tuple(self._forfeits.pop(copy, {}).values()),
        )

    def _moves(self, role: RoleSpec) -> Iterator[Move]:
        shown = self.now.roles[role.name]
        copies, columns = np.nonzero(shown.acting)
        seats = np.array(role.seats)[columns]
        ticks = self._ticks[copies]
        keys = np.where(ticks < self._openings[copies], _OPENING, self._lineups[copies, seats])
        chances = noise(self._seeds[copies], ticks, seats, role.actions.width)
        leaders = self._leaders[np.searchsorted(self._keys, keys)]
        for key in np.unique(leaders).tolist():
            policy = self._policies[key]
            rows = np.flatnonzero(leaders == key)
            cells = copies[rows], columns[rows]
            memory = np.s_[cells[0], seats[rows], : policy.memory_size]
            turn = Turn(
                role=role,
                copies=cells[0],
                seats=seats[rows],
                observation={leaf: array[cells] for leaf, array in shown.observation.items()},
                legal=shown.legal[cells],
                noise=chances[rows],
                memory=self._memory[memory],
                policies=keys[rows],
            )
            try:
                choice = policy.act(turn)
            except (GameFault, PolicyFault):
                raise
            except BadInput as error:
                raise PolicyFault(str(error), key) from None
            self._actions[role.name][cells] = choice.actions
            if policy.memory_size:
                self._memory[memory] = choice.memory
            for row, reason in choice.forfeits.items():
                self._forfeit(
                    turn.policies.item(row), turn.copies.item(row), turn.seats.item(row), reason
                )
            yield Move(key, turn, choice)

    def _forfeit(self, policy: int, copy: int, seat: int, reason: str) -> None:
        self._lineups[copy, seat] = _FORFEITED
        own = self._forfeits.setdefault(copy, {})
        own.setdefault(policy, Forfeit(seats=[], reason=reason)).seats.append(seat)
