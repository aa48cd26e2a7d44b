"""The headings that are understood without being told what they mean."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

# Where a header has several words of one meaning, the one that is listed first here is read.
_NAME = ["player", "playername", "snapshot", "policy", "agent", "model", "bot", "name"]
PLAYER = [*_NAME, "playerid", "entrant", "participant"]
SCORE = ["score", "points", "pts", "goals", "return", "reward"]
RANK = ["rank", "place", "placement"]
WINNER = ["winner", "result", "outcome"]
WINNING = {"winner", "winning", "won", "win", "victor"}  # terms that hint, and are never read
DRAW = ["draw", "drawn", "tie", "isdraw"]
MATCH = [
    "match", "matchid", "matchno", "matchnumber", "gameid", "gameno", "gamenumber", "episode",
    "episodeid", "game", "id",
]  # fmt: skip
ROUND = ["round", "roundid", "roundno"]
DATE = ["date", "datetime", "timestamp", "playedat", "time"]

# A mark tells one side's columns from the other's, as `a` does in `player_a` and `score_a`.
SIDE_MARKS = [
    ("a", "b"), ("1", "2"), ("0", "1"), ("one", "two"), ("first", "second"), ("left", "right"),
    ("white", "black"), ("home", "away"), ("red", "blue"), ("x", "o"), ("x", "y"),
    ("", "opponent"), ("player", "opponent"), ("winner", "loser"),
]  # fmt: skip
SUFFIXES = ("name", "id")  # as in `winner_name` and `player1_id`


class SideHeadings(NamedTuple):
    """Two headings that hold the names of opponents."""

    marks: tuple[str, str]
    words: tuple[str, str]
    suffix: str


@lru_cache(2**15)
def word(heading: str) -> str:
    """`Player A`, `player_a` and `PLAYER-A` are one word."""
    return re.sub(r"[\W_]", "", heading.casefold())


def terms(heading: str) -> list[str]:
    """`numSteps2` has the terms `num`, `steps` and `2`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


@cache
def player_words(mark: str, suffix: str = "") -> list[str]:
    return [each + suffix for each in marked([*_NAME, "p", "team", ""], mark)]


def marked(stems: Sequence[str], mark: str) -> list[str]:
    """Each stem with the mark after it, and before it."""
    return [each for stem in stems for each in (stem + mark, mark + stem) if each]


def pairs(
    words: Sequence[str], suffixes: Sequence[str] = ("", *SUFFIXES)
) -> Iterator[SideHeadings]:
    """The ways in which a header's words name two sides, the likeliest first."""
    for suffix in suffixes:
        for marks in SIDE_MARKS:
            first = _first_present(player_words(marks[0], suffix), words)
            second = _first_present(player_words(marks[1], suffix), words)
            if first and second:
                yield SideHeadings(marks, (first, second), suffix)


def has_outcome(pair: SideHeadings, words: Sequence[str]) -> bool:
    """Whether the header also has a winner, or a score for each of the two."""
    if _first_present([*WINNER, f"winner{pair.suffix}"], words) or pair.marks[0] == "winner":
        return True
    return all(_first_present(marked(SCORE, mark), words) for mark in pair.marks)


def is_long(words: Sequence[str]) -> bool:
    return bool(_first_present(PLAYER, words) and _first_present([*SCORE, *RANK, *WINNER], words))


def is_known_header(headings: Sequence[str]) -> bool:
    """Whether its words alone say who played and who won."""
    words = [word(heading) for heading in headings]
    return is_long(words) or any(has_outcome(pair, words) for pair in pairs(words))


def _first_present(choices: Sequence[str], words: Sequence[str]) -> str | None:
    return next((choice for choice in choices if choice in words), None)
