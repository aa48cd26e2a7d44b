"""From a file of results to its leaderboard, with no server."""

from collections.abc import Iterable, Sequence
from typing import get_args

from selfplay_league.core.errors import BadInput
from selfplay_league.core.leaderboard import Leaderboard, Measure, Standing
from selfplay_league.core.names import unknown
from selfplay_league.ratings.entries import Entries, seat_number
from selfplay_league.ratings.standings import MEAN, standings
from selfplay_league.results.matches import ImportedRound
from selfplay_league.results.meanings import ColumnMeanings
from selfplay_league.results.reading import read_results


def rate_results(
    file: bytes,
    role: str | None = None,
    anchor: str | None = None,
    *,
    columns: ColumnMeanings | None = None,
    measure: Measure = "wins",
) -> list[Standing]:
    """Best first, as importing the file into a new league would rank it.

    `anchor` is the player whose `elo` is 0, or `mean`. Unset, it is `random` if that has played.
    `measure` is what ranks count: who `wins`, or the size of the `score`.
    """
    return rate_rounds(read_results(file, columns).rounds, role, anchor, measure).items


def rate_rounds(
    rounds: Iterable[ImportedRound], role: str | None, anchor: str | None, measure: Measure
) -> Leaderboard:
    if measure not in get_args(Measure):
        raise BadInput(unknown("measure", measure, get_args(Measure)))
    rounds = _of_role(list(rounds), role)
    matches = [(index, match) for index, round in enumerate(rounds) for match in round.matches]
    names = sorted({place.player for _, match in matches for place in match.places})
    if anchor and anchor not in (MEAN, *names):
        raise BadInput(unknown("anchor", anchor, (MEAN, *names)))

    ids = {name: id for id, name in enumerate(names, 1)}
    entries = Entries.from_rows(
        (round, number, ids[player], score, seat_number(seat), seat_number(team))
        for number, (round, match) in enumerate(matches)
        for player, score, seat, team in match.places
    )
    numbered = (round.with_ids(ids) for round in rounds)
    return standings(entries, numbered, dict(enumerate(names, 1)), anchor, measure)


def _of_role(rounds: Sequence[ImportedRound], role: str | None) -> Sequence[ImportedRound]:
    roles = sorted({round.role for round in rounds})
    if not role and len(roles) > 1:
        raise BadInput(f"the file has the roles {', '.join(roles)}; name one as `role`")
    if role and role not in roles:
        raise BadInput(unknown("role", role, filter(None, roles)))
    return [round for round in rounds if round.role == (role or roles[0])]
