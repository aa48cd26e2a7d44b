"""What a league takes on disk."""

from selfplay_league.core.records import Record


class RecordsUse(Record):
    count: int
    bytes: int
    """An estimate from a sample of the rows, without the database's indexes."""


class DiskUse(Record):
    league: str
    bytes: int
    """Its files and its records together."""
    files: int
    """Checkpoints, uploads, learners, curricula and replays."""
    file_bytes: int
    shared_bytes: int
    """Of those, what other leagues use too, so that deleting this one would not free it."""
    matches: RecordsUse
    jobs: RecordsUse
    logs: RecordsUse
    metrics: RecordsUse
    other: RecordsUse
    """Players, snapshots, ratings, results by task and the like."""
