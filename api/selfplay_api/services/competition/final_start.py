"""Starting the final of a league whose deadline has passed."""

import random
import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.competition import deadline, final_field, finals
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.store.columns import now
from selfplay_api.store.tables import (
    ArrivalRow,
    CompetitionRow,
    FinalRow,
    LeagueRow,
    PlayerRow,
    SnapshotRow,
)
from selfplay_league.core.libraries import entry_of
from selfplay_league.core.spec import Options
from selfplay_league.matchmaking.lineups import new_seed
from selfplay_league.ratings.final_design import taking_part

_DUE = select(CompetitionRow.league_id).where(
    CompetitionRow.due_at <= now(), leagues.is_kept(CompetitionRow.league_id)
)


def ready(session: Session) -> list[int]:
    """The leagues whose finals can start."""
    due = session.scalars(_DUE).all()
    return [id for id in due if not waiting_for(session, leagues.get(session, id))]


def waiting_for(session: Session, league: LeagueRow) -> str | None:
    """What keeps it from starting."""
    due_at = finals.competition(session, league).due_at
    if due_at is None or deadline.clock(session) < due_at + deadline.GRACE_SECONDS:
        return "the deadline"
    if league.state != "ready":
        return "a worker to load the league's game"
    storing = select(ArrivalRow.id).filter_by(league_id=league.id)
    if session.scalar(storing.where(ArrivalRow.expires_at > now()).limit(1)):
        return "an upload that arrived in time to be stored"
    pending = select(SnapshotRow.id).filter_by(league_id=league.id, state="pending")
    pending = pending.filter_by(is_candidate=False)
    if session.scalar(pending.join(PlayerRow).filter_by(kind="entrant").limit(1)):
        return "the uploads that arrived in time to be checked"
    return None


def start(session: Session, league_id: int) -> None:
    """Fix each role's field, rules and secret. Starting twice changes nothing."""
    league = leagues.lock(session, league_id)
    if waiting_for(session, league):
        return
    competition = finals.competition(session, league)
    competition.due_at = None
    curriculum = league.curricula[-1].digest if league.curricula else None
    options = league.options | _unseen(league, has_own_tasks=competition.tasks is not None)
    for role in leagues.spec(league).roles:
        finalists = final_field.finalists(session, league, role)
        for each in finalists:
            snapshot = snapshots.find(session, each.snapshot)
            snapshot.finalist = True
            snapshots.forget_faults(snapshot)
        rules = final_field.rules(league, len(taking_part(finalists, "entrant")))
        earlier = len(finals.versions(session, league, role.name))
        moved = "the deadline was moved to" if earlier else "the deadline was"
        final = FinalRow(
            league=league,
            role=role.name,
            version=earlier + 1,
            reason=f"{moved} {rules.deadline.isoformat()}",
            rules=rules,
            settings=league.settings,
            options=options,
            curriculum=competition.tasks or curriculum,
            secret=new_secret(),
            finalists=finalists,
        )
        session.add(final)


def new_secret() -> str:
    return secrets.token_hex(16)


def _unseen(league: LeagueRow, has_own_tasks: bool) -> Options:
    """The options that give the game new maps and tasks, if it has such things."""
    library = entry_of(league.game or "")
    names = [library.map_option]
    if library.curricula and league.game in library.curricula.games and not has_own_tasks:
        names.append(library.curricula.task_option)
    return {name: new_seed(random.SystemRandom()) for name in names if name}
