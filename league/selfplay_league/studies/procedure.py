"""Running a study through the public API. The server's records alone say what is left to do."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from selfplay_league.client import Client
from selfplay_league.client.resuming import jobs_for_new_snapshots
from selfplay_league.core.errors import BadInput, SelfplayError
from selfplay_league.core.names import unknown
from selfplay_league.core.spec import GameSpec, RoleSpec
from selfplay_league.ratings.standings import MEAN
from selfplay_league.studies import pool
from selfplay_league.studies.file import Study
from selfplay_league.studies.leagues import prepare
from selfplay_league.studies.milestones import RunSpending, milestones, spending
from selfplay_league.studies.results import RoleResult, StudyResult
from selfplay_league.studies.summary import summarise
from selfplay_league.wire.jobs import Job
from selfplay_league.wire.training import RunRequest

Follow = Callable[[Client, Sequence[Job], str], None]


def _wait_quietly(client: Client, jobs: Sequence[Job], stage: str) -> None:
    for job in [client.wait(each.id) for each in jobs]:
        if job.state != "succeeded":
            ending = f"failed: {job.error}" if job.error else "was cancelled"
            raise SelfplayError(f"in {job.league}, job {job.id} {ending}")


def run_study(client: Client, study: Study, follow: Follow = _wait_quietly) -> StudyResult:
    """Train every run, rate their snapshots together, and compare the variants.

    Called again, after any interruption, it does only what is left. `follow(client, jobs, stage)`
    waits for each stage's jobs, and raises if one does not succeed. Give one to show progress.
    """
    prepare(client, study)
    spec = _open_game(client, study, follow)
    roles = _rated_roles(study, spec)
    _train(client, study, follow)

    spent = {run.name: spending(client.metrics(run.league.name)) for run in study.runs}
    chosen = {role.name: milestones(client, study, role.name, spent) for role in roles}
    _settle(client, [study.pool.name], follow, "entering snapshots")  # those of a killed command
    entered = pool.enter(client, study, [each for own in chosen.values() for each in own])
    _settle(client, [study.pool.name], follow, "entering snapshots")
    pool.check_all_play(client, study, set(entered.values()))
    _rate(client, study, roles, follow)

    results = []
    for role in roles:
        standings = pool.fitted_standings(client, study, role.name)
        results.append(summarise(study, role, chosen[role.name], entered, standings))
    return StudyResult(name=study.name, game=spec.name, roles=results, notes=_notes(spent, results))


def _open_game(client: Client, study: Study, follow: Follow) -> GameSpec:
    """Nothing trains until every variant has been found to suit the game."""
    names = [*(run.league.name for run in study.runs), study.pool.name]
    follow(client, _open_jobs(client, names, "describe"), "opening the game")
    for league in map(client.league, names):
        if league.state == "rejected":
            raise BadInput(f"{league.name} was rejected: {league.reason}")
    assert league.spec is not None
    return league.spec


def _rated_roles(study: Study, spec: GameSpec) -> list[RoleSpec]:
    """Those that the variants train."""
    every = {role.name for role in spec.roles}
    trained: dict[str, Collection[str | None]] = {}
    for run in study.runs:
        named = set(run.league.learner_roles.values())
        trained[run.variant] = every if None in named else named
    roles = [role for role in spec.roles if any(role.name in own for own in trained.values())]
    for role in roles:
        for variant, own in trained.items():
            if role.name not in own:
                raise BadInput(
                    f"the variant {variant} has no learner in the role {role.name}, and another "
                    "has; all must train the same roles"
                )
        if study.anchor and study.anchor not in (MEAN, *role.bots):
            raise BadInput(unknown("anchor of a study", study.anchor, [MEAN, *role.bots]))
    return roles


def _train(client: Client, study: Study, follow: Follow) -> None:
    jobs = []
    for run in study.runs:
        jobs += client.run(run.league.name, RunRequest(cumulative=True, seed=run.seed))
    follow(client, jobs, "training")
    _settle(client, [run.league.name for run in study.runs], follow, "rating within runs")


def _rate(client: Client, study: Study, roles: Sequence[RoleSpec], follow: Follow) -> None:
    follow(client, _open_jobs(client, [study.pool.name], "evaluate"), "rating")
    while jobs := pool.start_missing_matches(client, study, roles):
        follow(client, jobs, "rating")


def _notes(spent: Mapping[str, RunSpending], results: Sequence[RoleResult]) -> list[str]:
    notes = [
        f"the run {run} trained in several jobs, and each began its schedules anew; "
        "to repeat it in one, delete its league"
        for run, learners in spent.items()
        if any(len(own.jobs) > 1 for own in learners.values())
    ]
    if unsure := sum(bool(each.caveat) for role in results for each in role.snapshots):
        notes.append(
            f"the matches alone do not fix {unsure} of the ratings; see `caveat` in snapshots.csv, "
            "and raise `matches`"
        )
    return notes


def _open_jobs(client: Client, leagues: Iterable[str], kind: str) -> list[Job]:
    return [job for name in leagues for job in client.jobs(name) if job.open and job.kind == kind]


def _settle(client: Client, leagues: Sequence[str], follow: Follow, stage: str) -> None:
    while jobs := [job for name in leagues for job in jobs_for_new_snapshots(client, name)]:
        follow(client, jobs, stage)
