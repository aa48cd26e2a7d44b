"""A final as each reader may see it. Nothing else shows a final's results."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.competition import (
    final_field,
    final_flags,
    final_rounds,
    final_start,
    finals,
    task_labels,
)
from selfplay_api.services.jobs import jobs
from selfplay_api.store.tables import FinalRow, LeagueRow, SnapshotRow, TokenRow
from selfplay_league.core.errors import Conflict, Forbidden, NotFound
from selfplay_league.core.finals import FinalExport, FinalTable
from selfplay_league.ratings.final_design import MATCHES_A_ROUND, taking_part
from selfplay_league.wire.finals import Final, FinalEntry, FinalVersion


def view(
    session: Session, league: LeagueRow, role: str, version: int | None, token: TokenRow | None
) -> Final:
    """With no `version`, that of the present deadline, which may be yet to start."""
    versions = finals.versions(session, league, role)
    final = _find(session, league, versions, version)
    may_see = _may_see(league, token)
    disqualified = finals.competition(session, league).disqualified
    entries = _playing(session, final) if final else _entered(session, league, role)
    flags = final_flags.flags(session, league, role) if _is_admin(token) else []
    table = FinalTable()
    task_names = {}
    if final and may_see:
        table = final.table
        flags += _faults(final, token)
        if task_labels.may_know_names(final, token):
            task_names = final.task_names
    return Final(
        **dict(table),
        state=final.state if final else "waiting",
        role=role,
        version=final.version if final else len(versions) + 1,
        rules=final.rules if final else final_field.rules(league, len(entries)),
        hidden=league.settings.competition.hidden,
        matches=MATCHES_A_ROUND * final.played if final else 0,
        waiting_for=_waiting_for(session, league, final, token),
        entries=[_entry(each) for each in entries if _speaks_for(token, league, each.player.name)],
        disqualified={
            player: reason
            for player, reason in disqualified.items()
            if may_see or _speaks_for(token, league, player)
        },
        flags=flags,
        task_names=task_names,
        versions=[_version(each, may_see) for each in versions],
    )


def export(
    session: Session, league: LeagueRow, role: str, version: int | None, token: TokenRow | None
) -> FinalExport:
    """Its seeds are shown to nobody until it is done."""
    final = _find(session, league, finals.versions(session, league, role), version)
    if not _may_see(league, token):
        raise Forbidden(f"the final of {league.name} is hidden until its organiser publishes it")
    if final is None or final.state != "done":
        state = final.state if final else "waiting"
        raise Conflict(f"this final of {league.name} is {state}, and only one that is done exports")
    return FinalExport(
        league=league.name,
        role=role,
        version=final.version,
        reason=final.reason,
        game=league.game or "",
        options=final.options,
        curriculum=final.curriculum,
        rules=final.rules,
        finalists=final.finalists,
        table=final.table,
        rounds=final_rounds.counted(session, final),
    )


def _find(
    session: Session, league: LeagueRow, versions: list[FinalRow], version: int | None
) -> FinalRow | None:
    """None for one that is waiting."""
    if version is not None and version <= len(versions):
        return versions[version - 1]
    if league.settings.competition.deadline is None:
        raise NotFound(f"{league.name} has no competition.deadline, and so no final to come")
    is_waiting = not finals.has_started(session, league)
    newest = len(versions) + 1 if is_waiting else len(versions)
    if version not in (None, newest):
        raise NotFound(f"the final of {league.name} has no version {version}; the last is {newest}")
    return None if is_waiting else versions[-1]


def _is_admin(token: TokenRow | None) -> bool:
    return token is not None and token.scope == "admin"


def _may_see(league: LeagueRow, token: TokenRow | None) -> bool:
    return _is_admin(token) or not league.settings.competition.hidden


def _speaks_for(token: TokenRow | None, league: LeagueRow, player: str) -> bool:
    is_own = token is not None and (token.league, token.player) == (league.name, player)
    return is_own or _is_admin(token)


def _playing(session: Session, final: FinalRow) -> list[SnapshotRow]:
    ids = [each.snapshot for each in taking_part(final.finalists, "entrant")]
    query = select(SnapshotRow).where(SnapshotRow.id.in_(ids)).order_by(SnapshotRow.name)
    return list(session.scalars(query))


def _entered(session: Session, league: LeagueRow, role: str) -> list[SnapshotRow]:
    """Those that would play if the final started now."""
    disqualified = finals.competition(session, league).disqualified
    entries = final_field.entries(session, league, role)
    return [each for each in entries if each.player.name not in disqualified]


def _entry(snapshot: SnapshotRow) -> FinalEntry:
    return FinalEntry(
        player=snapshot.player.name,
        snapshot=snapshot.id,
        name=snapshot.name,
        chosen=snapshot.chosen,
    )


def _faults(final: FinalRow, token: TokenRow | None) -> list[str]:
    """Of the reader's own entries, since a fault may quote an entry's code."""
    return [
        f"{each.name}: {final.faults[each.name]}"
        for each in final.finalists
        if each.name in final.faults and _speaks_for(token, final.league, each.player)
    ]


def _waiting_for(
    session: Session, league: LeagueRow, final: FinalRow | None, token: TokenRow | None
) -> str | None:
    if final is None:
        return final_start.waiting_for(session, league)
    if final.state != "running" or not _is_admin(token):
        return None
    open_jobs = finals.open_jobs(session, final)
    if final.trouble or not open_jobs or any(job.lease_ends_at for job in open_jobs):
        return final.trouble
    return jobs.view(session, open_jobs[0]).waiting_for


def _version(final: FinalRow, may_see: bool) -> FinalVersion:
    version = FinalVersion.model_validate(final, from_attributes=True)
    return version if may_see else version.model_copy(update={"reason": None})
