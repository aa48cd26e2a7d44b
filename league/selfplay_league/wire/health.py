"""What may be wrong with a league's training."""

from typing import Literal

from selfplay_league.records import Record

FindingKind = Literal["forgetting", "cycling", "collapse", "repeats", "alike", "unused", "stalled"]


class Finding(Record):
    kind: FindingKind
    player: str | None
    message: str
    remedy: str
