"""In a wide table, a match's length or number must not be rated as one of its players."""

import itertools
import math
from collections.abc import Sequence

from selfplay_league.results import headings
from selfplay_league.results.columns import ColumnAccount, listed, option
from selfplay_league.results.layouts.direction import is_named_like_places
from selfplay_league.results.matches import Place
from selfplay_league.results.table import Column

_LAST_TERMS = {
    "step", "steps", "timestep", "timesteps", "ticks", "frames", "turns", "moves", "plies",
    "rounds", "length", "len", "duration", "time", "elapsed", "seconds", "secs", "minutes", "ms",
    "iteration", "iter", "epoch", "generation", "trial", "run", "episode", "episodes", "seed", "id",
    "count", "games", "weight", "year", "season", "week", "version", "margin", "diff", "sum",
    "size", "winner", "loser", "wins", "losses", "draws", "elo", "rating", "truncated",
    "terminated", "std", "stdev", "stddev", "stderr", "variance", *headings.DRAW,
}  # fmt: skip
_FIRST_TERMS = {"num", "winner", "loser", "duration", "elapsed", "episode", "steps", "time"}
_POINTS = {-1.0, 0.0, 0.5, 1.0}
_MOST_COMPARED = 64  # columns, of which each is set against all the others
_SAMPLE = 1000  # rows
_BEYOND_CHANCE = 4  # rows


def refuse_measures(
    account: ColumnAccount, players: list[Column], places: Sequence[Sequence[Place]]
) -> None:
    suspects = [column for column in players if is_named_like_measure(column)]
    placings = [column for column in players if is_named_like_places(column)]
    if len(placings) < len(players):
        suspects += placings
    if not suspects and 3 <= len(players) <= _MOST_COMPARED:
        sign = -1 if account.scores_negated else 1  # to have the numbers as they were written
        rows = [
            {place.player: sign * place.score for place in own}
            for own in places[:_SAMPLE]
            if len({place.player for place in own}) == len(players)
        ]
        suspects = [column for column in players if _behaves_like_measure(column.heading, rows)]
    if suspects:
        raise account.refusal(
            f"{listed(suspects)} may be no player, but something that was measured or counted; "
            f"pass {option('ignore', suspects)}, or name the players' columns in --scores"
        )


def is_named_like_measure(column: Column) -> bool:
    """`episode_length` is a measure, and `step_4000` a player."""
    terms = column.terms
    if not terms or any(term.isdigit() for term in terms):
        return terms[-1:] == ["id"]
    return terms[-1] in _LAST_TERMS or terms[0] in _FIRST_TERMS


def _behaves_like_measure(name: str, rows: list[dict[str, float]]) -> bool:
    """A strong player is above the others too, so that alone shows nothing."""
    if len(rows) < 2:
        return False
    own = [row[name] for row in rows]
    others = [[score for player, score in row.items() if player != name] for row in rows]
    their_scores = {score for row in others for score in row}
    steps = {later - earlier for earlier, later in itertools.pairwise(own)}
    numbers_the_rows = len(rows) >= _BEYOND_CHANCE and steps == {1}
    is_timestamp = min(own) > max(1e9, 1000 * max(their_scores))
    if numbers_the_rows or is_timestamp:
        return True

    # Otherwise the others must make up whole results among themselves, which it has no part in.
    if len(their_scores) < 2 or set(own) <= their_scores:
        return False
    if their_scores <= _POINTS and min(own) > 3:  # which is the most that a win earns
        return True
    if not all(math.isclose(sum(row), sum(others[0]), abs_tol=1e-9) for row in others):
        return False
    if their_scores <= _POINTS:
        return not set(own) <= {*_POINTS, 2, 3}
    stands_above = len(set(own)) > 1 and min(own) > max(their_scores)
    return stands_above or (len(rows) >= _BEYOND_CHANCE and len(set(map(tuple, others))) > 2)
