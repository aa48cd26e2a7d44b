"""Finding out whether a seed alone decides a match."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from selfplay_league.games.arena import Arena, Inspectable
from selfplay_league.play.loop import MatchRunner, PlayedMatch, Tick
from selfplay_league.play.random_play import RandomPlay

# What a game carries over may tell only after many matches, as a rising difficulty does.
_MOST_MATCHES_BETWEEN = 300
_MOST_SECONDS_BETWEEN = 2
_DEEPEST = 4
_MOST_NAMED = 4


class Trace(NamedTuple):
    match: PlayedMatch
    digest: str  # of all that the match showed, allowed and paid
    start: bytes  # its first observation


class _Reuse(NamedTuple):
    """What became of the first matches in one copy, played before and after many others."""

    repeated: bool
    between: int
    starts_vary: bool
    carried: list[str]  # the game's attributes that one seed's match left different


def determinism(random_play: RandomPlay, traces: Sequence[Trace]) -> str:
    """`traces` are of the seeds from 0, each played in a new copy of the game."""
    game = random_play.game
    if game.adapter.unseeded:
        return f"no; {game.adapter.unseeded}"
    seeds = range(len(traces))
    digests = _digests(traces)
    reuse = _reuse(random_play, digests)
    # Last, and backwards, so that state which outlives a copy cannot come round to where it was.
    with random_play.runner(1, fresh=True) as runner:
        anew = _digests(traced(random_play, runner, reversed(seeds)))
    if anew[::-1] != digests:
        return (
            "no; one seed gives different matches, so ratings need more of them. It draws chance "
            "that the seed does not reach, or keeps state in its class or its module"
        )
    with random_play.runner(len(seeds), fresh=game.play.keeps_state) as runner:
        together = _digests(traced(random_play, runner, seeds))
    if together != digests:
        return (
            "only alone; its copies differ, or share state such as a global random generator. "
            "If they are lanes of one batch, play.keeps_state = true rates each match apart"
        )

    carried = ", ".join(reuse.carried[:_MOST_NAMED])
    if not reuse.repeated:
        place = f" (in {carried})" if carried else ""
        remedy = "as the league says" if game.play.keeps_state else "so set play.keeps_state = true"
        verdict = f"only in a fresh copy; it keeps state between matches{place}, {remedy}"
        if reuse.starts_vary and not _starts_vary(traces):
            verdict += (
                ". But every new copy starts alike: if that state is a random generator, "
                "seed it in `reset` instead, or all rated matches will have one start"
            )
        return verdict
    if carried and not game.play.keeps_state:
        return (
            f"not certain; it keeps state between matches (in {carried}), though {reuse.between} "
            "others in between changed no match. If that can change play, "
            "set play.keeps_state = true"
        )
    return "yes; one seed gives one match"


def traced(random_play: RandomPlay, runner: MatchRunner, seeds: Iterable[int]) -> list[Trace]:
    """In the seeds' order."""
    hashes: dict[int, Any] = defaultdict(hashlib.sha256)  # by copy
    starts: dict[int, bytes] = {}
    traces = []
    for tick in random_play.play(runner, seeds):
        for copy, data in _seen(tick):
            hashes[copy].update(data)
        for _, turn, _ in tick.moves:
            for row, copy in enumerate(turn.copies.tolist()):
                if copy not in starts:
                    starts[copy] = b"".join(
                        leaf[row].tobytes() for leaf in turn.observation.values()
                    )
        ended = np.flatnonzero(tick.after.over).tolist()
        for copy, match in zip(ended, tick.finished, strict=True):
            hashed = hashes.pop(copy)
            hashed.update(repr((match.returns, match.scores)).encode())
            traces.append(Trace(match, hashed.hexdigest(), starts.pop(copy)))
    return sorted(traces, key=lambda trace: trace.match.number)


def _seen(tick: Tick) -> Iterator[tuple[int, bytes]]:
    """By copy: who acted, on what, and what came of it."""
    acted = set()
    for _, turn, _ in tick.moves:
        for row, copy in enumerate(turn.copies.tolist()):
            acted.add(copy)
            for array in (turn.seats, turn.legal, *turn.observation.values()):
                yield copy, array[row].tobytes()
    for copy in acted:
        for role in tick.after.roles.values():
            for outcome in (role.reward, role.terminated, role.truncated):
                yield copy, outcome[copy].tobytes()


def _digests(traces: Iterable[Trace]) -> list[str]:
    return [trace.digest for trace in traces]


def _starts_vary(traces: Iterable[Trace]) -> bool:
    return len({trace.start for trace in traces}) > 1


def _reuse(random_play: RandomPlay, digests: list[str]) -> _Reuse:
    seeds = range(len(digests))
    with random_play.runner(1) as runner:
        first = traced(random_play, runner, seeds[:1])
        before = _attributes(runner.arena)
        first += traced(random_play, runner, seeds[1:])
        between = traced(random_play, runner, _other_seeds(len(seeds)))
        again = traced(random_play, runner, reversed(seeds))
        after = _attributes(runner.arena)
    return _Reuse(
        repeated=_digests(first) == digests == _digests(again)[::-1],
        between=len(between),
        starts_vary=_starts_vary(first),
        carried=[f"`{name}`" for name in before if after.get(name) != before[name]],
    )


def _other_seeds(first: int) -> Iterator[int]:
    deadline = time.monotonic() + _MOST_SECONDS_BETWEEN
    for seed in range(first, first + _MOST_MATCHES_BETWEEN):
        if time.monotonic() > deadline:
            return
        yield seed


def _attributes(arena: Arena) -> dict[str, object]:
    """The plain data that the game's object and its class hold."""
    if not isinstance(arena, Inspectable):
        return {}
    game = arena.game_object()
    held = {**vars(type(game)), **getattr(game, "__dict__", {})}
    module = type(game).__module__
    return {
        name: _copied(value, _DEEPEST, module)
        for name, value in held.items()
        if not name.startswith("__")
    }


def _copied(value: object, depth: int, module: str) -> object:
    """A copy that `==` can compare: of plain data, and of objects of the game's own `module`."""
    if isinstance(value, np.ndarray):
        return None if value.dtype.hasobject else value.tobytes()
    if isinstance(value, Number | str | np.generic):
        return repr(value)
    if depth and isinstance(value, Mapping):
        return [_copied(part, depth - 1, module) for part in value.values()]
    if depth and isinstance(value, Sequence):
        return [_copied(part, depth - 1, module) for part in value]
    if depth and type(value).__module__ == module:
        return _copied(getattr(value, "__dict__", None), depth, module)
    return len(value) if isinstance(value, set) else None
