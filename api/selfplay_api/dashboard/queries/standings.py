"""A role's leaderboard, in any order, and its learners' ratings against their training."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.dashboard.addresses import league_path
from selfplay_api.dashboard.charts import Chart, Point, Series
from selfplay_api.dashboard.figures import rating
from selfplay_api.services.rating import ratings
from selfplay_api.store.tables import LeagueRow, SnapshotRow
from selfplay_api.store.tables.leagues import NOT_SET_ASIDE
from selfplay_league.core.leaderboard import Standing

Column = Literal[
    "rank", "name", "weighted_score", "margin", "elo", "p_best", "score", "matches", "steps"
]

_MOST_LEARNERS = 6
_MOST_LEVELS = 3


@dataclass(frozen=True)
class Standings:
    everyone: list[Standing]  # best first, with the retired
    retired: set[int]

    def listed(self, retired: bool = False) -> list[Standing]:
        """Ranked as the API's leaderboard ranks them."""
        kept = (each for each in self.everyone if retired or each.snapshot not in self.retired)
        return [
            each if each.rank == rank else each.model_copy(update={"rank": rank})
            for rank, each in enumerate(kept, 1)
        ]


def of_role(session: Session, league: LeagueRow, role: str) -> Standings:
    retired = select(SnapshotRow.id).filter_by(league_id=league.id, state="retired")
    everyone = ratings.leaderboard(session, league, role, retired=True).items
    return Standings(everyone, set(session.scalars(retired)))


def set_aside(session: Session, standings: Sequence[Standing]) -> set[int]:
    """Those of these snapshots that play no matches for now."""
    among = SnapshotRow.id.in_([each.snapshot for each in standings])
    return set(session.scalars(select(SnapshotRow.id).where(among, ~NOT_SET_ASIDE)))


def ordered(standings: Sequence[Standing], column: Column, descending: bool) -> list[Standing]:
    """Those with nothing in that column come last either way."""
    if column == "name":  # main@9 before main@10
        return sorted(
            standings, key=lambda each: (each.player.casefold(), each.snapshot), reverse=descending
        )
    known = list[Standing]()
    blank = list[Standing]()
    for each in standings:
        unrated = column == "elo" and each.caveat == "unplayed"
        if unrated or getattr(each, column) is None:
            blank.append(each)
        else:
            known.append(each)
    return sorted(known, key=lambda each: getattr(each, column), reverse=descending) + blank


def scale(standings: Sequence[Standing]) -> tuple[float, float]:
    """The ends of the axis that these intervals are drawn on."""
    played = [rating(each) for each in standings if each.caveat != "unplayed"]
    low = min((min(each.low, each.value) for each in played), default=0)
    high = max((max(each.high, each.value) for each in played), default=0)
    return low, high if high > low else low + 1


def curve(league: LeagueRow, standings: Standings) -> Chart | None:
    """The best learners, with the best of those who do not learn as levels."""
    learners = defaultdict(list)
    others = dict[str, Standing]()
    for each in standings.everyone:
        if each.caveat == "unplayed":
            continue
        if each.steps is None:
            others.setdefault(each.player, each)
            continue
        link = league_path(league.name, "snapshots", each.snapshot)
        figure = rating(each)
        point = Point(
            x=each.steps,
            y=figure.rounded(figure.value),
            low=figure.rounded(figure.low),
            high=figure.rounded(figure.high),
            name=each.name,
            link=link,
        )
        learners[each.player].append(point)
    if not learners:
        return None
    # In order of name, so that a learner keeps its colour when it is overtaken.
    series = [
        Series(name=name, style="band", points=sorted(learners[name], key=lambda point: point.x))
        for name in sorted(list(learners)[:_MOST_LEARNERS])
    ]
    ends = (0, max(each.points[-1].x for each in series))
    for each in list(others.values())[:_MOST_LEVELS]:
        figure = rating(each)
        points = [Point(x=x, y=figure.rounded(figure.value)) for x in ends]
        series.append(Series(name=each.name, style="level", points=points))
    return Chart(title="Rating against training steps", series=series)
