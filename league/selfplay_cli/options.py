"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from selfplay_api.config import Config

Command = Callable[..., Any]

POSITIVE = click.IntRange(min=1)
PATH = click.Path(path_type=Path)


def from_environment(flag: str, help: str, **more: Any) -> Callable[[Command], Command]:
    """An option like `--broker-url` that falls back on `SELFPLAY_BROKER_URL`."""
    variable = "SELFPLAY" + flag[1:].replace("-", "_").upper()
    return click.option(flag, envvar=variable, show_envvar=True, help=help, **more)


url = from_environment("--url", "The server. Unset: your running `selfplay up`.")
token = from_environment(
    "--token", "Sent to the server. Unset: that of your running `selfplay up`."
)
broker_url = from_environment(
    "--broker-url", "The queue, like redis://:password@host:6379/0.", required=True
)
data_dir = click.option(
    "--data-dir", type=PATH, default="selfplay-data", help="Where the database and files are kept."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
measure = click.option(
    "--measure",
    type=click.Choice(["wins", "score"]),
    help="Rank by who wins, or by the size of the score. Unset: rating.measure, or wins.",
)
role = click.option("--role", help="Needed only in a game with several roles.")
game = click.option(
    "--game", required=True, help="A name like openspiel:connect_four, or a league file."
)
league = click.option("--league", help="Needed only if several leagues have that snapshot.")
mode = click.option(
    "--mode", type=click.Choice(["pvp", "pve"]), help="Unset: the one that is rated."
)
seed = click.option("--seed", type=int, help="Unset: a random one.")
detach = click.option("--detach", is_flag=True, help="Do not wait for the outcome.")
port = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, help="0 takes a free one."
)


def stacked(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


stores = stacked(
    data_dir,
    from_environment("--database-url", "Like postgresql://user:password@host/name. Unset: SQLite."),
    from_environment("--blob-url", "A folder, or s3://bucket/prefix. Unset: in --data-dir."),
)
budget = stacked(
    click.option("--steps", type=int, help="Stop after this many. Unset: training.steps."),
    click.option("--matches", type=int, help="Stop after this many matches."),
    click.option("--seconds", type=float, help="Stop after this long playing and learning."),
    click.option("--target-return", type=float, help="Stop at this mean return over 100 matches."),
)
game_options = stacked(
    click.option(
        "--option", "-O", "pairs", multiple=True, help="KEY=VALUE for the game. May be repeated."
    ),
    click.option("--plugin", help="The .py file, module or entry point that has the game."),
)
limits = stacked(
    from_environment(
        "--lease-seconds",
        "How long a silent worker keeps its job.",
        type=click.FloatRange(min=1, max=86_400),
        default=Config.lease_seconds,
    ),
    from_environment(
        "--max-upload-bytes",
        "The largest upload. It does not bind workers.",
        type=POSITIVE,
        default=Config.max_upload_bytes,
    ),
    from_environment(
        "--requests-per-minute",
        "The rate limit of each token.",
        type=POSITIVE,
        default=Config.requests_per_minute,
    ),
)
plugins = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    envvar="SELFPLAY_PLUGINS",
    show_envvar=True,
    help="A .py file, module or entry point that leagues may use. May be repeated.",
)
trackers = stacked(
    click.option(
        "--tensorboard", metavar="FOLDER", help="Write the metrics there for TensorBoard."
    ),
    click.option(
        "--wandb", metavar="PROJECT", help="Send them, and checkpoints, to Weights & Biases."
    ),
)
bf16 = click.option("--bf16", is_flag=True, help="Compute in bfloat16. Weights stay float32.")
cores = click.option(
    "--cores",
    type=click.IntRange(1, 4096),
    help="Most replicas that train at once, where there is no GPU. Unset: one for each core.",
)
local_device = click.option(
    "--device", default="cpu", help="cpu, cuda:N, or auto for a job on every GPU."
)


def with_client(command: Command) -> Command:
    """Add `--url` and `--token`, and pass the command a client as its first argument."""

    @functools.wraps(command)
    def connected(url: str | None, token: str | None, **arguments: Any) -> None:
        from selfplay_league.client import Client

        with Client(url, token) as client:
            command(client, **arguments)

    return stacked(url, token)(connected)


def with_client_or_folder(command: Command) -> Command:
    """Like `with_client`, for a command that only reads, and so can do without a server."""

    @functools.wraps(command)
    def connected(
        data_dir: Path | None, url: str | None, token: str | None, **arguments: Any
    ) -> None:
        from selfplay_league.client import Client

        if data_dir is None:
            with Client(url, token) as client:
                command(client, **arguments)
            return
        from selfplay_cli import folders

        _refuse_server_flags()
        with folders.reading(data_dir) as client:
            command(client, **arguments)

    folder = click.option("--data-dir", type=PATH, help="Read this folder. Unset: ask a server.")
    return stacked(folder, url, token)(connected)


def _refuse_server_flags() -> None:
    if stray := typed_flags("url", "token"):
        raise click.UsageError(f"{stray[0]} is for a running server, and --data-dir uses none")


def typed_flags(*names: str) -> list[str]:
    """The flags of those parameters that stand on the command line itself."""
    context = click.get_current_context()
    return [
        parameter.opts[0]
        for parameter in context.command.params
        if parameter.name in names
        and context.get_parameter_source(parameter.name) == ParameterSource.COMMANDLINE
    ]


def with_server_choice(command: Command) -> Command:
    """Add the flags of a running server and of one's own, and pass the command the choice."""
    own_flags = ("plugins", "workers", "device", "cores", "bf16")

    @functools.wraps(command)
    def chosen(data_dir: Path | None, url: str | None, token: str | None, **arguments: Any) -> None:
        from selfplay_cli.server_choice import ServerChoice
        from selfplay_league.client.own_server import ServerSetup

        flags = {name: arguments.pop(name) for name in own_flags}
        own = None
        if data_dir:
            _refuse_server_flags()
            own = ServerSetup(folder=data_dir, **flags)
        elif stray := typed_flags(*own_flags):
            raise click.UsageError(f"{stray[0]} needs --data-dir; a server has its own workers")
        command(ServerChoice(own, url, token), **arguments)

    return stacked(
        click.option(
            "--data-dir", type=PATH, help="Work in this folder, with no server. Unset: use one."
        ),
        plugins,
        click.option(
            "--workers",
            type=click.IntRange(1, 256),
            help="Jobs at once. Unset: two, or one per GPU.",
        ),
        local_device,
        cores,
        bf16,
        url,
        token,
    )(chosen)
