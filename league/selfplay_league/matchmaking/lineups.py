"""Who sits where. A lineup is data: a policy's key for each seat, never a callback."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.settings import OpponentSettings
from selfplay_league.core.spec import GameSpec, Mode, RoleSpec
from selfplay_league.matchmaking.opponents import LEARNER, systematic_sample

Lineup = tuple[int, ...]
_Selection = slice | NDArray[np.intp]  # of rows

TRIAL_SEED = 0  # the same in a league and in `selfplay pack`, so that both deal the same matches

_SMALL_TABLE = 4
_AT_ONCE = 1024  # training matches that are planned together
_SEED_BITS = 53  # as many as a JSON reader that has only doubles keeps


class Fixture(NamedTuple):
    """A match yet to be played."""

    lineup: Lineup
    seed: int
    opening: int = 0  # how many first steps are played at random
    rated: tuple[int, ...] = ()  # the contenders' seats; the others are their partners'


@dataclass(frozen=True)
class FixtureBatch:
    """Fixtures, a row each."""

    lineups: NDArray[np.int64]  # [fixtures, seats]
    seeds: NDArray[np.uint64]
    openings: NDArray[np.int64]
    rated: NDArray[np.bool_]  # [fixtures, seats]

    @staticmethod
    def zeros(count: int, seats: int) -> "FixtureBatch":
        return FixtureBatch(
            lineups=np.zeros((count, seats), np.int64),
            seeds=np.zeros(count, np.uint64),
            openings=np.zeros(count, np.int64),
            rated=np.zeros((count, seats), np.bool_),
        )

    @staticmethod
    def of(fixtures: Sequence[Fixture], seats: int) -> "FixtureBatch":
        batch = FixtureBatch.zeros(len(fixtures), seats)
        for row, fixture in enumerate(fixtures):
            batch.lineups[row] = fixture.lineup
            batch.seeds[row] = fixture.seed
            batch.openings[row] = fixture.opening
            for seat in fixture.rated:
                batch.rated[row, seat] = True
        return batch

    def __len__(self) -> int:
        return len(self.seeds)

    def __iter__(self) -> Iterator[Fixture]:
        lineups = map(tuple, self.lineups.tolist())
        seats = range(self.rated.shape[1])
        rated = (tuple(compress(seats, row)) for row in self.rated.tolist())
        return map(Fixture, lineups, self.seeds.tolist(), self.openings.tolist(), rated)

    def __getitem__(self, rows: _Selection) -> "FixtureBatch":
        return FixtureBatch(
            self.lineups[rows], self.seeds[rows], self.openings[rows], self.rated[rows]
        )

    def __setitem__(self, rows: _Selection, fixtures: "FixtureBatch") -> None:
        self.lineups[rows] = fixtures.lineups
        self.seeds[rows] = fixtures.seeds
        self.openings[rows] = fixtures.openings
        self.rated[rows] = fixtures.rated


class FixtureQueue:
    """Hands out fixtures in any number at a time, and at most `limit` of them in all."""

    def __init__(self, endless: Iterator[FixtureBatch], limit: int | None = None) -> None:
        self._endless = endless
        self._left = math.inf if limit is None else limit
        self._ready = next(endless)

    def take(self, count: int) -> FixtureBatch:
        count = int(min(count, self._left))
        self._left -= count
        taken = FixtureBatch.zeros(count, self._ready.lineups.shape[1])
        filled = 0
        while filled < count:
            if not self._ready:
                self._ready = next(self._endless)
            piece = self._ready[: count - filled]
            self._ready = self._ready[len(piece) :]
            taken[filled : filled + len(piece)] = piece
            filled += len(piece)
        return taken


def new_seed(rng: random.Random) -> int:
    return rng.getrandbits(_SEED_BITS)


def plan_round(
    game: GameSpec,
    role: RoleSpec,
    contenders: Sequence[int],
    seed: int,
    partners: Mapping[str, int] | None = None,
    mode: Mode = "pvp",
) -> list[Fixture]:
    """One match per contender, all on one seed and with the same `partners` in each role."""
    partners = partners or {}
    of_partners = [0] * game.seats
    for each in game.roles:
        for seat in each.seats:
            of_partners[seat] = partners.get(each.name, 0)
    places = _contenders_places(role, seed, mode)
    rated = tuple(sorted(places))
    fixtures = []
    for shift in range(len(contenders)):
        lineup = of_partners.copy()
        for seat, place in places.items():
            lineup[seat] = contenders[(shift + place) % len(contenders)]
        fixtures.append(Fixture(tuple(lineup), seed, rated=rated))
    return fixtures


def _contenders_places(role: RoleSpec, seed: int, mode: Mode) -> dict[int, int]:
    """The seats that contenders take, each with its place in the order around the table.

    Where sides compete, contenders alternate around the table and each has each side once. That
    also keeps partners together in games like bridge; a larger table is shuffled by the seed.
    Elsewhere each contender in turn takes the same half of the role's sides, which the seed
    picks, or in `pve` all of them.
    """
    if mode == "pve":
        return dict.fromkeys(role.seats, 0)
    sides = role.sides
    if not role.competitive:
        half = random.Random(seed).sample(sides, math.ceil(len(sides) / 2))
        return {seat: 0 for side in half for seat in side}
    if len(sides) > _SMALL_TABLE:
        sides = tuple(random.Random(seed).sample(sides, len(sides)))
    return {seat: place for place, side in enumerate(sides) for seat in side}


def roles_with_partners(game: GameSpec, role: RoleSpec) -> list[RoleSpec]:
    """The roles in which a round that rates `role` has seats left for partners."""
    shares = not role.competitive and len(role.sides) > 1
    return [each for each in game.roles if each.name != role.name or shares]


def training_fixtures(
    game: GameSpec,
    role: RoleSpec,
    frozen: Mapping[str, Sequence[int]],
    settings: OpponentSettings,
    opening: int,
    rng: random.Random,
    shares: Mapping[int, float] = {},
) -> Iterator[FixtureBatch]:
    """Endless matches, with the learner in some or all of its role's seats.

    The other sides are split among their role's `frozen` snapshots, evenly or by `shares`.
    """
    share = settings.learner_share
    taken = max(1, round(share * len(role.sides))) if share else settings.learner_seats
    generator = np.random.default_rng(rng.getrandbits(64))
    while True:
        lineups = np.full((_AT_ONCE, game.seats), LEARNER)
        for each in game.roles:
            ids = frozen.get(each.name)
            own = each.name == role.name
            sides = len(each.sides)
            rivals = sides - taken if own else sides
            if not ids or rivals < 1:
                continue
            weights = [shares[id] if shares else 1 for id in ids]
            by_side = np.full((_AT_ONCE, sides), LEARNER)
            drawn = systematic_sample(weights, rivals, generator.random(_AT_ONCE))
            by_side[:, :rivals] = np.array(ids)[drawn]
            by_side = generator.permuted(by_side, axis=1)
            if own:
                by_side[generator.random(_AT_ONCE) < settings.mirror] = LEARNER
            for number, side in enumerate(each.sides):
                lineups[:, side] = by_side[:, number, None]
        yield FixtureBatch(
            lineups=lineups,
            seeds=generator.integers(2**_SEED_BITS, size=_AT_ONCE).astype(np.uint64),
            openings=generator.integers(opening + 1, size=_AT_ONCE),
            rated=np.zeros(lineups.shape, np.bool_),
        )
