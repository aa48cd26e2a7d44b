"""Commands that run a server or a worker."""

import os
import shlex
import shutil
import socket
import sys
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from selfplay_cli import options
from selfplay_cli.interrupts import interrupt_message

if TYPE_CHECKING:
    from selfplay_league.client import Client

_logging = options.stacked(
    options.from_environment(
        "--log-level",
        "debug adds every read and heartbeat.",
        type=click.Choice(["debug", "info", "warning"]),
        default="info",
    ),
    options.from_environment(
        "--log-format",
        "Of the lines on stderr.",
        type=click.Choice(["json", "text"]),
        default="json",
    ),
)
_cpu_jobs = click.option(
    "--cpu-jobs",
    type=click.IntRange(0, 256),
    help="More slots, on the CPU, which take all work but training. Unset: 2 beside a GPU.",
)
_path_prefix = options.from_environment(
    "--path-prefix", "Where a proxy serves it, like /selfplay. Unset: at the root.", default=""
)


@click.command()
@click.option("--data-dir", type=options.PATH, default="selfplay-demo", help="Where it is kept.")
@click.option("--steps", type=options.POSITIVE, help="How long to train. Unset: training.steps.")
@click.option("--seed", type=click.IntRange(0, 2**53 - 1), help="Makes the training repeatable.")
def demo(data_dir: Path, steps: int | None, seed: int | None) -> None:
    """Train and rate a connect-four league, and print its leaderboard."""
    from selfplay_api.config import Config
    from selfplay_cli import logs
    from selfplay_cli.demo import LEAGUE, play_demo
    from selfplay_cli.local import admin_client, local_service
    from selfplay_league.core.device import CPU

    logs.configure(logs.QUIET)
    go_on = _command("demo", "--data-dir", str(data_dir))
    reopen = _command("up", "--data-dir", str(data_dir))
    with (
        interrupt_message(f"Stopped. To go on: {go_on}"),
        local_service(Config(data_dir), port=0, devices=[CPU, CPU]) as server,
        admin_client(server) as client,
    ):
        play_demo(client, steps, seed)
    click.echo(f"\nReopen this league with:  {reopen}")
    click.echo(f"and then, beside it:      {_command('leaderboard', LEAGUE)}")


@click.command()
@options.port
@options.data_dir
@click.option(
    "--workers", type=click.IntRange(0, 256), help="Jobs at once. Unset: two, or one per GPU."
)
@_cpu_jobs
@options.local_device
@options.cores
@options.bf16
@options.plugins
@options.limits
@_path_prefix
@options.from_environment("--token", "The admin token of a new database. Unset: a random one.")
def up(
    port: int,
    workers: int | None,
    cpu_jobs: int | None,
    cores: int | None,
    device: str,
    bf16: bool,
    plugins: tuple[str, ...],
    token: str | None,
    **config: Any,
) -> None:
    """Serve leagues on this machine, with SQLite and local workers."""
    from selfplay_api.config import Config
    from selfplay_api.dashboard.links import sign_in_link
    from selfplay_cli import logs
    from selfplay_cli.local import local_service
    from selfplay_league.client.local_servers import advertised
    from selfplay_workers.devices import choose_devices
    from selfplay_workers.plugins import check_plugins

    logs.configure(logs.QUIET)
    if workers == 0 and cpu_jobs:
        raise click.UsageError("--cpu-jobs are slots beside the workers, and --workers is 0")
    devices = [] if workers == 0 else choose_devices(device, workers, bf16, default_cpu_jobs=2)
    with (
        interrupt_message("Stopped. The next `selfplay up` goes on from here.", status=0),
        local_service(
            Config(**config),
            port,
            devices,
            plugins=check_plugins(plugins),
            first_token=token,
            cores=cores,
            cpu_jobs=cpu_jobs,
        ) as server,
        advertised(server),
    ):
        link = f"{server.url}/ (`selfplay dashboard` signs you in)"
        if sys.stdout.isatty():  # a link that signs in has no place in a log file
            link = sign_in_link(server.url, server.token_file.read_text())
        noun = "worker" if len(devices) == 1 else "workers"
        click.echo(
            f"Serving {server.url} with {len(devices)} {noun}. Ctrl-C stops it.\n"
            f"`selfplay` finds the token by itself; for curl, it is in {server.token_file}\n"
            f"Dashboard: {link}"
        )
        while True:
            time.sleep(0.5)  # a signal that another thread caught is handled only on waking


@click.command()
@click.option("--open", "launch", is_flag=True, help="Open it in your browser too.")
@options.with_client
def dashboard(client: "Client", launch: bool) -> None:
    """Print a link that signs you in to the dashboard. It works once, within ten minutes."""
    from selfplay_api.dashboard.links import sign_in_link

    link = sign_in_link(client.url, client.token)
    click.echo(link)
    if launch:
        click.launch(link)


@click.command()
@click.option("--host", default="127.0.0.1", help="0.0.0.0 serves other machines too.")
@options.port
@click.option("--processes", type=options.POSITIVE, default=1, help="API processes on the port.")
@options.stores
@options.from_environment("--listen-url", "Postgres itself, if --database-url is a pooler's.")
@options.broker_url
@options.limits
@_path_prefix
@_logging
def serve(
    host: str,
    port: int,
    processes: int,
    broker_url: str,
    log_level: str,
    log_format: str,
    **config: Any,
) -> None:
    """Serve the API for a fleet of `selfplay worker`s."""
    from selfplay_api.config import Config
    from selfplay_cli import fleet, logs

    log_style = logs.Style(log_level, log_format)
    with interrupt_message("Stopped.", status=0):
        fleet.serve(Config(**config), broker_url, host, port, processes, log_style)


@click.command()
@options.url
@options.token
@options.broker_url
@click.option("--name", help="Unset: the host's name and the process id.")
@click.option("--device", default="auto", help="cpu, cuda:N, or auto: every GPU, or else cpu.")
@options.bf16
@options.plugins
@click.option("--jobs", type=options.POSITIVE, help="Jobs at once. Unset: one, or one per GPU.")
@_cpu_jobs
@options.cores
@options.from_environment(
    "--replica-interface",
    "A network interface, like eth0, on which a learner's replicas may reach those of other "
    "workers. Only for a trusted network. Unset: they stay on this worker.",
)
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice(["describe", "admit", "train", "evaluate", "replay", "play"]),
    help="Take only these kinds of job. May be repeated.",
)
@click.option("--cache-dir", type=options.PATH, help="Unset: selfplay in your cache folder.")
@click.option(
    "--cache-bytes", type=options.POSITIVE, default=4 * 2**30, help="The size of that cache."
)
@click.option(
    "--grace-seconds",
    type=click.FloatRange(min=1),
    default=20.0,
    help="Time that jobs get to save and hand back after SIGTERM.",
)
@_logging
def worker(
    name: str | None,
    device: str,
    bf16: bool,
    plugins: tuple[str, ...],
    jobs: int | None,
    cpu_jobs: int | None,
    kinds: Any,
    cache_dir: Path | None,
    log_level: str,
    log_format: str,
    **config: Any,
) -> None:
    """Run jobs for a `selfplay serve`. Needs no database and no shared disk."""
    from selfplay_cli import logs
    from selfplay_league.core.folders import cache_folder
    from selfplay_league.core.names import check_name
    from selfplay_workers.celery_worker import WorkerConfig
    from selfplay_workers.devices import choose_devices
    from selfplay_workers.plugins import check_plugins
    from selfplay_workers.presence import ALL_KINDS
    from selfplay_workers.worker_pair import run_with_cpu_slots

    configure_logs = partial(logs.configure, logs.Style(log_level, log_format))
    configure_logs()
    unusable: list[str] = []
    devices = choose_devices(device, jobs, bf16, on_unusable=unusable.append)
    run_with_cpu_slots(
        WorkerConfig(
            name=check_name(name or f"{socket.gethostname()[:50]}-{os.getpid()}", "worker name"),
            devices=devices,
            unusable_devices=unusable,
            kinds=kinds or ALL_KINDS,
            plugins=check_plugins(plugins),
            cache_dir=cache_dir or cache_folder(),
            configure_logs=configure_logs,
            **config,
        ),
        cpu_jobs,
    )


def _command(*arguments: str) -> str:
    """A command line that works when pasted, also where the environment is not activated."""
    script = Path(sys.executable).with_name("selfplay")
    on_path = shutil.which("selfplay")
    if on_path and Path(on_path) == script:
        return shlex.join(["selfplay", *arguments])
    shortest = script.relative_to(Path.cwd()) if Path.cwd() in script.parents[1:] else script
    return shlex.join([str(shortest), *arguments])
