"""The league's own rules over any arena: when a match is cut short, and how it is scored."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput, GameFault
from selfplay_league.core.faults import blamed
from selfplay_league.core.plugins import SeatResult
from selfplay_league.core.task_results import Try
from selfplay_league.games.arena import TRY, Arena, Step
from selfplay_league.games.game import Game
from selfplay_league.games.roles import find_teams
from selfplay_league.play.plugin_numbers import finite, named_numbers

NEVER_ENDS = 100_000


class Referee:
    def __init__(self, game: Game) -> None:
        self.action_rules = game.adapter.action_rules
        self._spec = game.spec
        self._play = game.play
        self._teams = find_teams(game.spec.seat_names, game.play)
        self._roles = {seat: role.name for role in game.spec.roles for seat in role.seats}
        self._score_key = (game.play.score or "").partition("info:")[2]
        self._metrics_of = (
            game.plugin.find("metrics", game.play.metrics) if game.play.metrics else None
        )
        self.needs_infos = bool(self._score_key or self._metrics_of)

    def cut_short(self, arena: Arena, after: Step, ticks: NDArray[np.int64]) -> None:
        """Truncate the matches that have had their steps. `ticks` is zero for idle copies."""
        late = np.flatnonzero((ticks >= (self._play.max_steps or NEVER_ENDS)) & ~after.over)
        if not len(late):
            return
        if not self._play.max_steps:
            raise GameFault(f"a match has not ended in {NEVER_ENDS:,} steps; set play.max_steps")
        arena.stop(late)
        after.over[late] = True
        for role in after.roles.values():
            role.truncated[late] = ~role.terminated[late]

    def scores(self, after: Step, copies: NDArray[np.intp]) -> NDArray[np.float64]:
        """`[copies, seats]`, of the matches that have just ended in these copies."""
        scores = after.returns[copies]
        if self._score_key:
            for row, seat in np.ndindex(scores.shape):
                scores[row, seat] = self._from_info(after, copies.item(row), seat)
        if len(self._teams) == self._spec.seats and self._play.score != "win":
            return scores
        results = np.stack([_exact_means(scores[:, team]) for team in self._teams], axis=1)
        if self._play.score == "win":
            best = results == results.max(axis=1, keepdims=True)
            results = best * np.where(best.sum(axis=1, keepdims=True) == 1, 1.0, 0.5)
        for number, team in enumerate(self._teams):
            scores[:, team] = results[:, number, None]
        return scores

    def _from_info(self, after: Step, copy: int, seat: int) -> float:
        info = after.infos.get((copy, seat), {})
        with blamed(f"seat {self._spec.seat_names[seat]!r}, at the end of a match"):
            if self._score_key not in info:
                raise BadInput(
                    f"play.score needs info[{self._score_key!r}], but its keys are {list(info)}"
                )
            return finite(info[self._score_key], f"info[{self._score_key!r}]")

    def tries(self, after: Step, copy: int) -> Sequence[Try]:
        """By seat, in a game with tasks."""
        if not isinstance(after.infos.get((copy, 0), {}).get(TRY), Try):
            return ()
        return [after.infos[copy, seat][TRY] for seat in range(self._spec.seats)]

    def metrics(
        self, after: Step, copy: int, scores: list[float], returns: list[float]
    ) -> list[dict[str, float]]:
        """The league's own numbers about each seat, if it has any."""
        if not self._metrics_of:
            return []
        found = []
        name = ""
        with blamed(
            lambda: f"the metrics {self._play.metrics!r}, for seat {name!r}",
            self._play.step_seconds,
        ):
            for seat, name in enumerate(self._spec.seat_names):
                info = after.infos.get((copy, seat), {})
                result = SeatResult(name, self._roles[seat], scores[seat], returns[seat], info)
                found.append(named_numbers(self._metrics_of(result)))
        return found


def _exact_means(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Summed without rounding, so that two teams with the same scores in another order tie."""
    totals = np.fromiter(map(math.fsum, rows.tolist()), np.float64, len(rows))
    return np.asarray(totals / rows.shape[1])
