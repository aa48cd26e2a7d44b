"""Many matches at once, with one forward pass per policy per step."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput, GameFault, PolicyFault
from selfplay_league.core.spec import RoleSpec
from selfplay_league.core.task_results import Try
from selfplay_league.core.turns import ActionRules, Choice, Policy, Turn, idle_actions
from selfplay_league.games.arena import Arena, Step
from selfplay_league.games.processes import ProcessArena
from selfplay_league.matchmaking.lineups import Fixture, FixtureBatch, Lineup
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


class MatchDetails(NamedTuple):
    """What only some matches have. The fields are `PlayedMatch`'s."""

    metrics: list[dict[str, float]]
    tries: Sequence[Try] = ()
    forfeits: Sequence[Forfeit] = ()


@dataclass(frozen=True)
class FinishedMatches:
    """Those that one step ended, a row each, in their copies' order. Iterating makes objects."""

    numbers: NDArray[np.int64]
    fixtures: FixtureBatch
    scores: NDArray[np.float64]  # [matches, seats]
    returns: NDArray[np.float64]  # [matches, seats]
    steps: NDArray[np.int64]
    details: Mapping[int, MatchDetails]  # by number, of the matches that have any

    @staticmethod
    def none(seats: int) -> "FinishedMatches":
        counts = np.zeros(0, np.int64)
        by_seat = np.zeros((0, seats))
        return FinishedMatches(counts, FixtureBatch.zeros(0, seats), by_seat, by_seat, counts, {})

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[PlayedMatch]:
        for row, fixture in enumerate(self.fixtures):
            number = self.numbers.item(row)
            details = self.details.get(number, MatchDetails(metrics=[]))
            yield PlayedMatch(
                number=number,
                fixture=fixture,
                scores=self.scores[row].tolist(),
                returns=self.returns[row].tolist(),
                steps=self.steps.item(row),
                metrics=details.metrics,
                tries=details.tries,
                forfeits=details.forfeits,
            )


@dataclass(frozen=True)
class Tick:
    """One step of the arena, or of half of it. `after` and `memory` hold only until the next."""

    moves: list[Move]
    after: Step
    memory: NDArray[np.float32]  # [copies, all seats, the largest memory size]
    finished: FinishedMatches
    stepped: slice  # of the copies. The others' observations may be changing, so none is read


def _at_cells(array: NDArray[Any], cells: NDArray[np.intp]) -> NDArray[Any]:
    copies, seats, *shape = array.shape
    return array.reshape(copies * seats, *shape).take(cells, axis=0)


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
        # A key's leader is the first key that has the same policy. These are places in `keys`.
        firsts: dict[int, int] = {}
        self._leaders = np.array(
            [firsts.setdefault(id(self._policies[key]), place) for place, key in enumerate(keys)]
        )
        self._opening_place = keys.index(_OPENING)
        self._forfeited_place = keys.index(_FORFEITED)
        grid = (arena.copies, arena.spec.seats)
        self._actions = {
            role.name: np.zeros((arena.copies, len(role.seats), role.actions.width), np.float32)
            for role in arena.spec.roles
        }
        largest = max(policy.memory_size for policy in self._policies.values())
        self._memory = np.zeros((*grid, largest), np.float32)
        self._fixtures = FixtureBatch.zeros(*grid)
        self._seated = np.zeros(grid, np.intp)  # who plays each seat now, as a place in the keys
        self._numbers = np.zeros(arena.copies, np.int64)
        self._ticks = np.zeros(arena.copies, np.int64)  # steps of the game; zero while idle
        self._steps = np.zeros(arena.copies, np.int64)  # decisions
        self._forfeits: dict[int, dict[int, Forfeit]] = {}  # by copy and policy
        self._all_copies = slice(0, arena.copies)
        self._none_finished = FinishedMatches.none(arena.spec.seats)

    def play(self, fixtures: Iterable[Fixture]) -> Iterator[Tick]:
        """Play the fixtures, starting each as soon as a copy is free, until all are over."""
        waiting = iter(fixtures)
        seats = self.arena.spec.seats

        def take(count: int) -> FixtureBatch:
            taken = list(islice(waiting, count))
            for fixture in taken:
                if len(fixture.lineup) != seats:
                    raise self._bad_lineup(fixture.lineup)
            return FixtureBatch.of(taken, seats)

        return self.play_from(take)

    def play_from(self, take: Callable[[int], FixtureBatch]) -> Iterator[Tick]:
        """The same, where `take` gives up to so many fixtures. A copy that gets none stays idle."""
        if isinstance(self.arena, ProcessArena):
            return self._play_in_halves(self.arena, take)
        return self._play_as_a_whole(take)

    def _play_as_a_whole(self, take: Callable[[int], FixtureBatch]) -> Iterator[Tick]:
        free = np.arange(self.arena.copies)
        started = 0
        running = 0
        while True:
            if len(free) and (fixtures := take(len(free))):
                self.seat(free[: len(fixtures)], fixtures, started)
                started += len(fixtures)
                running += len(fixtures)
            if not running:
                return
            tick = self.step()
            free = np.flatnonzero(tick.after.over)
            running -= len(free)
            yield tick

    def _play_in_halves(
        self, arena: ProcessArena, take: Callable[[int], FixtureBatch]
    ) -> Iterator[Tick]:
        """One half steps in its processes while policies act in the other.

        The halves take strict turns, so what happens does not depend on which is the quicker.
        """
        running = np.zeros(arena.copies, np.bool_)
        stepping: deque[tuple[slice, list[Move]]] = deque()
        started = 0

        def begin(half: slice, free: NDArray[np.intp]) -> None:
            nonlocal started
            running[free] = False
            if len(free) and (fixtures := take(len(free))):
                self.seat(free[: len(fixtures)], fixtures, started)
                started += len(fixtures)
                running[free[: len(fixtures)]] = True
            if running[half].any():
                stepping.append((half, self._decide(half)))
                arena.begin_step(half, self._actions)

        for half in arena.halves:
            begin(half, np.arange(half.start, half.stop))
        while stepping:
            half, moves = stepping.popleft()
            tick = self._tick(half, moves, arena.end_step(half))
            free = np.flatnonzero(tick.after.over)
            yield tick
            begin(half, free)

    def seat(self, copies: NDArray[np.intp], fixtures: FixtureBatch, first_number: int = 0) -> None:
        """Start a fixture in each of these free copies."""
        places = np.searchsorted(self._keys[:-1], fixtures.lineups)
        unknown = self._keys[places] != fixtures.lineups
        if unknown.any():
            raise self._bad_lineup(tuple(fixtures.lineups[unknown.any(axis=1)][0].tolist()))
        self._fixtures[copies] = fixtures
        self._seated[copies] = places
        self._numbers[copies] = np.arange(first_number, first_number + len(copies))
        self._memory[copies] = 0
        self._steps[copies] = 0
        self.now = self.arena.reset(copies.tolist(), fixtures.seeds.tolist())

    def step(self) -> Tick:
        moves = self._decide(self._all_copies)
        return self._tick(self._all_copies, moves, self.arena.step(self._actions))

    def _decide(self, among: slice) -> list[Move]:
        return [move for role in self.arena.spec.roles for move in self._moves(role, among)]

    def _tick(self, stepped: slice, moves: list[Move], after: Step) -> Tick:
        acted = np.concatenate([move.turn.copies for move in moves])
        decisions = np.bincount(acted, minlength=self.arena.copies)
        self._steps += decisions
        self._ticks += decisions > 0
        self.now = after
        self._referee.cut_short(self.arena, after, self._ticks)
        return Tick(moves, after, self._memory, self._finish(np.flatnonzero(after.over)), stepped)

    def _bad_lineup(self, lineup: Lineup) -> BadInput:
        seats = self.arena.spec.seats
        return BadInput(f"the lineup {lineup} must name a loaded policy for each of {seats} seats")

    def _finish(self, copies: NDArray[np.intp]) -> FinishedMatches:
        if not len(copies):
            return self._none_finished
        self._ticks[copies] = 0
        scores = self._referee.scores(self.now, copies)
        return FinishedMatches(
            numbers=self._numbers[copies],
            fixtures=self._fixtures[copies],
            scores=scores,
            returns=self.now.returns[copies],
            steps=self._steps[copies],
            details=self._details(copies, scores),
        )

    def _details(
        self, copies: NDArray[np.intp], scores: NDArray[np.float64]
    ) -> dict[int, MatchDetails]:
        referee = self._referee
        if not (referee.needs_infos or self.now.infos or self._forfeits):
            return {}
        details = {}
        for copy, own_scores in zip(copies.tolist(), scores.tolist(), strict=True):
            returns = self.now.returns[copy].tolist()
            details[self._numbers.item(copy)] = MatchDetails(
                metrics=referee.metrics(self.now, copy, own_scores, returns),
                tries=referee.tries(self.now, copy),
                forfeits=tuple(self._forfeits.pop(copy, {}).values()),
            )
        return details

    def _moves(self, role: RoleSpec, among: slice) -> Iterator[Move]:
        shown = self.now.roles[role.name]
        # A cell is a copy's seat in the role's arrays. One index is far quicker to follow than two.
        cells = np.flatnonzero(shown.acting[among])
        cells += among.start * len(role.seats)
        copies = cells // len(role.seats)
        seats = np.array(role.seats)[cells - copies * len(role.seats)]
        ticks = self._ticks[copies]
        places = self._seated.take(copies * self._seated.shape[1] + seats)
        places[ticks < self._fixtures.openings[copies]] = self._opening_place
        chances = noise(self._fixtures.seeds[copies], ticks, seats, role.actions.width)
        leaders = self._leaders[places]
        actions = self._actions[role.name].reshape(-1, role.actions.width)
        for leader in np.bincount(leaders).nonzero()[0].tolist():
            key = self._keys.item(leader)
            policy = self._policies[key]
            [rows] = (leaders == leader).nonzero()
            own_cells = cells[rows]
            own_copies = copies[rows]
            own_seats = seats[rows]
            memory = np.s_[own_copies, own_seats, : policy.memory_size]
            turn = Turn(
                role=role,
                copies=own_copies,
                seats=own_seats,
                observation={
                    leaf: _at_cells(array, own_cells) for leaf, array in shown.observation.items()
                },
                legal=_at_cells(shown.legal, own_cells),
                noise=chances.take(rows, axis=0),
                memory=self._memory[memory],
                policies=self._keys[places[rows]],
            )
            try:
                choice = policy.act(turn)
            except (GameFault, PolicyFault):
                raise
            except BadInput as error:
                raise PolicyFault(str(error), key) from None
            actions[own_cells] = choice.actions
            if policy.memory_size:
                self._memory[memory] = choice.memory
            for row, reason in choice.forfeits.items():
                self._forfeit(
                    turn.policies.item(row), turn.copies.item(row), turn.seats.item(row), reason
                )
            yield Move(key, turn, choice)

    def _forfeit(self, policy: int, copy: int, seat: int, reason: str) -> None:
        self._seated[copy, seat] = self._forfeited_place
        own = self._forfeits.setdefault(copy, {})
        own.setdefault(policy, Forfeit(seats=[], reason=reason)).seats.append(seat)
