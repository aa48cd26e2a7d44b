"""Reading a table that is wide, long or pairwise."""

from collections.abc import Iterable
from dataclasses import replace

from selfplay_league.core.errors import BadInput
from selfplay_league.ratings.wins import win_share
from selfplay_league.results.columns import (
    Side,
    is_long,
    may_be_player,
    meanings,
    refuse_scores_as_players,
    two_sides,
    word,
)
from selfplay_league.results.lines import Context, Line, Lines
from selfplay_league.results.numbers import is_number, read_numbers
from selfplay_league.results.table import Row, Table
from selfplay_league.results.text import label
from selfplay_league.results.winners import first_players_points
from selfplay_league.results.writing import ExportedMatch, ExportedSeat

_CONTEXT = Context._fields[1:]
_ABSENT = {"", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "null", "none"}
_SUMMARIES = {"total", "totals", "sum", "mean", "average", "grandtotal"}
_EXPORTED = {*ExportedMatch._fields, *ExportedSeat._fields}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read_lines(table: Table) -> Lines:
    headings = table.header.cells
    known = meanings(headings)
    key = known.get("match", known.get("round", known.get("date")))
    table = replace(table, rows=[r for r in table.rows if word(r.cell(key)) not in _SUMMARIES])
    words = [word(heading) for heading in headings]
    read: list[int | None]
    if (sides := two_sides(headings)) and not _holds_scores(table, sides):
        if sides[0].word == "winner":
            # Then it is for a `result` column, if there is one, to tell of draws.
            known |= meanings(["" if each == "winner" else each for each in words])
        read = [*map(known.get, (*_CONTEXT, "winner", "draw")), *sides[0][1:], *sides[1][1:]]
        lines = _pairwise(table, known, sides)
    elif is_long(headings):
        read = [column for name, column in known.items() if name not in ("winner", "draw")]
        lines = _long(table, known)
    else:
        return _wide(table, known)
    for column in read:
        if column is not None and words.count(words[column]) > 1:
            raise BadInput(f"{table.header.where}: two columns are named {headings[column]!r}")
    ignored, is_export = _ignored(table, read), "rated" in known
    return Lines(lines, [h for h in ignored if not (is_export and h in _EXPORTED)], is_export)


def context_of(row: Row, known: dict[str, int], number: int) -> Context:
    cells = [label(row.cell(known[name])) if name in known else "" for name in _CONTEXT]
    return Context(number, *cells)


def _ignored(table: Table, read: Iterable[int | None]) -> list[str]:
    skipped = set(range(len(table.header.cells))) - set(read)
    return [heading for at in sorted(skipped) if (heading := table.header.cells[at])]


def _holds_scores(table: Table, sides: tuple[Side, Side]) -> bool:
    """`a,b,winner` over numbers is a wide table of the players `a` and `b`."""
    bare = all(word(table.header.cell(side.player)) == side.word for side in sides)
    cells = (row.cell(side.player) for row in table.rows for side in sides)
    return (
        bare and sides[0].score is None and sides[0].word != "winner" and all(map(is_number, cells))
    )


def _wide(table: Table, known: dict[str, int]) -> Lines:
    headings = table.header.cells
    refuse_scores_as_players(table.header.where, headings)
    players = [at for at, heading in enumerate(headings) if may_be_player(heading)]
    # An unnamed column before the first player numbers the rows.
    unnamed = [at for at in range(min(players, default=0), len(headings)) if not headings[at]]
    scored = []
    for number, row in enumerate(table.rows, 1):
        if len(row.cells) <= max(players, default=0):
            raise BadInput(f"{row.where}: fewer cells than the header's {len(headings)}")
        if stray := [at + 1 for at in unnamed if row.cell(at)]:
            raise BadInput(f"{row.where}: column {stray[0]} has a value but no heading")
        context = context_of(row, known, number)
        scored += [(row, context, at) for at in players if row.cells[at].lower() not in _ABSENT]
    cells = ((f"{row.where}, under {headings[at][:40]!r}", row.cells[at]) for row, _, at in scored)
    value = read_numbers(cells, table.decimal_mark)
    lines = [Line(row.where, each, headings[at], value[row.cells[at]]) for row, each, at in scored]
    return Lines(lines, _ignored(table, [*players, *map(known.get, _CONTEXT)]))


def _long(table: Table, known: dict[str, int]) -> list[Line]:
    key = known.get("match", known.get("round"))
    if key is None:
        raise BadInput(f"{table.header.where}: add a column `match`, to say who played together")
    score, sign = (known["score"], 1) if "score" in known else (known["rank"], -1)
    value = read_numbers(((row.where, row.cell(score)) for row in table.rows), table.decimal_mark)
    lines = []
    for row in table.rows:
        if not row.cell(key):
            raise BadInput(f"{row.where}: the {table.header.cell(key)!r} cell is empty")
        if _is_true(row, known, "rated", if_blank=True):
            seat, team = (label(row.cell(known.get(name))) for name in ("seat", "team"))
            player, points = row.cell(known["player"]), sign * value[row.cell(score)]
            lines.append(Line(row.where, context_of(row, known, 0), player, points, seat, team))
    return lines


def _pairwise(table: Table, known: dict[str, int], sides: tuple[Side, Side]) -> list[Line]:
    def scored(row: Row) -> bool:
        return all(row.cell(side.score) for side in sides) or "winner" not in known

    cells = ((r.where, r.cell(side.score)) for r in table.rows if scored(r) for side in sides)
    value = read_numbers(cells, table.decimal_mark)
    names = {word(row.cell(side.player)) for row in table.rows for side in sides}
    lines = []
    for number, row in enumerate(table.rows, 1):
        scores = [value[row.cell(side.score)] for side in sides] if scored(row) else []
        if _is_true(row, known, "draw", if_blank=False):
            scores = _agreed(row, scores, 0.5)
        elif row.cell(known.get("winner")) or not scores:
            scores = _agreed(
                row, scores, first_players_points(table.header, row, known["winner"], sides, names)
            )
        context = context_of(row, known, number)
        for side, score in zip(sides, scores, strict=True):
            seat = label(row.cell(side.seat))
            lines.append(Line(row.where, context, row.cell(side.player), score, seat))
    return lines


def _agreed(row: Row, scores: list[float], points: float) -> list[float]:
    """The row's scores if it has any, which must give the first player those points."""
    if scores and win_share(scores[0], scores[1]) != points:
        raise BadInput(f"{row.where}: the scores say one thing, and the winner another")
    return scores or [points, 1 - points]


def _is_true(row: Row, known: dict[str, int], meaning: str, if_blank: bool) -> bool:
    if not (cell := row.cell(known.get(meaning))):
        return if_blank
    if label(cell.lower()) not in _TRUTHS:
        raise BadInput(f"{row.where}: `{meaning}` must be true or false, not {cell[:40]!r}")
    return _TRUTHS[label(cell.lower())]
