"""A population's members: their values, and the copies that a contest calls for."""

import random
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import queueing
from selfplay_api.services.operations import files
from selfplay_api.services.training import menagerie
from selfplay_api.store.tables import JobRow, LeagueRow, MemberEventRow, PlayerRow, SnapshotRow
from selfplay_league.core import members
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.selection import placings
from selfplay_league.wire.population import Contestant, ContestResult, EventKind


def join(session: Session, job: JobRow) -> None:
    """Give the learner of a train job its first values, if it is a member and has none."""
    player = job.player
    assert player is not None
    settings = job.league.settings
    if player.tuned is None and player.name in settings.members:
        rng = random.Random(f"{job.seed}:start")
        player.tuned = members.starting_values(settings, player.name, rng)
        _record(session, player, "started")


def retune(session: Session, league: LeagueRow, was: LeagueSettings) -> None:
    """Bring the members in line with the league's new settings."""
    now = league.settings
    for player in member_rows(session, league):
        assert player.tuned is not None
        values = None
        if player.name in now.members:
            rng = random.Random(f"{player.name}:{player.role}:{player.steps}")
            values = members.retuned_values(was, now, player.name, player.tuned, rng)
        if values is None or not now.population.share:
            player.contest_id = None
        if values != player.tuned:
            player.tuned = values
            _record(session, player, "retuned")
    for job in queueing.open_jobs(session, JobRow.league_id == league.id, JobRow.kind == "train"):
        join(session, job)


def member_rows(session: Session, league: LeagueRow) -> Sequence[PlayerRow]:
    """In the order of their first jobs."""
    query = select(PlayerRow).filter_by(league_id=league.id).where(PlayerRow.tuned.is_not(None))
    return session.scalars(query.order_by(PlayerRow.id)).all()


def steps_to_contest(league: LeagueRow, player: PlayerRow, steps: int) -> int | None:
    """From so many of its steps on. None if it plays in no contests."""
    rules = league.settings.population
    if player.tuned is None or not rules.share:
        return None
    interval = rules.interval or league.settings.training.snapshot_every
    return interval - steps % interval


def select_and_copy(
    session: Session, contest: JobRow, field: Sequence[SnapshotRow], entries: Entries
) -> None:
    """Each of the `field` is the newest of a member that has not trained since."""
    settings = contest.league.settings
    rng = random.Random(f"{contest.seed}:selection")
    by_id = {each.id: each for each in field}
    damaged = files.damaged(session, [each.player.learner or "" for each in field])
    uncopyable = [each.id for each in field if each.player.learner in damaged]
    measure = settings.rating.pairwise_measure
    for placing in placings(entries, list(by_id), measure, settings.population, rng, uncopyable):
        entry = by_id[placing.snapshot]
        leader = by_id[placing.leader]
        kind: EventKind = "kept"
        if placing.copies:
            kind = "copied"
            _copy(session, entry.player, leader)
        elif placing.is_among_last and settings.population.ranges:
            # Or members that all learn nothing would stay level, and so keep their values for ever.
            kind = "explored"
        if kind != "kept":
            values = entry.player.tuned or {}
            entry.player.tuned = members.perturbed_values(settings.population, values, rng)
        result = ContestResult(
            job=contest.id,
            entry=_contestant(entry),
            rank=placing.rank,
            leader=_contestant(leader),
            gap=placing.gap,
        )
        _record(session, entry.player, kind, result)


def _copy(session: Session, player: PlayerRow, leader: SnapshotRow) -> None:
    """A save holds the weights and all of the algorithm's state. Both now refer to the one file."""
    files.touch(session, player.learner)  # a backup under way may still want the last save
    player.learner = leader.player.learner
    player.tuned = leader.player.tuned
    player.generation = leader.player.generation
    player.parent_id = leader.id
    menagerie.forget(session, player)


def _contestant(snapshot: SnapshotRow) -> Contestant:
    return Contestant(
        snapshot=snapshot.id,
        name=snapshot.name,
        player=snapshot.player.name,
        steps=snapshot.steps or 0,
    )


def _record(
    session: Session, player: PlayerRow, kind: EventKind, contest: ContestResult | None = None
) -> None:
    session.add(
        MemberEventRow(
            player=player,
            steps=player.steps,
            kind=kind,
            values=player.tuned or {},
            contest=contest,
        )
    )
