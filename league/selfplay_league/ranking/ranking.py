"""Ranking a folder: read it, play what is new, and rate."""

import json
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from selfplay_league.checkpoints.folder import digest_of
from selfplay_league.core.errors import BadInput, PolicyFault
from selfplay_league.core.folders import cache_folder
from selfplay_league.core.leaderboard import Leaderboard
from selfplay_league.play.seating import Member
from selfplay_league.ranking.folder import PolicyReader, find_policies, names_of
from selfplay_league.ranking.ladder import Ladder
from selfplay_league.wire.leagues import LeagueRequest

_KEPT_LOADED = 32


def rank_folder(
    folder: Path,
    league: LeagueRequest,
    reader: PolicyReader,
    matches: int,
    say: Callable[[str], None],
) -> Leaderboard:
    """Each policy ends with at least so many `matches`, counting those of earlier runs."""
    files, plays = find_policies(folder, reader, say)
    if not files:
        raise BadInput(f"{folder} has no policy for {reader.game.spec.name}")
    names = {bot: bot for bot in reader.role.bots} | names_of(folder, files)
    ladder = Ladder(reader.game, reader.role, league.rating, _ladder_file(folder, league, reader))

    @lru_cache(_KEPT_LOADED)
    def load(policy: str) -> Member:
        return reader.member(files[policy]) if policy in files else policy

    played = 0
    for policy in files:
        while policy in names and ladder.matches()[policy] < matches:
            try:
                played += ladder.play(policy, list(names), load, matches)
            except PolicyFault as fault:
                say(f"Passed over {names.pop(ladder.policy(fault.policy))}: {fault}")
    say(f"Played {played:,} new matches.")
    board = ladder.standings(names)
    items = [
        each.model_copy(update={"plays": plays.get(ladder.policy(each.snapshot))})
        for each in board.items
    ]
    return board.model_copy(update={"items": items})


def _ladder_file(folder: Path, league: LeagueRequest, reader: PolicyReader) -> Path:
    """One for each folder and set of rules. The folder itself is never written to."""
    rules = league.model_dump(mode="json", include={"game", "options", "plugin", "play"})
    key = [
        str(folder.resolve()),
        rules,
        league.rating.mode,
        reader.game.spec.version,
        reader.role.name,
    ]
    name = digest_of(json.dumps(key, sort_keys=True).encode())[:32]
    path = cache_folder() / "rank" / f"{name}.jsonl"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot keep results in {path.parent}: {error.strerror}") from None
    return path
