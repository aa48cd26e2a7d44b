"""Trying a game out with random play, before anyone trains on it."""

import hashlib
import time
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import count
from statistics import fmean

from selfplay_league.core.spec import UNVERSIONED, RoleSpec, describe_leaves
from selfplay_league.core.turns import Policy
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import Game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.loop import MatchRunner, PlayedMatch, Tick
from selfplay_league.play.referee import Referee
from selfplay_league.policies.random_bot import RandomBot
from selfplay_league.policies.scripted import ScriptedBot

_SLOW_STEPS_PER_SECOND = 5000
_TIMED_SECONDS = 1
_MOST_SEATS_NAMED = 8


def inspect_game(game: Game, matches: int, copies: int) -> list[str]:
    """A report in lines. A fault in the game is raised, naming the seat and the field."""
    spec = game.spec
    played, traces = _traced(game, matches, fresh=True)
    version = "" if spec.version == UNVERSIONED else f", version {spec.version}"
    seats = "1 seat" if spec.seats == 1 else f"{spec.seats} seats"
    lines = [f"{spec.name}{version}, {seats}"]
    for role in spec.roles:
        names = [spec.seat_names[seat] for seat in role.seats]
        if len(names) > _MOST_SEATS_NAMED:
            names[_MOST_SEATS_NAMED:] = ["..."]
        score = fmean(match.scores[seat] for match in played for seat in role.seats)
        rated = "within a match" if role.competitive else "across matches on the same seed"
        if len(role.sides) > 1 and not role.competitive and game.play.cooperative is None:
            rated += "; if its seats play against each other, set play.cooperative = false"
        bots = [f"{bot} {_bot_score(game, role, bot):,.2f}" for bot in game.plugin.bots(role.name)]
        lines += [
            f"role {role.name}: {', '.join(names)}",
            f"  sees     {describe_leaves({leaf: role.leaves[leaf] for leaf in role.encoding})}",
            f"  actions  {role.actions}",
            f"  rated    {rated}",
            f"  scores   {', '.join([f'random {score:,.2f}', *bots])}",
        ]
    if _alike(spec.roles) and not game.play.roles:
        lines.append("note: seats of other names are other roles; for self-play, set play.roles")
    speed = _speed(game, copies)
    spreadable = game.play.processes == 1 and not spec.name.startswith("openspiel:")
    slow = spreadable and speed < _SLOW_STEPS_PER_SECOND
    hint = "; play.processes spreads it over cores" if slow else ""
    return [
        *lines,
        f"steps in a match: {fmean(match.steps for match in played):,.0f}",
        f"speed: {speed:,.0f} steps/s in {copies} copies{hint}",
        f"determinism: {_determinism(game, traces)}",
    ]


def _alike(roles: Sequence[RoleSpec]) -> bool:
    """Whether some have the same spaces."""
    return len({(describe_leaves(role.leaves), role.actions) for role in roles}) < len(roles)


def _bot_score(game: Game, role: RoleSpec, name: str) -> float:
    """In one match, with the bot in all of its role's seats."""
    bot = ScriptedBot(game, game.plugin.find("bot", name))
    [match] = [m for tick in _ticks(game, [0], 1, bots={role.name: bot}) for m in tick.finished]
    return fmean(match.scores[seat] for seat in role.seats)


def _speed(game: Game, copies: int) -> float:
    with closing(_ticks(game, count(), copies)) as ticks:
        next(ticks)  # which also builds the copies
        started = time.perf_counter()
        steps = 0
        while (seconds := time.perf_counter() - started) < _TIMED_SECONDS:
            steps += sum(len(move.turn.copies) for move in next(ticks).moves)
    return steps / seconds


def _determinism(game: Game, traces: list[str]) -> str:
    matches = len(traces)
    if _traced(game, matches, fresh=True)[1] != traces:
        return "no; one seed gives different matches, so ratings need more of them"
    if _traced(game, matches, at_once=True)[1] != traces:
        return "only alone; its copies share state, such as a global random generator"
    if _traced(game, matches)[1] != traces:
        remedy = "as the league says" if game.play.keeps_state else "so set play.keeps_state = true"
        return f"only in a fresh copy; it keeps state between matches, {remedy}"
    return "yes; one seed gives one match"


def _traced(
    game: Game, matches: int, at_once: bool = False, fresh: bool = False
) -> tuple[list[PlayedMatch], list[str]]:
    """The matches, and for each a hash of all that it showed and paid."""
    traces = [hashlib.sha256() for _ in range(matches)]
    played: list[PlayedMatch] = []
    for tick in _ticks(game, range(matches), matches if at_once else 1, fresh):
        for _, turn, _ in tick.moves:
            for row, copy in enumerate(turn.copies.tolist()):
                for leaf in turn.observation.values():
                    traces[copy if at_once else len(played)].update(leaf[row].tobytes())
        played += tick.finished
    for match in played:
        traces[match.number].update(repr(match.returns).encode())
    return played, [trace.hexdigest() for trace in traces]


def _ticks(
    game: Game,
    seeds: Iterable[int],
    copies: int,
    fresh: bool = False,
    bots: Mapping[str, Policy] = {},
) -> Generator[Tick, None, None]:
    referee = Referee(game)
    leaves = {leaf for role in game.spec.roles for leaf in role.encoding}
    policies = {n: bots.get(role.name, RandomBot()) for n, role in enumerate(game.spec.roles)}
    keys = {seat: n for n, role in enumerate(game.spec.roles) for seat in role.seats}
    lineup = tuple(keys[seat] for seat in range(game.spec.seats))
    fixtures = (Fixture(lineup, seed) for seed in seeds)
    with closing(game.arena(copies, Wants(leaves, referee.needs_infos, fresh))) as arena:
        yield from MatchRunner(arena, policies, referee).play(fixtures)
