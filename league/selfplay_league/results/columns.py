"""What a header's words mean, and so which layout a table has."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from selfplay_league.core.errors import BadInput

_PLAYER = ("player", "playername", "snapshot", "policy", "agent", "model", "bot", "name")
_SCORE = ("score", "points", "pts", "goals", "return", "reward")
# Where several of a meaning's words are present, the earliest listed is the one.
_WORDS = {
    "match": (
        *("match", "matchid", "matchno", "matchnumber", "gameid", "gameno", "gamenumber"),
        *("episode", "episodeid", "game", "id"),
    ),
    "round": ("round", "roundid", "roundno"),
    "role": ("role",),
    "date": ("date", "datetime", "timestamp", "playedat", "time"),
    "player": (*_PLAYER, "playerid", "entrant", "participant"),
    "score": (*_SCORE, "result"),
    "rank": ("rank", "place", "placement"),
    "seat": ("seat",),
    "team": ("team",),
    "rated": ("rated",),
    "winner": ("winner", "result", "outcome"),
    "draw": ("draw", "drawn", "tie", "isdraw"),
}
_NOT_PLAYERS = {
    *("no", "index", "unnamed0", "seed", "total"),
    *("note", "notes", "comment", "comments", "remark", "remarks"),
    *(word for each in ("match", "round", "role", "date", "winner") for word in _WORDS[each]),
}
_SIDES = (
    *(("a", "b"), ("1", "2"), ("0", "1"), ("one", "two"), ("first", "second"), ("left", "right")),
    *(("white", "black"), ("home", "away"), ("red", "blue"), ("x", "o"), ("x", "y")),
    *(("", "opponent"), ("player", "opponent"), ("winner", "loser")),
)


class Side(NamedTuple):
    """One of a pairwise table's two players: the word that marks its columns, and those."""

    word: str
    player: int
    score: int | None
    seat: int | None


@lru_cache(2**15)
def word(heading: str) -> str:
    """`Player A`, `player_a` and `PLAYER-A` are one word."""
    return re.sub(r"[\W_]", "", heading.casefold())


def may_be_player(heading: str) -> bool:
    return heading not in ("", "#") and word(heading) not in _NOT_PLAYERS


def refuse_scores_as_players(where: str, headings: Iterable[str]) -> None:
    """`match,user,score` over numbers must not pass for a match between `user` and `score`."""
    marked = (each for sides in _SIDES for mark in sides for each in _marked(mark)[1])
    scores = {*marked, *_WORDS["rank"]}
    if heading := next((each for each in headings if word(each) in scores), None):
        raise BadInput(
            f"{where}: nothing says whose {heading!r} this is; name the columns match, player and "
            "score, or player_a, player_b, score_a and score_b"
        )


def meanings(header: Sequence[str]) -> dict[str, int]:
    """The column for each meaning that the header has."""
    words = [word(heading) for heading in header]
    found = {meaning: _find(words, choices) for meaning, choices in _WORDS.items()}
    return {meaning: column for meaning, column in found.items() if column is not None}


def is_long(header: Sequence[str]) -> bool:
    known = meanings(header)
    return "player" in known and ("score" in known or "rank" in known)


def two_sides(header: Sequence[str]) -> tuple[Side, Side] | None:
    """The sides of a pairwise table: two players, with two scores or a winner."""
    if len(header) < 2:
        return None
    words = [word(heading) for heading in header]

    def side(mark: str) -> Side | None:
        players, scores, seats = _marked(mark)
        if (player := _find(words, players)) is None:
            return None
        return Side(mark, player, _find(words, scores), _find(words, seats))

    for one, other in (map(side, marks) for marks in _SIDES):
        if one and other and (None not in (one.score, other.score) or "winner" in meanings(header)):
            return one, other
    return None


@cache
def _marked(mark: str) -> list[list[str]]:
    """The words for one side's player, for its score and for its seat."""
    return [
        [each for stem in stems for each in (stem + mark, mark + stem) if each]
        for stems in ((*_PLAYER, "p", "team", ""), _SCORE, ("seat",))
    ]


def _find(words: list[str], choices: Sequence[str]) -> int | None:
    return next((words.index(choice) for choice in choices if choice in words), None)
