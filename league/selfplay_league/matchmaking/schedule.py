"""Choosing the contenders of rated rounds, so that matches go where they teach most."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.spec import Mode, RoleSpec
from selfplay_league.ratings.arrays import Floats
from selfplay_league.ratings.likelihood import ELO, win_chance
from selfplay_league.ratings.refit import Rating

# Shares of the rounds. The rest go to snapshots drawn by how unsure their ratings are.
_FOR_FIRST_PLACE = 0.25
_FOR_LEAST_PLAYED = 0.4
_FIRST_ROUNDS = 10  # until each has had these, the least played takes every round
_ANY_OPPONENT = 0.15  # far pairs find cycles, and keep a long lineage from drifting
# Gaps are divided by this before opponents are drawn. Pairing strictly by rating gives the lucky
# stronger opponents, which stretches the fitted scale past what its intervals allow for.
_LENIENCE = 3
_UNRATED_ERROR = 200.0
_ROUNDS_A_BOT = 2


@dataclass(frozen=True)
class Contender:
    id: int
    matches: int = 0
    elo: float | None = None
    error: float | None = None
    """`elo` and `error` are the latest fit's, or None if that has not rated it.

    In a league that measures `score`, they are the margin's, as normalised Elo.
    """
    pending: int = 0
    """Matches that have been ordered and are not among `matches` yet."""
    bot: bool = False
    """Every new snapshot meets these."""
    share: float = 1
    """Below 1, it is drawn only while it has played less than this share of the usual matches."""

    @classmethod
    def rated(cls, id: int, rating: Rating | None, matches: int, bot: bool = False) -> Self:
        if rating is None or rating.caveat == "unplayed":
            return cls(id, matches, bot=bot)
        elo = rating.elo if rating.normalised_elo is None else rating.normalised_elo
        return cls(id, matches, elo, rating.error, bot=bot)


def contenders_meet(role: RoleSpec, mode: Mode) -> bool:
    """Whether a round's contenders play in the same matches, or each in one of its own."""
    return role.competitive and mode == "pvp"


def round_size(role: RoleSpec, mode: Mode, most_contenders: int, field_size: int) -> int:
    """How many contend in a round."""
    room = len(role.sides) if contenders_meet(role, mode) else 2
    return min(most_contenders, room, field_size)


def unrated(field: Sequence[Contender]) -> list[Contender]:
    """A field whose opponents are drawn evenly, for a measure that does not allow for them."""
    return [replace(each, elo=None, error=None, bot=False) for each in field]


def spread(
    field: Sequence[Contender], rounds: int, size: int, rng: random.Random
) -> list[tuple[int, ...]]:
    """The contenders of the next rounds, `size` in each. Barely played ones go first."""
    plan = _Plan(field, size, rng)
    chosen = []
    for _ in range(rounds):
        purpose = plan.rng.random()
        one_is_barely_played = plan.matches[~plan.resting].min() < _FIRST_ROUNDS * size
        if purpose < _FOR_LEAST_PLAYED or one_is_barely_played:
            seated = [plan.least_played()]
        elif purpose < _FOR_LEAST_PLAYED + _FOR_FIRST_PLACE:
            seated = plan.rivals_for_first()
        else:
            seated = [plan.unsure()]
        chosen.append(plan.fill(seated))
    return chosen


def place(
    newcomer: int, field: Sequence[Contender], done: int, rounds: int, size: int, rng: random.Random
) -> list[tuple[int, ...]]:
    """The next rounds of a placement that has had `done`: each bot twice, then its equals.

    The newcomer comes first in each round. `field` need not hold it.
    """
    if all(each.id != newcomer for each in field):
        field = [*field, Contender(newcomer)]
    plan = _Plan(field, size, rng)
    own = plan.ids.index(newcomer)
    bots = [at for at, each in enumerate(plan.field) if each.bot and at != own]
    tables = [bots[at : at + size - 1] for at in range(0, len(bots), size - 1)]
    bots_due = iter((tables * _ROUNDS_A_BOT)[done:])
    return [plan.fill([own, *next(bots_due, [])]) for _ in range(rounds)]


def evenly(
    field: Sequence[int], rounds: int, size: int, rng: random.Random
) -> list[tuple[int, ...]]:
    """The contenders of rounds in which all play as often, whatever their ratings."""
    played = dict.fromkeys(field, 0)
    chosen = []
    for _ in range(rounds):
        least_played = sorted(field, key=lambda id: played[id] + rng.random())[:size]
        for id in least_played:
            played[id] += 1
        chosen.append(tuple(least_played))
    return chosen


def partner(field: Sequence[Contender], rng: random.Random) -> int:
    """Someone to fill the other seats of a round: any of the role, the strong ones most."""
    elo = _expected_elo(field)
    [drawn] = rng.choices(field, win_chance((elo - elo.max()) / ELO).tolist())
    return drawn.id


def _expected_elo(field: Sequence[Contender]) -> Floats:
    """A snapshot with no rating is new, and a new one is usually about as good as the best."""
    rated = [each for each in field if each.elo is not None]
    learned = [each for each in rated if not each.bot] or rated
    best = max((each.elo or 0.0 for each in learned), default=0.0)
    return np.array([best if each.elo is None else each.elo for each in field])


class _Plan:
    """The field as it will stand once the rounds chosen so far have been played.

    Its arrays have an element for each contender, and its methods name one by that index.
    """

    def __init__(self, field: Sequence[Contender], size: int, rng: random.Random) -> None:
        if not 2 <= size <= len(field):
            raise BadInput(f"cannot draw rounds of {size} from {len(field)} snapshots")
        self.field = sorted(field, key=lambda each: each.id)
        self.ids = [each.id for each in self.field]
        self.size = size
        self.rng = np.random.default_rng(rng.getrandbits(64))
        self.elo = _expected_elo(self.field)
        self.matches = np.array([each.matches + each.pending for each in self.field])
        # What one even match of this size adds to 1 / error**2.
        self.gain = 3 * (size - 1) / (size + 1) / (2 * ELO) ** 2
        errors = np.array([each.error or _UNRATED_ERROR for each in self.field], float)
        pending = np.array([each.pending for each in self.field])
        self.error = (errors**-2 + self.gain * pending) ** -0.5
        # One that never wins stays unsure however often it plays, and must not take every round.
        self.most_unsure = 2 * np.median(self.error)
        self.shares = np.array([each.share for each in self.field])
        is_bot = np.array([each.bot for each in self.field])
        self.sets_pace = (self.shares >= 1) & ~is_bot
        self.resting = self._resting()

    def _resting(self) -> NDArray[np.bool_]:
        """Those that have had their share. Enough for a round are always left."""
        resting = self.shares < 1
        if resting.any() and self.sets_pace.any():
            resting &= self.matches >= self.shares * np.median(self.matches[self.sets_pace])
        if (~resting).sum() < self.size:
            most_due_first = np.lexsort((self.matches / self.shares, resting))
            resting[most_due_first[: self.size]] = False
        return resting

    def least_played(self) -> int:
        matches = np.where(self.resting, np.inf, self.matches)
        return int(np.argmin(matches + self.rng.random(len(self.ids))))

    def unsure(self) -> int:
        return self._draw(np.minimum(self.error, self.most_unsure) ** 2 * ~self.resting)

    def rivals_for_first(self) -> list[int]:
        """A leader by Thompson sampling, and those most likely to be better still."""
        elo_noise, threat_noise = self.rng.standard_normal((2, len(self.ids)))
        sampled_elo = self.elo + self.error * elo_noise
        leader = int(np.argmax(np.where(self.resting, -np.inf, sampled_elo)))
        # Each one's lead over it, in standard errors.
        threat = (self.elo - self.elo[leader]) / np.hypot(self.error, self.error[leader])
        threat[leader] = -np.inf
        threat[self.resting] = -np.inf
        return [leader, *np.argsort(-(threat + threat_noise))[: self.size - 1].tolist()]

    def fill(self, seated: list[int]) -> tuple[int, ...]:
        """Complete a round with opponents near its first contender, and count it as played."""
        if len(seated) < self.size:
            own = self.elo[seated[0]] + self.error[seated[0]] * self.rng.standard_normal()
            chance = win_chance((self.elo - own) / (_LENIENCE * ELO))
            even = chance * (1 - chance) + 1e-12
            even[seated] = 0
            even[self.resting] = 0
            weights = (1 - _ANY_OPPONENT) * even / even.sum() + _ANY_OPPONENT / len(even)
            weights[self.resting] = 0
            while len(seated) < self.size:
                weights[seated] = 0
                seated.append(self._draw(weights))
        self.matches[seated] += self.size
        self.error[seated] = (self.error[seated] ** -2 + self.gain * self.size) ** -0.5
        self.resting = self._resting()
        return tuple(self.ids[at] for at in seated)

    def _draw(self, weights: Floats) -> int:
        totals = np.cumsum(weights)
        return int(totals.searchsorted(self.rng.random() * totals[-1], side="right"))
