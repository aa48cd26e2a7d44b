"""Whether a study finds differences where there are none, and finds those that there are."""

import tempfile
from pathlib import Path
from statistics import stdev

import click
import numpy as np

from selfplay_cli.study_tables import show_study
from selfplay_league import local_server
from selfplay_league.ratings.estimate import Estimate
from selfplay_league.studies import read_study_file, run_study
from selfplay_league.studies.comparisons import compare_variants
from tests.league.ratings.leagues import scheduled

IDENTICAL = """\
points = 1
variants = { a = {}, b = {}, c = {}, d = {} }

[league]
game = "openspiel:connect_four"
play = { bots = [] }
rating = { placement_matches = 2 }
"""

SEEDS = (2, 3, 5)
SEED_DEVIATION = 50  # Elo
MATCHES = 200  # for each run


@click.group()
def main():
    pass


@main.command()
@click.option("--name", default="identical", help="Another gives other seeds.")
@click.option("--seeds", default=5)
@click.option("--steps", default=200_000)
def identical(name, seeds, steps):
    """A real study of four variants that are the same. Then its runs are dealt out anew."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, f"{name}.toml")
        file.write_text(f"seeds = {seeds}\nsteps = {steps}\n{IDENTICAL}")
        with local_server(Path(folder, "data")) as client:
            result = run_study(client, read_study_file(file))
    show_study(result)

    elo = [each.strength for each in result.roles[0].snapshots]
    click.echo(f"\nThe {len(elo)} runs have a deviation of {stdev(elo):.0f} Elo.")
    rng = np.random.default_rng(0)
    for count in (each for each in SEEDS if each <= seeds):
        deals = [rng.choice(elo, (2, count), replace=False) for _ in range(4000)]
        click.echo(f"Dealt to 2 variants of {count} seeds, they differ in {verdicts(deals)}.")


def normal(shape, rng):
    return rng.normal(0, SEED_DEVIATION, shape)


def unequal(shape, rng):
    """The first variant's seeds vary four times as much."""
    elo = normal(shape, rng)
    elo[0] *= 4
    return elo


def failing(shape, rng):
    """One run in five ends 400 Elo behind the others. The mean is still 0."""
    return normal(shape, rng) - 400 * ((rng.random(shape) < 0.2) - 0.2)


def ahead(shape, rng):
    """The first variant is truly better, by three deviations."""
    elo = normal(shape, rng)
    elo[0] += 3 * SEED_DEVIATION
    return elo


def rated(elo, rng):
    """As the pool would rate runs of these true strengths: by its scheduler and its fit."""
    rounds = elo.size * MATCHES // 4
    *_, (fit, _) = scheduled(elo.ravel(), 2, [rounds // 4, rounds // 4, rounds // 2], rng)
    return np.reshape([fit.ratings[id].elo for id in range(elo.size)], elo.shape)


def comparisons(elo):
    return compare_variants({str(variant): runs.tolist() for variant, runs in enumerate(elo)})


def verdicts(studies):
    """The share in which any pair differs. Each study is `[variants, seeds]`."""
    return f"{np.mean([any(pair.differs for pair in comparisons(elo)) for elo in studies]):.1%}"


def coverage(variants):
    """The share of the bands that hold the true mean, which is 0."""
    bands = [Estimate.of(runs.tolist()) for runs in variants]
    return f"{np.mean([band.low <= 0 <= band.high for band in bands]):.1%}"


@main.command()
@click.option("--studies", default=4000, help="For each cell.")
@click.option("--played", default=400, help="For each cell whose matches are simulated too.")
def simulated(studies, played):
    """How often any pair differs, and how often a band holds the true mean."""
    rng = np.random.default_rng(0)
    for seeds in SEEDS:
        click.echo(f"{seeds} seeds")
        for variants in (2, 5):
            for draw in (normal, unequal, failing, ahead):
                share = verdicts(draw((variants, seeds), rng) for _ in range(studies))
                click.echo(f"  any of {variants} variants differ, {draw.__name__}: {share}")
        share = verdicts(rated(np.zeros((2, seeds)), rng) for _ in range(played))
        click.echo(f"  2 variants differ, with equal runs and noisy ratings: {share}")
        for draw in (normal, failing):
            share = coverage(draw((studies, seeds), rng))
            click.echo(f"  the band covers, {draw.__name__}: {share}")


if __name__ == "__main__":
    main()
