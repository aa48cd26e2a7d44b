"""From a file's bytes to rounds of matches. A file is taken whole or not at all."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from selfplay_league.core.errors import BadInput, TooLarge
from selfplay_league.ratings.rounds import Scores
from selfplay_league.results.fingerprint import fingerprint
from selfplay_league.results.layouts import read_lines
from selfplay_league.results.lines import Line
from selfplay_league.results.objects import is_json, read_objects
from selfplay_league.results.table import read_table
from selfplay_league.results.text import decode

MOST_BYTES = 2**27
_LONGEST = 100
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# A refit's memory grows with the square of the first two, and in step with the last.
MOST_PLAYERS, _MOST_SEATS, _MOST_PAIRS = 10_000, 1024, 30_000_000


class Place(NamedTuple):
    """One player's part in a match."""

    player: str
    score: float
    seat: str | None = None
    team: str | None = None


class Round(NamedTuple):
    role: str  # empty where the file names none
    matches: list[list[Place]]

    def numbered(self, ids: Mapping[str, int]) -> list[Scores]:
        """Its matches, with these ids for its players' names."""
        return [
            Scores([ids[p.player] for p in match], [p.score for p in match], [*range(len(match))])
            for match in self.matches
        ]


@dataclass(frozen=True)
class Imported:
    rounds: list[Round]
    key: str
    """A SHA-256 that is the same for the same results, however they were saved."""
    ignored: list[str]
    """The headings of columns that were not read."""


def read_results(data: bytes) -> Imported:
    """Raises `BadInput` that names the row, if anything is broken or could mean two things."""
    if len(data) > MOST_BYTES:
        raise TooLarge(f"the file is too large: the limit is {MOST_BYTES:,} bytes")
    text = decode(data)
    lines, ignored, exact_names = (
        read_objects(text) if is_json(text) else read_lines(read_table(text))
    )
    if not lines:
        raise BadInput("the file has no matches to rate")
    rounds = _rounds(lines)
    _check_size(lines, rounds)
    _check_labels(lines)
    for round in rounds:
        _check_round(round)
    matches = [match for round in rounds for match in round]
    name = _spellings(matches, exact_names)
    roles = {line.context.role.casefold(): line.context.role for line in reversed(lines)}

    def place(line: Line) -> Place:
        seat, team = line.seat.casefold() or None, line.team.casefold() or None
        return Place(name[line.player], line.score, seat, team)

    read = [
        Round(roles[round[0][0].context.role.casefold()], [list(map(place, m)) for m in round])
        for round in rounds
    ]
    return Imported(read, fingerprint(rounds), ignored)


def _rounds(lines: list[Line]) -> list[list[list[Line]]]:
    """A match with several roles becomes one match for each, as scores never cross roles."""
    rounds: dict[object, dict[object, list[Line]]] = defaultdict(dict)
    for line in lines:
        context = line.context
        match = context.number or context.match.casefold()
        round = rounds[context.role.casefold(), context.round.casefold() or (match,)]
        round.setdefault(match, []).append(line)
    return [list(round.values()) for round in rounds.values()]


def _check_size(lines: list[Line], rounds: list[list[list[Line]]]) -> None:
    if (players := len({line.player for line in lines})) > MOST_PLAYERS:
        raise TooLarge(f"the file has {players:,} players, and {MOST_PLAYERS:,} is the most")
    if (seats := len({line.seat for line in lines} - {""})) > _MOST_SEATS:
        raise TooLarge(f"the file names {seats:,} seats, and {_MOST_SEATS:,} is the most")
    pairs = 0
    for round in rounds:
        sizes = [len({line.team or line.player for line in match}) for match in round]
        pairs += sum(size * (size - 1) // 2 for size in (*sizes, sizes.count(1)))
        if pairs > _MOST_PAIRS:
            raise TooLarge(f"{round[0][0].where}: the file passes {_MOST_PAIRS:,} pairs of rivals")


def _check_labels(lines: list[Line]) -> None:
    sound: set[str] = set()
    for where, context, player, _, seat, team in lines:
        if not player:
            raise BadInput(f"{where}: a player's name is missing")
        for text in (player, seat, team, context.match, context.round, context.role):
            if text in sound:
                continue
            if len(text) > _LONGEST:
                raise BadInput(f"{where}: {text[:40]!r}... is over {_LONGEST} characters")
            if _UNPRINTABLE.search(text):
                raise BadInput(f"{where}: {text!r} has a control character")
            sound.add(text)


def _check_round(round: list[list[Line]]) -> None:
    if len(round) == len(round[0]) == 1:
        [[line]] = round
        raise BadInput(f"{line.where}: {line.player[:40]!r} has nobody to be compared with")
    for match in round:
        taken: dict[tuple[str, str], Line] = {}
        for line in match:
            # A team may be given one seat, as a colour, so only a player's repeats are suspect.
            earlier = taken.setdefault((line.player, line.seat), line)
            if earlier is not line:
                also = f" (and in {earlier.where})" * (earlier.where != line.where)
                raise BadInput(
                    f"{line.where}: {line.player!r} is in this match twice{also}; "
                    "if it had several seats, name them in a `seat` column"
                )


def _spellings(matches: list[list[Line]], exact: bool) -> dict[str, str]:
    """`ADA` is `Ada`, in the commoner spelling, unless the two meet."""
    counts = Counter(line.player for match in matches for line in match)
    usual = {name.casefold(): name for name, _ in reversed(counts.most_common())}
    apart = set(usual) if exact else set()
    if len(usual) < len(counts):
        for match in matches:
            folded = Counter(name.casefold() for name in {line.player for line in match})
            apart.update(name for name, spellings in folded.items() if spellings > 1)
    return {name: name if name.casefold() in apart else usual[name.casefold()] for name in counts}
