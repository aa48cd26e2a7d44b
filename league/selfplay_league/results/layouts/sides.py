"""The layout of sides: a row for each match, with columns that name who was on each side."""

from collections.abc import Sequence
from itertools import groupby

from selfplay_league.core.errors import BadInput
from selfplay_league.results import headings
from selfplay_league.results.cells import read_counts, read_seats, read_texts, refuse_too_many
from selfplay_league.results.columns import ColumnAccount, option
from selfplay_league.results.layouts import side_outcomes
from selfplay_league.results.layouts.context import Contexts, refuse_unread_weights, take_context
from selfplay_league.results.layouts.side_columns import SideColumns
from selfplay_league.results.layouts.side_doubts import refuse_other_players, refuse_unread_count
from selfplay_league.results.matches import (
    ImportedMatch,
    PackedMatches,
    Place,
    match_from_plain,
    plain_match,
)
from selfplay_league.results.packed import merge_sorted
from selfplay_league.results.table import Column, ResultsTable


def read_sides(account: ColumnAccount, sides: Sequence[SideColumns]) -> PackedMatches:
    table = account.table
    members = [column for side in sides for column in side.members]
    has_teams = len(account.teams) >= 2
    is_guessed = not has_teams and not account.said("players")
    account.take("teams" if has_teams else "players", members)
    if is_guessed and (twin := account.find(column.word for column in members)):
        raise account.refusal(f"two columns are named {twin}; rename one")
    context = take_context(account)
    seat_columns = [_take_seat(account, side) for side in sides]
    refuse_other_players(account, sides)
    _pass_over_mirrors(table, sides, seat_columns)
    count = account.take_one("count", ["count"])
    outcomes = side_outcomes.read_outcomes(account, sides)
    refuse_unread_weights(account)

    contexts = Contexts(table, context)
    if is_guessed and sides[1].mark == "opponent":
        _refuse_double_listing(account, members, contexts)
    lineups = _Lineups(table, sides, seat_columns, has_teams)
    counts = read_counts(table, count)
    matches = PackedMatches(
        contexts.match(row, lineups.places(row, scores)) for row, scores, _ in outcomes
    )
    if not (count or "tallies" in account.read):
        refuse_unread_count(account, matches)
        return matches
    copies = [counts[row] * times for row, _, times in outcomes]
    refuse_too_many(sum(copies))
    return _evenly_mixed(matches, copies)


def _evenly_mixed(matches: Sequence[ImportedMatch], copies: Sequence[int]) -> PackedMatches:
    """Each result so many times, spread evenly among the others of its date.

    Counts have no order, but the live rating follows one: 90 wins and then 10 losses would leave
    the loser with the higher `mu`.
    """
    mixed = PackedMatches()
    for _, day in groupby(zip(matches, copies, strict=True), lambda each: each[0].date):
        timed = (
            (copy / times, index, plain_match(match))
            for index, (match, times) in enumerate(day)
            for copy in range(times)
        )
        for _, _, plain in merge_sorted(timed):
            mixed.append(match_from_plain(plain))
    return mixed


def _take_seat(account: ColumnAccount, side: SideColumns) -> Column | None:
    if side.mark is None:
        return None
    return account.take_one("seats", headings.marked(["seat"], side.mark))


def _pass_over_mirrors(
    table: ResultsTable, sides: Sequence[SideColumns], seats: Sequence[Column | None]
) -> None:
    """They say nothing of strength. Where they name different seats, they are kept."""
    lineups = zip(*(_lineup_keys(table, side) for side in sides), strict=True)
    seatings = zip(*(table.cells(column) for column in seats), strict=True)
    mirrors = [
        all(lineup) and len(set(lineup)) == 1 and len(set(seating)) == 1
        for lineup, seating in zip(lineups, seatings, strict=True)
    ]
    table.pass_over(mirrors, "a player met itself")


def _lineup_keys(table: ResultsTable, side: SideColumns) -> list[str]:
    """For each row, the side's names as one text that is the same in any order."""
    members = [table.cells(column) for column in side.members]
    if len(members) == 1:
        return members[0]
    return ["\t".join(sorted(names)).strip() for names in zip(*members, strict=True)]


def _refuse_double_listing(
    account: ColumnAccount, members: Sequence[Column], contexts: Contexts
) -> None:
    """A log of `player,opponent` often has each match twice, once for each of the two."""
    table = account.table
    labels = contexts.labels if any(contexts.labels) else contexts.dates
    listed = set(zip(labels, table.cells(members[0]), table.cells(members[1]), strict=True))
    if listed and all(label and (label, other, one) in listed for label, one, other in listed):
        raise account.refusal(
            "every match seems to be listed twice, once for each player; if so pass "
            f"{option('players', members[:1])}, to read a row for each player, and if not "
            f"{option('players', members)}"
        )


class _Lineups:
    """Who is on each side in each row."""

    def __init__(
        self,
        table: ResultsTable,
        sides: Sequence[SideColumns],
        seats: Sequence[Column | None],
        has_teams: bool,
    ) -> None:
        self._table = table
        self._has_teams = has_teams
        self._members = [
            (index, read_texts(table, column), read_seats(table, seat))
            for index, (side, seat) in enumerate(zip(sides, seats, strict=True))
            for column in side.members
        ]

    def places(self, row: int, scores: Sequence[float | None]) -> list[Place]:
        """`scores` has one for each side. A blank name is a place that nobody took."""
        places = []
        playing = set()
        for side, names, seats in self._members:
            score = scores[side]
            if names[row]:
                if score is None:
                    raise BadInput(f"{self._table.where(row)}: the score is missing")
                team = str(side + 1) if self._has_teams else None
                places.append(Place(names[row], score, seats[row], team))
                playing.add(side)
        if len(playing) < 2:
            raise BadInput(f"{self._table.where(row)}: a player's name is missing")
        return places
