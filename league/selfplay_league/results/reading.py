"""From a file's bytes to rounds of matches. A file is taken whole or not at all."""

from collections import defaultdict
from typing import NamedTuple

from selfplay_league.core.errors import BadInput, TooLarge
from selfplay_league.results.columns import ColumnAccount, expected_words
from selfplay_league.results.csv_table import read_csv
from selfplay_league.results.json_table import is_json, read_json
from selfplay_league.results.layouts.choice import read_matches
from selfplay_league.results.matches import PackedMatches, PackedRounds
from selfplay_league.results.meanings import ColumnMeanings, FileReading, TableLayout
from selfplay_league.results.rounds import in_rounds, in_usual_spelling
from selfplay_league.results.table import ResultsTable
from selfplay_league.results.text import looks_garbled, read_file_text

MOST_BYTES = 2**27


class FileResults(NamedTuple):
    rounds: PackedRounds
    reading: FileReading
    zero_is_draw: bool
    """Whether its results are 1, 0 and -1."""
    names: dict[str, list[str]]
    """Its players, by role."""


def preview_results(file: bytes, columns: ColumnMeanings | None = None) -> FileReading:
    """How the file would be read, or `BadInput` that says why it would not."""
    return read_results(file, columns).reading


def read_results(data: bytes, columns: ColumnMeanings | None = None) -> FileResults:
    """Raises `BadInput` that names the row, if anything is broken or could mean two things."""
    if len(data) > MOST_BYTES:
        raise TooLarge(f"the file is too large: the limit is {MOST_BYTES:,} bytes")
    meanings = columns or ColumnMeanings()
    table, is_windows_1252 = _read_table(data, meanings)
    account = ColumnAccount(table, meanings)
    layout, matches = read_matches(account) if table.rows else (None, PackedMatches())
    if layout is None or not matches:
        raise BadInput(" ".join(["the file has no matches to rate.", *table.notes]).rstrip("."))
    account.refuse_unused_meanings()
    if is_windows_1252:
        _check_code_page(table, matches)
    # A league's export has `rated`, and in a league letter case tells players apart.
    if layout == "wide" or not any(column.word == "rated" for column in table.columns):
        matches = in_usual_spelling(matches)
    rounds = in_rounds(table, matches)
    names = _names(rounds)
    reading = _reading(account, layout, rounds, names)
    return FileResults(rounds, reading, account.zero_is_draw, names)


def _read_table(data: bytes, meanings: ColumnMeanings) -> tuple[ResultsTable, bool]:
    """The table, and whether it is in Windows-1252. Its text is not kept."""
    text, is_windows_1252 = read_file_text(data)
    table = read_json(text) if is_json(text) else read_csv(text, expected_words(meanings))
    return table, is_windows_1252


def _names(rounds: PackedRounds) -> dict[str, list[str]]:
    names = defaultdict[str, set[str]](set)
    for role, matches in rounds:
        for match in matches:
            names[role].update([place.player for place in match.places])
    return {role: sorted(own) for role, own in names.items()}


def _check_code_page(table: ResultsTable, matches: PackedMatches) -> None:
    first_rows = {each.player: match.row for match in reversed(matches) for each in match.places}
    accented = [name for name in first_rows if not name.isascii()]
    if garbled := next(filter(looks_garbled, accented), None):
        raise BadInput(
            f"{table.where(first_rows[garbled])}: the name {garbled!r} seems to be in an encoding "
            "that is not UTF-8 or Windows-1252; save the file as UTF-8"
        )
    if accented:
        table.notes.append(
            f"The file was read as Windows-1252. If {accented[0]!r} is misspelt, save it as UTF-8."
        )


def _reading(
    account: ColumnAccount, layout: TableLayout, rounds: PackedRounds, names: dict[str, list[str]]
) -> FileReading:
    notes = account.table.notes
    if account.scores_negated:
        notes = [*notes, "The lower score wins, so the scores were negated."]
    return FileReading(
        matches=len(rounds.matches),
        players=sum(map(len, names.values())),
        ignored=[column.heading for column in account.passed_over()],
        layout=layout,
        columns={
            meaning: [column.heading for column in columns]
            for meaning, columns in account.read.items()
        },
        roles=sorted(names.keys() - {""}),
        first_match=[(place.player, place.score) for place in rounds.matches[0].places],
        notes=notes,
    )
