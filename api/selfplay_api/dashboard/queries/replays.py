"""Whether a match can be played again, to be watched."""

from sqlalchemy.orm import Session

from selfplay_api.services.leagues import snapshots
from selfplay_api.store.tables import MatchRow, SnapshotRow


def why_no_replay(session: Session, match: MatchRow) -> str | None:
    """Why it cannot be played again, if it cannot."""
    if match.seed is None or not match.round.league.game:
        return "This match was played elsewhere, so only its scores are here."
    for id in dict.fromkeys(match.lineup):
        snapshot = session.get_one(SnapshotRow, id)
        if snapshot.player.kind != "bot" and not (snapshot.digest and snapshot.keeps_files):
            return f"The checkpoint of {snapshot.name} is no longer kept."
        if snapshots.why_set_aside(snapshot):
            return f"{snapshot.name} is set aside for now."
    return None
