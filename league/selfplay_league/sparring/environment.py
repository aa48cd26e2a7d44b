"""One seat of a league's game as a Gymnasium environment. Opponents play all the others."""

from contextlib import ExitStack
from statistics import fmean
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.spec import Actions, Leaf
from selfplay_league.core.turns import Choice, Turn, draw
from selfplay_league.games.adapter import Wants
from selfplay_league.games.environments.plain_space import plain_space
from selfplay_league.matchmaking.lineups import Fixture, FixtureBatch, new_seed
from selfplay_league.matchmaking.opponents import LEARNER
from selfplay_league.play.forfeits import forfeits_last
from selfplay_league.play.loop import MatchRunner, PlayedMatch
from selfplay_league.play.seating import open_runner
from selfplay_league.ratings.wins import win_share
from selfplay_league.sparring.opponent import Opponent

if TYPE_CHECKING:
    from selfplay_league.sparring.sparring import Sparring

_MATCHES_A_DRAW = 200  # after which the league is asked for opponents again
_MOST_TRIES = 1000


class _UserPolicy:
    """The policy of the user's seat. An illegal option is replaced by a random legal one."""

    memory_size = 0

    def __init__(self) -> None:
        self.row: NDArray[np.float32] = np.zeros(0, np.float32)

    def act(self, turn: Turn) -> Choice:
        choices = turn.role.actions.choices
        row = self.row.copy()
        chosen = row[: len(choices)].astype(np.int64).clip(0, np.array(choices, np.int64) - 1)
        allowed = turn.legal[0, np.cumsum([0, *choices])[:-1] + chosen]
        row[: len(choices)] = np.where(allowed, chosen, draw(turn.legal, choices, turn.noise)[0])
        return Choice(row[None])


class SparringEnv(gymnasium.Env[Any, Any]):
    """Each match seats the user anew, and its results go to the league."""

    _runner: MatchRunner
    _drawn: list[tuple[Opponent, float]]

    def __init__(self, sparring: "Sparring") -> None:
        self._sparring = sparring
        self._role = sparring.role
        self._user_policy = _UserPolicy()
        self.leaves = ",".join(self._role.encoding)
        """What to publish as the option `observation`."""
        shown = {name: _space(self._role.leaves[name]) for name in self._role.encoding}
        self.observation_space = spaces.Dict(shown) if len(shown) > 1 else shown[self.leaves]
        self.action_space = _action_space(self._role.actions)
        self._stack = ExitStack()
        self._matches = 0
        self._column = 0
        self._playing = False
        self._published = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._sparring.rng.seed(seed)
        for _ in range(_MOST_TRIES):  # a match may end before the seat has had a turn
            self._begin()
            _, terminated, truncated = self._play_others()
            if not (terminated or truncated):
                return self._observation(), {"action_mask": self.action_masks()}
        raise BadInput(f"the seat had no turn in {_MOST_TRIES:,} matches")

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise gymnasium.error.ResetNeeded("no match is being played; call `reset` first")
        self._user_policy.row = np.array(action, np.float32).reshape(-1)
        if len(self._user_policy.row) != self._role.actions.width:
            raise BadInput(f"the action {action!r:.60} is not in {self.action_space}")
        reward, terminated, truncated = self._play_others(first=True)
        info = {"action_mask": self.action_masks()}
        return self._observation(), reward, terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        return np.array(self._runner.now.roles[self._role.name].legal[0, self._column])

    def close(self) -> None:
        self._sparring.flush()
        self._stack.close()

    def _begin(self) -> None:
        sparring = self._sparring
        rng = sparring.rng
        outdated = self._matches % _MATCHES_A_DRAW == 0 or self._published != sparring.published
        if outdated or self._playing:
            self._published = sparring.published
            self._stack.close()
            self._drawn = sparring.opponents()
            roster = {each.snapshot: each.member for each, _ in self._drawn}
            wants = Wants(leaves=self._role.encoding, mode="training")
            self._runner = self._stack.enter_context(
                open_runner(sparring.game, roster, 1, wants, lambda _: {LEARNER: self._user_policy})
            )
        self._matches += 1
        self._playing = True
        self._column = rng.randrange(len(self._role.seats))
        lineup = []
        seats = {seat: role.name for role in sparring.game.spec.roles for seat in role.seats}
        for seat, role in sorted(seats.items()):
            own = {each.snapshot: share for each, share in self._drawn if each.role.name == role}
            if seat == self._role.seats[self._column]:
                lineup.append(LEARNER)
            else:
                lineup += rng.choices(list(own), list(own.values()))
        fixture = Fixture(tuple(lineup), new_seed(rng))
        self._runner.seat(np.array([0]), FixtureBatch.of([fixture], len(lineup)))

    def _play_others(self, first: bool = False) -> tuple[float, bool, bool]:
        """Until the user's seat acts or the match is over: its reward, and how it ended."""
        cell = (0, self._column)
        reward = 0.0
        terminated = False
        truncated = False
        while first or not self._runner.now.roles[self._role.name].acting[cell]:
            first = False
            tick = self._runner.step()
            shown = tick.after.roles[self._role.name]
            reward += float(shown.reward[cell])
            if not (terminated or truncated):  # a match's end may flag the seat once more
                terminated = bool(shown.terminated[cell])
                truncated = bool(shown.truncated[cell])
            if tick.finished:
                [match] = tick.finished
                self._playing = False
                self._report(match)
                return reward, not truncated, truncated
        return reward, False, False

    def _report(self, match: PlayedMatch) -> None:
        """A result against each opponent that played for another side."""
        if not self._role.competitive:
            return
        own = self._role.seats[self._column]
        [scores] = forfeits_last([match.scores], [match.forfeits])
        rivals = [seat for side in self._role.sides if own not in side for seat in side]
        for opponent, _ in self._drawn:
            held = [seat for seat in rivals if match.fixture.lineup[seat] == opponent.snapshot]
            if held:
                theirs = fmean(scores[seat] for seat in held)
                self._sparring.report(opponent, win_share(scores[own], theirs))

    def _observation(self) -> Any:
        leaves = self._runner.now.roles[self._role.name].observation
        shown = {name: leaves[name][0, self._column].copy() for name in self._role.encoding}
        return shown if len(shown) > 1 else shown[self.leaves]


def _space(leaf: Leaf) -> spaces.Space[Any]:
    if leaf.kind == "classes":
        starts, counts = (np.reshape(each, leaf.shape) for each in zip(*leaf.classes, strict=True))
        if leaf.shape:
            return spaces.MultiDiscrete(counts, start=starts)
        return spaces.Discrete(counts.item(), start=starts.item())
    dtype: Any = np.dtype(leaf.dtype)
    if dtype.kind == "f":
        return spaces.Box(-np.inf, np.inf, leaf.shape, dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return spaces.Box(low, high, leaf.shape, dtype)


def _action_space(actions: Actions) -> spaces.Space[Any]:
    space: spaces.Space[Any] | None = plain_space(actions)
    if space is None:
        raise BadInput("the game's actions mix choices and numbers; use `opponents()` instead")
    return space
