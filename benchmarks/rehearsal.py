"""A whole competition on a real fleet: 20 entrants, of whom some are slow, broken or late, and a
final that loses a worker and its server. It exits with an error if anything ends as it should not.
"""

import tempfile
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from selfplay_league.checkpoints.submission import Submission, write_submission
from selfplay_league.client import Client
from selfplay_league.core.errors import Conflict, Unavailable
from selfplay_league.games.game import open_game
from selfplay_league.wire.fleet import TokenRequest
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.commands import selfplay
from tests.support.fleet import Fleet
from tests.support.networks import new_checkpoint
from tests.support.submissions import acting
from tests.support.waiting import until

GAME = "openspiel:tic_tac_toe"
LEAGUE = {
    "name": "cup",
    "game": GAME,
    "public": True,
    "submissions": {"source": True, "bank_seconds": 2},
    "retention": {"keep_last": 1},
    "rating": {"placement_matches": 4},
    "competition": {
        "deadline": "2100-01-01T00:00:00Z",
        "prizes": 3,
        "matches": 2000,
        "baselines": ["random"],
        "hidden": True,
    },
}
PATIENCE_SECONDS = 1800

CENTRE_FIRST = "return (turn.legal * [3, 1, 3, 1, 9, 1, 3, 1, 3]).argmax(axis=1)[:, None]"
FIRST_FREE = "return turn.legal.argmax(axis=1)[:, None]"


def source(body):
    return write_submission(Submission("general", acting(body), {}))


def uploads():
    """By entrant, what it sends in time, and which of those should play in the final."""
    game = open_game(GAME)
    networks = (new_checkpoint(game, seed) for seed in range(100))
    copied = next(networks)
    return {
        **{f"plain{number}": ([next(networks)], 1) for number in range(1, 9)},
        "centre": ([source(CENTRE_FIRST)], 1),
        "slow": ([source(f"import time; time.sleep(0.1)\n{FIRST_FREE}")], 1),
        "too-slow": ([source(f"import time; time.sleep(3)\n{FIRST_FREE}")], None),
        "raises": ([next(networks), source("raise ValueError('a bug')")], 1),
        "cut-off": ([next(networks)[:200]], None),
        "original": ([copied], 1),
        "copier": ([copied], 1),
        "chooser": ([next(networks), next(networks)], 1),
        "flooder": ([next(networks) for _ in range(5)], 5),
        "just-in-time": ([], 1),
        "late-again": ([next(networks)], 1),
        "late": ([], None),
    }


def say(started, text):
    print(f"{time.monotonic() - started:5.0f} s  {text}", flush=True)


def enter(fleet, sent):
    """Gives each entrant's client."""
    fleet.client.create_league(LeagueRequest(**LEAGUE))
    request = TokenRequest(scope="join", league="cup", max_entrants=len(sent))
    key = fleet.client.create_token(request).secret
    entrants = {}
    with Client(fleet.url, key) as joining:
        for name, (files, _) in sent.items():
            entrant = fleet.enter_context(Client(fleet.url, joining.join("cup", name).secret))
            for file in files:
                entrant.submit("cup", name, file)
            entrants[name] = entrant
    fleet.await_quiet(seconds=PATIENCE_SECONDS)
    chooser = entrants["chooser"]
    chooser.choose_entry("cup", "chooser", chooser.snapshots("cup")[0].id)
    return entrants


def close(fleet, entrants):
    """One upload is still unchecked at the deadline, since the league is paused over it."""
    game = open_game(GAME)
    fleet.client.pause("cup")
    entrants["just-in-time"].submit("cup", "just-in-time", new_checkpoint(game, 100))
    deadline = datetime.now(UTC) + timedelta(seconds=2)
    fleet.client.retune("cup", {"competition": {"deadline": deadline}})
    until(lambda: "uploads" in fleet.client.final("cup").waiting_for, "the deadline")
    for name in ("late", "late-again"):
        with pytest.raises(Conflict, match="closed at its deadline"):
            entrants[name].submit("cup", name, new_checkpoint(game, 101))
    fleet.client.pause("cup", False)


def await_final(fleet, condition):
    def met():
        with suppress(Unavailable):
            final = fleet.client.final("cup")
            return final if condition(final) else None

    return until(met, "the final", PATIENCE_SECONDS, longest_pause=1)


def disturb(fleet, started):
    final = await_final(fleet, lambda final: final.matches)
    busy = until(lambda: [each for each in fleet.client.workers() if each.jobs], "a busy worker")
    fleet.workers[busy[0].name].kill()
    fleet.start_worker("spare")
    say(
        started,
        f"killed {busy[0].name}, which held job {busy[0].jobs[0]}, at {final.matches:,} matches",
    )
    final = await_final(fleet, lambda later: later.matches > final.matches)
    assert final.state == "running"
    fleet.api.kill()
    fleet.start_api()
    say(started, f"killed the server and started it again, at {final.matches:,} matches")


def recount(fleet, entrant):
    file = fleet.folder / "final.json"
    file.write_bytes(entrant.export_final("cup"))
    return selfplay("final", "recount", file)


def main():
    sent = uploads()
    with (
        tempfile.TemporaryDirectory() as folder,
        Fleet(Path(folder), workers=2, processes=1, lease=30) as fleet,
    ):
        organiser = fleet.client
        started = time.monotonic()
        entrants = enter(fleet, sent)
        states = Counter(each.state for each in organiser.snapshots("cup") if "@" in each.name)
        say(started, f"{len(entrants)} entrants joined, and their uploads are {dict(states)}")
        close(fleet, entrants)
        say(started, "the deadline has passed, and two late uploads were refused")
        disturb(fleet, started)

        final = await_final(fleet, lambda final: final.state == "done")
        say(
            started,
            f"the final is done, with {len(final.items)} entries and {final.matches:,} matches",
        )
        expected = {f"{name}@{number}" for name, (_, number) in sent.items() if number}
        assert {row.name for row in final.items} == expected
        assert not any(row.withdrawn or row.forfeits for row in final.items)
        assert final.flags == [
            "original@1, copier@1 have the same weights, and original@1 came first"
        ]
        assert entrants["late"].final("cup").items == []

        organiser.disqualify("cup", "copier", "it sent another entrant's weights")
        revised = await_final(fleet, lambda final: final.state == "done")
        say(
            started,
            f"version {revised.version} is done, with {revised.matches:,} matches",
        )
        assert organiser.final("cup", version=1).items == final.items
        organiser.retune("cup", {"competition": {"hidden": False}})
        print(recount(fleet, entrants["late"]))


if __name__ == "__main__":
    main()
