"""What a job's source submissions did, cut to fit its report."""

from selfplay_league.play.seating import Confined, Roster
from selfplay_league.policies.confined.reasons import plain
from selfplay_league.wire.work import SourceReport

_PRINTED_IN_ALL = 32_000  # characters; a part's outcome is one JSON body


def source_reports(roster: Roster) -> dict[int, SourceReport]:
    sources = {key: each.activity for key, each in roster.items() if isinstance(each, Confined)}
    printers = sum(bool(each.printed) for each in sources.values())
    most = _PRINTED_IN_ALL // max(1, printers)
    return {
        key: SourceReport(seconds=each.seconds, printed=plain(each.printed, most))
        for key, each in sources.items()
    }
