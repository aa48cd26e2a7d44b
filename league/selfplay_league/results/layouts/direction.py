"""Whether the higher or the lower score wins."""

from collections.abc import Sequence

from selfplay_league.results import headings
from selfplay_league.results.columns import ColumnAccount, listed
from selfplay_league.results.matches import ImportedMatch
from selfplay_league.results.table import Column

_PLACING = {*headings.RANK, "ranking", "position", "pos", "finish", "standing"}
_ADVICE = "pass --lower-is-better if 1 is the best, or else --higher-is-better"


def higher_wins(
    account: ColumnAccount, columns: Sequence[Column], values: dict[str, float]
) -> dict[str, float]:
    """The values of these columns' cells, negated if it is the lower that wins."""
    account.scores_negated = _is_lower_better(account, columns)
    return negated(values) if account.scores_negated else values


def negated(values: dict[str, float]) -> dict[str, float]:
    return {cell: 0.0 - value for cell, value in values.items()}  # which leaves no -0.0


def is_named_like_places(column: Column) -> bool:
    """`Ada's place` and `rank_1` are, and `lora_rank_8` is somebody's name."""
    terms = column.terms
    is_numbered_name = len(terms) > 2 and terms[-1].isdigit()
    return not is_numbered_name and not _PLACING.isdisjoint(terms[:1] + terms[-1:])


def _is_lower_better(account: ColumnAccount, scores: Sequence[Column]) -> bool:
    if account.lower_is_better is not None:
        return account.lower_is_better
    if len(scores) == 1 and scores[0].word in headings.RANK:
        return True
    if all(map(is_named_like_places, scores)):
        raise account.refusal(f"{listed(scores)} may hold places, not scores; {_ADVICE}")
    return False


def refuse_places_as_scores(account: ColumnAccount, matches: Sequence[ImportedMatch]) -> None:
    """For numbers under headings that do not say what they are."""
    if account.lower_is_better is not None or len(matches) < 3:
        return
    for match in matches:
        scores = sorted(place.score for place in match.places)
        if scores != list(range(1, len(scores) + 1)):
            return
    if any(len(match.places) > 2 for match in matches):
        raise account.refusal(
            f"every match has the numbers 1, 2, 3 and so on, like places; {_ADVICE}"
        )
