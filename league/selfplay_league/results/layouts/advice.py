"""What to suggest where the sides are known, but not who won. Nothing is read on its word."""

import re
from collections.abc import Sequence

from selfplay_league.results.cells import holds_numbers
from selfplay_league.results.columns import option
from selfplay_league.results.headings import SCORE
from selfplay_league.results.table import Column, ResultsTable

BOTH_SCORES = re.compile(r"(\d+(?:[.,]\d+)?) ?[-:\u2013] ?(\d+(?:[.,]\d+)?)")


def outcome_advice(table: ResultsTable, columns: Sequence[Column], sides: int) -> str:
    """The option that would most likely read the outcome from these columns."""
    numbers = [column for column in columns if holds_numbers(table, column)]
    scores = [column for column in numbers if set(SCORE).intersection(column.terms)]
    tallies = [column for column in numbers if re.search("win|won|loss|draw|tie", column.word)]
    winners = [column for column in columns if re.search("winner|result", column.word)]
    both = [each for each in columns if any(map(BOTH_SCORES.fullmatch, table.values(each)))]
    if len(scores) >= sides:
        guess = option("scores", scores[:sides])
    elif sides == 2 and len(tallies) in (2, 3):
        guess = option("tallies", tallies)
    elif sides == 2 and both:
        guess = option("scores", both[:1])
    elif winners:
        guess = option("winner", winners[:1])
    elif len(numbers) >= sides:
        guess = option("scores", numbers[:sides])
    else:
        return "--scores or --winner"
    return f"--scores, --winner or --tallies (perhaps {guess})"
