"""Entering a snapshot's weights again, to play in another way."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs.kinds import admit
from selfplay_api.services.leagues import leagues, players, snapshots
from selfplay_api.store.tables import LeagueRow, PlayerRow, SnapshotRow, TokenRow
from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.errors import BadInput, Conflict
from selfplay_league.core.plays import check_within_limit, simulations_of
from selfplay_league.core.searching import check_can_search
from selfplay_league.core.settings import NetworkSettings
from selfplay_league.wire.leagues import IN_PLAY, VariantRequest


def enter(session: Session, original: SnapshotRow, request: VariantRequest) -> SnapshotRow:
    """As an upload of its checkpoint would be: pending, until a worker has played its trial."""
    league = original.league
    plays = request.plays
    digest = snapshots.checkpoint_digest(original)
    snapshots.check_not_set_aside(original)
    _check_way_to_play(original, plays)
    name = request.player or f"{original.player.name}-{plays}"
    if not request.player:
        _check_nobody_has_joined_as(session, league, name)
    entrant = players.named(session, league, original.player.role, name, "entrant")
    _check_has_no_entry(session, league, entrant)

    key = digest_of(f"{digest} as {plays}".encode())
    if known := session.scalar(select(SnapshotRow).filter_by(player_id=entrant.id, upload_key=key)):
        if known.state in IN_PLAY:
            return known
        known.upload_key = None
        session.flush()
    variant = snapshots.add(
        session,
        league,
        entrant,
        upload=digest,
        upload_options=UploadOptions(plays=plays),
        upload_key=key,
        plays=plays,
        steps=original.steps,
        parent_id=original.id,
    )
    admit.check_upload(session, variant)
    return variant


def _check_way_to_play(original: SnapshotRow, plays: str) -> None:
    if original.is_source:
        raise BadInput(f"{original.name} is source, which decides for itself how it plays")
    if original.plays == plays:
        raise BadInput(f"{original.name} plays by `{plays}` already; name another way")
    if simulations_of(plays):
        check_can_search(leagues.spec(original.league), NetworkSettings(), f"`{plays}`")
        check_within_limit(plays, original.league.settings.submissions.simulations)


def _check_nobody_has_joined_as(session: Session, league: LeagueRow, name: str) -> None:
    tokens = select(TokenRow.id).filter_by(league=league.name, player=name, revoked_at=None)
    if session.scalar(tokens.where(TokenRow.joined_with.is_not(None))):
        raise Conflict(
            f"an entrant has joined as {name!r}, and could download these weights; "
            "name another player for the variant"
        )


def _check_has_no_entry(session: Session, league: LeagueRow, entrant: PlayerRow) -> None:
    has_entry = any(each.parent_id is None for each in snapshots.active(session, entrant))
    if has_entry and league.settings.competition.deadline:
        raise Conflict(
            f"a variant plays in no final, and could retire the entry of {entrant.name!r}; "
            "name another player for it"
        )
