"""A seat whose policy fails loses, whatever the rest of its match brings."""

from collections.abc import Collection, Sequence

from selfplay_league.core.records import Natural, Record


class Forfeit(Record):
    """One policy's, in one match."""

    seats: list[Natural]
    reason: str
    """Of the first of them."""


def forfeits_last(
    scores: Sequence[Sequence[float]], forfeits: Sequence[Collection[Forfeit]]
) -> list[list[float]]:
    """A round's scores by match and seat, with each forfeit's below those of all who played on."""
    lost = [{seat for forfeit in match for seat in forfeit.seats} for match in forfeits]
    played_on = [
        score
        for match, seats in zip(scores, lost, strict=True)
        for seat, score in enumerate(match)
        if seat not in seats
    ]
    lowest = min(map(min, scores))
    if lowest in played_on:
        lowest -= max(1, abs(lowest) * 1e-6)
    return [
        [lowest if seat in seats else score for seat, score in enumerate(match)]
        for match, seats in zip(scores, lost, strict=True)
    ]
