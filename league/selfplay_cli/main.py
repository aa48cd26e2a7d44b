"""The entry point: the commands by section, and every error and interruption as one line."""

import sys

import click

from selfplay_cli import interpreter, interrupts
from selfplay_cli.commands import (
    checkpoints,
    checkup,
    curricula,
    database,
    disk,
    entrants,
    finals,
    games,
    gate,
    jobs,
    leagues,
    metrics,
    pack,
    play,
    population,
    provenance,
    ratings,
    replays,
    results,
    servers,
    snapshots,
    studies,
    tokens,
    training,
)
from selfplay_league.core.errors import SelfplayError

SECTIONS: dict[str, list[click.Command]] = {
    "Starting": [servers.demo, servers.up, servers.dashboard, games.install],
    "Leagues": [
        leagues.init,
        leagues.settings,
        games.check,
        leagues.create,
        leagues.leagues,
        leagues.retune,
        leagues.pause,
        leagues.resume,
        leagues.publish,
        disk.disk,
        disk.delete,
    ],
    "Training": [
        training.train,
        training.run,
        studies.study,
        training.health,
        population.population,
        metrics.metrics,
        metrics.track,
        curricula.curriculum,
    ],
    "Checkpoints and snapshots": [
        snapshots.submit,
        snapshots.variant,
        snapshots.snapshots,
        snapshots.download,
        provenance.provenance,
        snapshots.retire,
        checkpoints.inspect,
        pack.pack,
    ],
    "Competitions": [
        entrants.join,
        entrants.status,
        entrants.matches,
        entrants.printed,
        finals.final,
    ],
    "Ratings and matches": [
        ratings.leaderboard,
        ratings.evaluate,
        ratings.analyse,
        gate.gate,
        training.exploit,
        checkpoints.rank,
        results.rate,
        results.import_results,
        results.export,
        replays.record,
        replays.replay,
        play.play,
    ],
    "Running a service": [
        servers.serve,
        servers.worker,
        checkup.checkup,
        jobs.workers,
        jobs.jobs,
        tokens.token,
        database.db,
    ],
}


class _InSections(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{each.name:11}", each.get_short_help_str(limit=200)) for each in commands]
                )


@click.group(
    cls=_InSections,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={
        "help_option_names": ["-h", "--help"],
        "show_default": True,
        "max_content_width": 110,
    },
)
@click.version_option(package_name="selfplay-league")
def selfplay() -> None:
    """Train policies by self-play, snapshot them and rate them.

    Start with `selfplay demo`, or with `selfplay up`, `selfplay init` and `selfplay create`.
    """


def main() -> None:
    interpreter.tune()
    interrupts.install()
    try:
        selfplay(prog_name="selfplay")
    except SelfplayError as error:
        sys.exit(f"error: {error}")
    except interrupts.Interrupted as interrupt:
        click.echo(interrupt.message, err=True)
        sys.exit(interrupt.status)
