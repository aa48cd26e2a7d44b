"""Working out a final's table again from its export, with no server."""

import math
from collections import Counter
from collections.abc import Iterator

from pydantic import ValidationError

from selfplay_league.core.errors import BadInput
from selfplay_league.core.finals import FinalExport, FinalRound, FinalStanding, FinalTable
from selfplay_league.core.records import explain
from selfplay_league.ratings.final_design import pairs_of
from selfplay_league.ratings.final_table import final_table
from selfplay_league.ratings.rounds import snapshot_scores

# `p_best` comes from random draws, which another version of numpy may make differently.
_TOLERANCES = {"p_best": 0.05}
_TOLERANCE = 1e-6


def read_export(data: bytes, source: str) -> FinalExport:
    try:
        return FinalExport.model_validate_json(data.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        raise BadInput(
            f"{source} is not a final's export, as `selfplay final export` writes it: "
            f"{explain(error.errors())}"
        ) from None


def recount(export: FinalExport) -> FinalTable:
    """From its rules, finalists and rounds alone."""
    names = {each.snapshot: each.name for each in export.finalists}
    if len(names) < len(export.finalists):
        raise BadInput("the export lists a finalist twice")
    pairs = set(pairs_of(export.finalists))
    numbers = Counter(round.number for round in export.rounds)
    for round in export.rounds:
        if numbers[round.number] > 1:
            raise BadInput(f"round {round.number} is in the export twice")
        if round.pair not in pairs:
            raise BadInput(
                f"round {round.number} is of {round.pair}, which is no pair of its field"
            )
        _check_seats(round)
        tried = {id for id, report in round.tasks.items() if report.tasks}
        if (round.tasks or export.rules.measure == "tasks") and tried != set(round.pair):
            raise BadInput(f"round {round.number} lacks its pair's results by task")
    if unmet := pairs - {round.pair for round in export.rounds}:
        first, second = min(unmet)
        raise BadInput(f"the export has no round of {names[first]} against {names[second]}")
    return final_table(export.rules, export.finalists, export.rounds)


def _check_seats(round: FinalRound) -> None:
    for match in round.matches:
        seats = len(match.lineup)
        if len(match.scores) != seats or max([*match.rated, *match.forfeited], default=0) >= seats:
            raise BadInput(f"round {round.number} has a match whose seats and scores do not agree")
    scores = snapshot_scores(round.matches)
    if scores.keys() != set(round.pair) or len({len(own) for own in scores.values()}) > 1:
        raise BadInput(f"the matches of round {round.number} do not seat its pair alike")


def differences(stated: FinalTable, found: FinalTable) -> Iterator[str]:
    """Where a table differs from its recount by more than rounding."""
    for stated_rows, found_rows in (
        (stated.items, found.items),
        (stated.baselines, found.baselines),
    ):
        stated_order = ", ".join(row.name for row in stated_rows)
        found_order = ", ".join(row.name for row in found_rows)
        if stated_order != found_order:
            yield f"it lists {stated_order}, and the rounds give {found_order}"
        else:
            for stated_row, found_row in zip(stated_rows, found_rows, strict=True):
                yield from _row_differences(stated_row, found_row)
    if stated.ties != found.ties:
        yield "its ties are not those that the rounds give"


def _row_differences(stated: FinalStanding, found: FinalStanding) -> Iterator[str]:
    for field, value in stated:
        recounted = getattr(found, field)
        if isinstance(value, float) and isinstance(recounted, float):
            tolerance = _TOLERANCES.get(field, _TOLERANCE)
            agrees = math.isclose(value, recounted, rel_tol=_TOLERANCE, abs_tol=tolerance)
        else:
            agrees = value == recounted
        if not agrees and field == "task_scores":
            yield f"{stated.name} has other scores by task than the rounds give"
        elif not agrees:
            yield f"{stated.name} has the {field} {value}, and the rounds give {recounted}"
