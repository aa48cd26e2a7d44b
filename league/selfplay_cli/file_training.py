"""`selfplay train FILE`: bring a league into line with its file, and train it as far as asked."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import click

from selfplay_cli import retuning, waiting
from selfplay_cli.interrupts import interrupt_message
from selfplay_cli.leaderboards import show_leaderboards
from selfplay_cli.server_choice import ServerChoice
from selfplay_cli.trackers import tracking
from selfplay_league.client import Client
from selfplay_league.client.resuming import find_league, jobs_for_new_snapshots
from selfplay_league.core.errors import BadInput, Unavailable
from selfplay_league.core.presets import Fields
from selfplay_league.core.printable import printable
from selfplay_league.core.user_files import read_toml
from selfplay_league.wire.jobs import Job, TrainRequest
from selfplay_league.wire.league_file import read_league_file
from selfplay_league.wire.leagues import League, LeagueRequest
from selfplay_league.wire.setting_changes import changed_settings, check_same_game
from selfplay_league.wire.training import RunRequest

_NOT_SETTINGS = ("name", "game", "options", "plugin", "public")


def is_league_file(word: str, server: ServerChoice, has_total: bool) -> bool:
    """A league's name may end in .toml too. It is then meant, as it was in release 0.1.0."""
    if not word.lower().endswith(".toml"):
        return False
    if server.own or has_total:
        return True
    try:
        with Client(server.url, server.token) as client:
            return word not in {league.name for league in client.leagues()}
    except Unavailable as error:
        raise Unavailable(f"{error}; to train a file with no server, add --data-dir") from None


def train_to_total(
    server: ServerChoice,
    league: Path | str,
    request: RunRequest | TrainRequest,
    trackers: Mapping[str, str],
    detach: bool,
) -> None:
    """`league` is a file or a name. Every step is safe to repeat, wherever the last run died."""
    wanted = read_league_file(league) if isinstance(league, Path) else None
    name = wanted.name if wanted else str(league)
    if wanted and not wanted.game:
        raise BadInput(f"{league} names no `game`, so it has nothing to train")

    def start(client: Client) -> list[Job]:
        if isinstance(request, RunRequest):
            return client.run(name, request)
        return [client.start(name, request)]

    def prepare(client: Client) -> None:
        if wanted and server.own:
            _drop_false_start(client, wanted)
        if wanted:
            _apply_file(client, Path(league), wanted)
        known = client.league(name)
        if known.paused and server.own:  # nobody else could resume it
            client.pause(name, paused=False)
            click.echo(f"{name} was paused, and goes on.")
        if known.state == "ready" and server.own:
            start(client)  # now, so that a job which ends elsewhere does not go on first

    with interrupt_message(server.if_interrupted), server.connected(prepare) as client:
        server.check_served(job for job in client.jobs(name) if job.kind == "describe")
        spec = waiting.described(client, name).spec
        assert spec is not None
        jobs = start(client)
        server.check_served(jobs)
        _announce(name, jobs, several_roles=len(spec.roles) > 1)
        if detach:
            return
        server.show_dashboard(client, f"/leagues/{name}")
        _follow(client, jobs, trackers)
        while rating := jobs_for_new_snapshots(client, name):
            server.check_served(rating)
            waiting.follow_all(client, rating, "rating")
        click.echo()
        show_leaderboards(client, name)


def _drop_false_start(client: Client, wanted: LeagueRequest) -> None:
    """A league whose game never loaded, as after a misspelt plugin, gives way to a mended file."""
    known = find_league(client, wanted.name)
    if known is None or known.state != "pending" or client.snapshots(known.name):
        return
    try:
        check_same_game(known, wanted)
    except BadInput:
        client.delete_league(known.name)


def _apply_file(client: Client, file: Path, wanted: LeagueRequest) -> None:
    known = find_league(client, wanted.name)
    if known is None:
        client.create_league(wanted)
        click.echo(f"Created {wanted.name}.")
        return
    # The file's own keys, so that the server keeps what it keeps in any retune with a whole file.
    written: Fields = {
        key: value for key, value in read_toml(file).items() if key not in _NOT_SETTINGS
    }
    try:
        check_same_game(known, wanted)
        now = client.retune(known.name, written, replace=True)
    except BadInput as error:
        raise BadInput(f"{file} has changed in a way that {known.name} cannot: {error}") from None
    if wanted.public != known.public:
        client.publish(known.name, wanted.public)
        click.echo(f"{known.name} {'is public' if wanted.public else 'needs a token'} from now on.")
    for key, was, new in changed_settings(known.settings, now.settings):
        click.echo(printable(f"Changed {key}: {was} -> {new}"))
    for note in retuning.kept_settings(known, written):
        click.echo(note)
    _stop_dropped_learners(client, known, now)


def _stop_dropped_learners(client: Client, was: League, now: League) -> None:
    for job in client.jobs(now.name):
        if job.open and job.kind == "train" and _lists(was, job) and not _lists(now, job):
            client.cancel(job.id)
            click.echo(f"Cancelled job {job.id}, since the file no longer has {job.player}.")


def _lists(league: League, job: Job) -> bool:
    roles = league.settings.learner_roles
    return job.player in roles and roles[job.player] in (None, job.role)


def _announce(league: str, jobs: Sequence[Job], several_roles: bool) -> None:
    if not jobs:
        click.echo(f"{league} has trained that far already.")
    for job in jobs:
        role = f" as {job.role}" if several_roles else ""
        resumed = f", and goes on from {job.progress.fraction:.0%}" if job.progress.steps else ""
        click.echo(f"Job {job.id} trains {job.player}{role}{resumed}.")


def _follow(client: Client, jobs: Sequence[Job], trackers: Mapping[str, str]) -> None:
    with ExitStack() as stack:
        for job in jobs:
            stack.enter_context(tracking(client, job.id, trackers))
        if len(jobs) == 1:
            waiting.follow(client, jobs[0].id)
        else:
            waiting.follow_all(client, jobs, "training")
