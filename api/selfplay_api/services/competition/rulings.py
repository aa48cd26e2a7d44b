"""Disqualifying and reinstating entrants. Each gives a final that has started a new version."""

from typing import Literal

from sqlalchemy import insert, literal, select
from sqlalchemy.orm import Session

from selfplay_api.services.competition import final_rounds, finals
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.store.tables import FinalRoundRow, FinalRow, LeagueRow, PlayerRow
from selfplay_league.core.errors import Conflict, NotFound
from selfplay_league.core.names import unknown
from selfplay_league.ratings.final_design import taking_part


def disqualify(session: Session, name: str, player: str, reason: str) -> None:
    league = _lock_with_entrant(session, name, player)
    competition = finals.competition(session, league)
    if earlier := competition.disqualified.get(player):
        raise Conflict(f"{player} is already disqualified from {name}: {earlier}")
    competition.disqualified = competition.disqualified | {player: reason}
    session.add(competition)
    for final in _seating(session, league, player):
        _revise(session, final, player, "disqualified", f"{player} was disqualified: {reason}")


def reinstate(session: Session, name: str, player: str, reason: str) -> None:
    """For one that was disqualified, or whose entry was withdrawn for its faults."""
    league = _lock_with_entrant(session, name, player)
    competition = finals.competition(session, league)
    without = [
        final
        for final in _seating(session, league, player)
        if any(each.out for each in final.finalists if each.player == player)
    ]
    if not (without or player in competition.disqualified):
        raise Conflict(f"{player} is neither disqualified from {name} nor withdrawn from its final")
    competition.disqualified = {
        other: why for other, why in competition.disqualified.items() if other != player
    }
    for final in without:
        revised = _revise(session, final, player, None, f"{player} was reinstated: {reason}")
        # The others may have spent the budget, and it must have an entrant's share.
        share = final.rules.budget // max(1, len(taking_part(final.finalists, "entrant")))
        revised.rules = final.rules.model_copy(update={"budget": final.rules.budget + share})
        for each in final.finalists:
            if each.player == player:
                snapshots.forget_faults(snapshots.find(session, each.snapshot))


def _lock_with_entrant(session: Session, name: str, player: str) -> LeagueRow:
    league = leagues.lock_usable(session, name)
    query = select(PlayerRow.name).filter_by(league_id=league.id, kind="entrant")
    entrants = set(session.scalars(query))
    if player not in entrants:
        raise NotFound(unknown("entrant", player, entrants))
    return league


def _seating(session: Session, league: LeagueRow, player: str) -> list[FinalRow]:
    """The present deadline's finals that have one of the player's snapshots."""
    if not finals.has_started(session, league):
        return []
    newest = finals.newest(session, league)
    return [final for final in newest if any(each.player == player for each in final.finalists)]


def _revise(
    session: Session, old: FinalRow, player: str, out: Literal["disqualified"] | None, reason: str
) -> FinalRow:
    """The new version keeps every round, so the others' results are not drawn a second time."""
    finals.stop(session, old)
    new = FinalRow(
        league=old.league,
        role=old.role,
        version=old.version + 1,
        reason=reason,
        rules=old.rules,
        settings=old.settings,
        options=old.options,
        curriculum=old.curriculum,
        secret=old.secret,
        finalists=[
            each.model_copy(update={"out": out}) if each.player == player else each
            for each in old.finalists
        ],
        planned=old.planned,
        faults=old.faults,
        task_names=old.task_names,
    )
    session.add(new)
    session.flush()
    copied = [each for each in FinalRoundRow.__table__.c if each.name != "final_id"]
    rows = select(literal(new.id), *copied).where(FinalRoundRow.final_id == old.id)
    names = ["final_id", *(each.name for each in copied)]
    session.execute(insert(FinalRoundRow).from_select(names, rows))
    final_rounds.count_played(session, new)
    finals.wake_steward(session)
    return new
