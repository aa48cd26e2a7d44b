"""The unread columns of a long table that could change who met whom, or who won."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from selfplay_league.results import headings
from selfplay_league.results.cells import holds_numbers, truth
from selfplay_league.results.columns import ColumnAccount, option
from selfplay_league.results.grouping import RowGroups
from selfplay_league.results.layouts.context import ContextColumns
from selfplay_league.results.layouts.direction import is_named_like_places
from selfplay_league.results.matches import Place
from selfplay_league.results.table import Column

_TEAM = {"team", "side", "squad", "alliance", "faction"}
_OUTCOME = {*headings.SCORE, *headings.RANK, *headings.WINNER, "win", "won"}
_BEYOND_CHANCE = 4  # matches

Matches = Iterable[Sequence[int]]  # the rows of each


def first_disagreement(
    matches: Matches, places: Sequence[Place], others: Sequence[float | None], breaks_ties: bool
) -> int | None:
    """The first row of a match whose sides the other scores put in another order."""
    for rows in matches:
        sides = defaultdict(list)
        for row in rows:
            if (other := others[row]) is not None:
                sides[places[row].team or places[row].player].append((places[row].score, other))
        means = sorted(_means(pairs) for pairs in sides.values())
        for (score, other), (next_score, next_other) in itertools.pairwise(means):
            if next_other < other or (breaks_ties and score == next_score and other != next_other):
                return rows[0]
    return None


def _means(pairs: list[tuple[float, float]]) -> tuple[float, float]:
    if len(pairs) == 1:
        return pairs[0]
    return fmean(score for score, _ in pairs), fmean(other for _, other in pairs)


def refuse_opposite_order(
    account: ColumnAccount, outcome: Column, matches: Matches, places: Sequence[Place]
) -> None:
    """A `position` may be a seat. If the first always scores least, it is likelier a place."""
    if "scores" not in account.read or account.scores_negated:
        return
    if account.lower_is_better is not None:
        return
    for column in account.unread:
        cells = account.table.cells(column)
        demerits: Sequence[float | None]
        if is_named_like_places(column):
            demerits = [float(cell) if cell.isdecimal() else None for cell in cells]
        elif headings.WINNING.intersection(column.terms[-1:]):
            demerits = [None if won is None else float(not won) for won in map(truth, cells)]
        else:
            continue
        if first_disagreement(matches, places, demerits, breaks_ties=False) is not None:
            continue
        merits = [None if each is None else -each for each in demerits]
        if first_disagreement(matches, places, merits, breaks_ties=False) is not None:
            raise account.refusal(
                f"{column} puts the players in the opposite order to {outcome}; pass "
                f"--lower-is-better if the lower score wins, or else {option('ignore', [column])}"
            )


def refuse_unread_structure(
    account: ColumnAccount, context: ContextColumns, matches: Matches, places: Sequence[Place]
) -> None:
    table = account.table
    key = context.match or [column for column in [context.round] if column]
    crowded = RowGroups(rows for rows in matches if len(rows) > 2)
    dates = [context.date] if context.date and context.date not in key else []
    for column in [*account.unread, *dates]:
        if column.word in headings.PLAYER and not account.said("players"):
            _refuse_other_players(account, column, places)
        if not crowded or not column.heading or column.word in _OUTCOME:
            continue
        cells = table.cells(column)
        if "teams" in account.read and _follows_teams(crowded, cells, places):
            continue
        may_be_teams = "teams" not in account.read and column not in dates
        is_named_so = may_be_teams and _is_named_like_team(column) and _joins(crowded, cells)
        if is_named_so or _divides_evenly(crowded, cells):
            as_teams = f"{option('teams', [column])} if those are teams, " if may_be_teams else ""
            raise account.refusal(
                f"{column} divides the players of a match into groups; pass {as_teams}"
                f"{option('match', [column, *key])} if they are separate matches, or else "
                f"{option('ignore', [column])}"
            )


def _refuse_other_players(account: ColumnAccount, column: Column, places: Sequence[Place]) -> None:
    """In `player,model`, the players may be mere seats, which the models take in turn."""
    table = account.table
    if len(table.values(column)) <= len({place.player for place in places}):
        return
    if not holds_numbers(table, column):
        [chosen] = account.read["players"]
        raise account.refusal(
            f"both {chosen} and {column} may name the players; pass {option('players', [chosen])} "
            f"or {option('players', [column])}"
        )


def _is_named_like_team(column: Column) -> bool:
    terms = set(column.terms)
    return bool(terms & _TEAM) and terms <= {*_TEAM, *headings.SUFFIXES}


def _follows_teams(matches: Matches, cells: Sequence[str], places: Sequence[Place]) -> bool:
    """Whether all the members of a team have one cell, as they have one colour."""
    for rows in matches:
        teams = {places[row].team for row in rows}
        if len({(places[row].team, cells[row]) for row in rows}) > len(teams):
            return False
    return True


def _joins(matches: Matches, cells: Sequence[str]) -> bool:
    """Whether some players of a match, but not all, have one cell."""
    return any(1 < len({cells[row] for row in rows}) < len(rows) for rows in matches)


def _divides_evenly(matches: Matches, cells: Sequence[str]) -> bool:
    """Whether the cells cut the matches into equal groups of two or more, and not by chance."""
    divided = []
    for rows in matches:
        own = [cells[row] for row in rows]
        sizes = Counter(own)
        if len(set(sizes.values())) > 1 or min(sizes.values()) < 2:
            return False
        if len(sizes) > 1:
            divided.append(own)
    if len(divided) >= _BEYOND_CHANCE:
        return True
    # In so few matches, it takes labels whose rows stand together.
    is_label = any(truth(cell) is None for own in divided for cell in own)
    return is_label and all(len(list(itertools.groupby(own))) == len(set(own)) for own in divided)
