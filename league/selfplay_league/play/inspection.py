"""Trying a game out with random play, before anyone trains on it."""

import time
from collections.abc import Callable, Sequence
from itertools import count
from statistics import fmean

from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.core.spec import UNVERSIONED, RoleSpec, describe_leaves
from selfplay_league.games.game import Game
from selfplay_league.play.determinism import determinism, traced
from selfplay_league.play.loop import PlayedMatch
from selfplay_league.play.random_play import RandomPlay
from selfplay_league.policies.scripted import ScriptedBot

_SLOW_STEPS_PER_SECOND = 5000
_TIMED_SECONDS = 1
_MOST_SEATS_NAMED = 8


def inspect_game(
    game: Game, matches: int, copies: int, warn: Callable[[str], None] = lambda _: None
) -> list[str]:
    """A report in lines. A fault in the game is raised, naming the seat and the field.

    `warn` is told what should not wait for the report.
    """
    spec = game.spec
    random_play = RandomPlay(game, warn)
    with random_play.runner(1, fresh=True) as runner:
        traces = traced(random_play, runner, range(matches))
    played = [trace.match for trace in traces]
    version = "" if spec.version == UNVERSIONED else f", version {spec.version}"
    seats = "1 seat" if spec.seats == 1 else f"{spec.seats} seats"
    lines = [f"{spec.name}{version}, {seats}"]
    for role in spec.roles:
        lines += _role_lines(random_play, role, played)
    if _alike(spec.roles) and not game.play.roles:
        lines.append("note: seats of other names are other roles; for self-play, set play.roles")
    lines += [f"note: {note}" for note in game.adapter.notes]
    speed = _speed(random_play, copies)
    spreadable = game.play.processes == 1 and game.adapter.spreads
    slow = spreadable and speed < _SLOW_STEPS_PER_SECOND
    hint = "; play.processes spreads it over cores" if slow else ""
    return [
        *lines,
        f"steps in a match: {fmean(match.steps for match in played):,.0f}",
        f"speed: {speed:,.0f} steps/s in {copies} copies{hint}",
        f"determinism: {determinism(random_play, traces)}",
    ]


def _role_lines(
    random_play: RandomPlay, role: RoleSpec, played: Sequence[PlayedMatch]
) -> list[str]:
    game = random_play.game
    names = [game.spec.seat_names[seat] for seat in role.seats]
    if len(names) > _MOST_SEATS_NAMED:
        names[_MOST_SEATS_NAMED:] = ["..."]
    rated = "within a match" if role.competitive else "across matches on the same seed"
    if len(role.sides) > 1 and not role.competitive and game.play.cooperative is None:
        rated += "; if its seats play against each other, set play.cooperative = false"
    scores = {RANDOM_BOT: fmean(match.scores[seat] for match in played for seat in role.seats)}
    for bot in game.plugin.bots(role.name):
        scores[bot] = _bot_score(random_play, role, bot)
    return [
        f"role {role.name}: {', '.join(names)}",
        f"  sees     {describe_leaves({leaf: role.leaves[leaf] for leaf in role.encoding})}",
        f"  actions  {role.actions}",
        f"  rated    {rated}",
        f"  scores   {', '.join(f'{bot} {score:,.2f}' for bot, score in scores.items())}",
    ]


def _alike(roles: Sequence[RoleSpec]) -> bool:
    """Whether some have the same spaces."""
    return len({(describe_leaves(role.leaves), role.actions) for role in roles}) < len(roles)


def _bot_score(random_play: RandomPlay, role: RoleSpec, name: str) -> float:
    """In one match, with the bot in all of its role's seats."""
    bot = ScriptedBot(random_play.game, random_play.game.plugin.find("bot", name))
    with random_play.runner(1, bots={role.name: bot}) as runner:
        [match] = [match for tick in random_play.play(runner, [0]) for match in tick.finished]
    return fmean(match.scores[seat] for seat in role.seats)


def _speed(random_play: RandomPlay, copies: int) -> float:
    with random_play.runner(copies, mode="training") as runner:
        ticks = random_play.play(runner, count())
        next(ticks)  # which also builds the copies
        started = time.perf_counter()
        steps = 0
        while (seconds := time.perf_counter() - started) < _TIMED_SECONDS:
            steps += sum(len(move.turn.copies) for move in next(ticks).moves)
    return steps / seconds
