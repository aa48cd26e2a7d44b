"""Which of a player's snapshots stay active."""

from collections.abc import Collection, Sequence

from selfplay_league.core.settings import RetentionSettings

_DEFAULT_KEEP_LAST = 10


def to_retire(
    numbers: Sequence[int], needed: Collection[int], rules: RetentionSettings
) -> list[int]:
    """Of the active snapshots' numbers, oldest first. `needed` are those in the Nash mixture."""
    if not (rules.keep_last or rules.thin or rules.keep_nash):
        return []
    last = rules.keep_last or _DEFAULT_KEEP_LAST

    def stays(number: int) -> bool:
        # A number that 2**k divides lives 2**k times as long, so each doubling of age keeps
        # as many as the one before.
        age = numbers[-1] - number
        power_of_two = number & -number  # the largest that divides it
        survives_thinning = rules.thin and age < last * power_of_two
        return survives_thinning or (rules.keep_nash and number in needed)

    return [number for number in numbers[:-last] if not stays(number)]
