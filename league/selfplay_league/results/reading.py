"""From a file's bytes to rounds of matches. A file is taken whole or not at all."""

from typing import NamedTuple

from selfplay_league.core.errors import BadInput, TooLarge
from selfplay_league.results.columns import ColumnAccount, expected_words
from selfplay_league.results.csv_table import read_csv
from selfplay_league.results.json_table import is_json, read_json
from selfplay_league.results.layouts.choice import read_matches
from selfplay_league.results.matches import ImportedMatch, Round
from selfplay_league.results.meanings import ColumnMeanings, FileReading, TableLayout
from selfplay_league.results.rounds import in_rounds, in_usual_spelling
from selfplay_league.results.table import ResultsTable
from selfplay_league.results.text import looks_garbled, read_file_text

MOST_BYTES = 2**27


class FileResults(NamedTuple):
    rounds: list[Round]
    reading: FileReading
    zero_is_draw: bool
    """Whether its results are 1, 0 and -1."""


def preview_results(file: bytes, columns: ColumnMeanings | None = None) -> FileReading:
    """How the file would be read, or `BadInput` that says why it would not."""
    return read_results(file, columns).reading


def read_results(data: bytes, columns: ColumnMeanings | None = None) -> FileResults:
    """Raises `BadInput` that names the row, if anything is broken or could mean two things."""
    if len(data) > MOST_BYTES:
        raise TooLarge(f"the file is too large: the limit is {MOST_BYTES:,} bytes")
    meanings = columns or ColumnMeanings()
    text, is_windows_1252 = read_file_text(data)
    table = read_json(text) if is_json(text) else read_csv(text, expected_words(meanings))
    account = ColumnAccount(table, meanings)
    layout, matches = read_matches(account) if table.rows else (None, [])
    if layout is None or not matches:
        raise BadInput(" ".join(["the file has no matches to rate.", *table.notes]).rstrip("."))
    account.refuse_unused_meanings()
    if is_windows_1252:
        _check_code_page(table, matches)
    # A league's export has `rated`, and in a league letter case tells players apart.
    if layout == "wide" or not any(column.word == "rated" for column in table.columns):
        matches = in_usual_spelling(matches)
    rounds = in_rounds(table, matches)
    return FileResults(rounds, _reading(account, layout, rounds), account.zero_is_draw)


def _check_code_page(table: ResultsTable, matches: list[ImportedMatch]) -> None:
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


def _reading(account: ColumnAccount, layout: TableLayout, rounds: list[Round]) -> FileReading:
    everyone = {
        (round.role, place.player)
        for round in rounds
        for match in round.matches
        for place in match.places
    }
    notes = account.table.notes
    if account.scores_negated:
        notes = [*notes, "The lower score wins, so the scores were negated."]
    return FileReading(
        matches=sum(len(round.matches) for round in rounds),
        players=len(everyone),
        ignored=[column.heading for column in account.passed_over()],
        layout=layout,
        columns={
            meaning: [column.heading for column in columns]
            for meaning, columns in account.read.items()
        },
        roles=sorted({role for role, _ in everyone} - {""}),
        first_match=[(place.player, place.score) for place in rounds[0].matches[0].places],
        notes=notes,
    )
