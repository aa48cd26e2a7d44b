"""A method for each public route."""

import io
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.client.connection import Connection, query
from selfplay_league.client.upload import UploadStream
from selfplay_league.core.errors import Throttled, Unavailable
from selfplay_league.core.leaderboard import Analysis, Disagreement, FitStatus, Standing
from selfplay_league.core.names import check_name
from selfplay_league.core.records import parse
from selfplay_league.core.spec import Mode, Options
from selfplay_league.results.meanings import ColumnMeanings
from selfplay_league.training.health import Finding
from selfplay_league.wire.disk import DiskUse
from selfplay_league.wire.entrants import Allowance, OwnMatch, OwnReplay, Printout
from selfplay_league.wire.exhibitions import Exhibition, ExhibitionRequest, Insight, MoveRequest
from selfplay_league.wire.finals import EntryChoice, Final, Ruling
from selfplay_league.wire.fleet import NewToken, Token, TokenRequest, Worker
from selfplay_league.wire.imports import Import, ImportPreview
from selfplay_league.wire.jobs import AnyRequest, Job, JobLog, JobState, Replay
from selfplay_league.wire.leagues import (
    LeaderboardPage,
    League,
    LeagueChange,
    LeagueRequest,
    Match,
    Metric,
    Page,
    Snapshot,
    VariantRequest,
)
from selfplay_league.wire.population import Member, MemberEvent
from selfplay_league.wire.provenance import Provenance
from selfplay_league.wire.tasks import CurriculumVersion, SnapshotTasks, TaskResults
from selfplay_league.wire.training import Encounters, Mixture, RunRequest

POLL_SECONDS = 0.25
_OUTAGE_SECONDS = 60


class Client(Connection):
    retry_seconds: tuple[float, ...] = (0.5, 2, 8)  # between the tries of an upload

    def create_league(self, request: LeagueRequest) -> League:
        return self._ask(League, "POST", "/v1/leagues", request)

    def leagues(self) -> list[League]:
        return self._all(Page[League], "/v1/leagues")

    def league(self, name: str) -> League:
        return self._ask(League, "GET", _league(name))

    def delete_league(self, name: str) -> None:
        """For good: its jobs stop, its tokens are revoked, and its name is free again."""
        self._send("DELETE", _league(name))

    def disk_use(self) -> list[DiskUse]:
        """What each league takes on disk, largest first."""
        return self._all(Page[DiskUse], "/v1/disk-use")

    def publish(self, league: str, public: bool = True) -> League:
        """Let anyone read the leaderboard, or stop that."""
        return self._ask(League, "PATCH", _league(league), LeagueChange(public=public))

    def pause(self, league: str, paused: bool = True) -> League:
        """Parts that are under way finish, and no other starts until it is resumed."""
        return self._ask(League, "PATCH", _league(league), LeagueChange(paused=paused))

    def retune(self, league: str, settings: Options, replace: bool = False) -> League:
        """Change some settings, given by table. Jobs take them up with their next part.

        With `replace`, those that are left out go back to their defaults.
        """
        change = LeagueChange(settings=settings, replace=replace)
        return self._ask(League, "PATCH", _league(league), change)

    def run(self, league: str, request: RunRequest) -> list[Job]:
        """Start training every learner."""
        return self._ask(Page[Job], "POST", f"{_league(league)}/run", request).items

    def health(self, league: str, role: str | None = None) -> list[Finding]:
        return self._all(Page[Finding], f"{_league(league)}/health", role=role)

    def population(self, league: str, role: str | None = None) -> list[Member]:
        """The members that have started, in every role unless one is named."""
        return self._all(Page[Member], f"{_league(league)}/population", role=role)

    def population_history(self, league: str, role: str | None = None) -> list[MemberEvent]:
        """Oldest first."""
        return self._all(Page[MemberEvent], f"{_league(league)}/population/history", role=role)

    def roles(self, league: str) -> list[str]:
        """Each has a leaderboard of its own."""
        return self._ask(Page[str], "GET", f"{_league(league)}/roles").items

    def leaderboard(
        self, league: str, role: str | None = None, retired: bool = False
    ) -> list[Standing]:
        path = f"{_league(league)}/leaderboard"
        return self._all(Page[Standing], path, role=role, retired=retired, fresh=True)

    def disagreement(self, league: str, role: str | None = None) -> Disagreement | None:
        """Who leads by wins and who by score, if those differ."""
        params = query(role=role, fresh=True, limit=1)
        path = f"{_league(league)}/leaderboard"
        return self._ask(LeaderboardPage, "GET", path, params=params).disagreement

    def fit_status(self, league: str, role: str | None = None) -> FitStatus:
        """Whether the leaderboard is behind the matches, and why if its fit has failed."""
        params = query(role=role, limit=1)
        path = f"{_league(league)}/leaderboard"
        return self._ask(LeaderboardPage, "GET", path, params=params).fit

    def analysis(self, league: str, role: str | None = None) -> Analysis:
        params = query(role=role, fresh=True)
        return self._ask(Analysis, "GET", f"{_league(league)}/analysis", params=params)

    def import_results(
        self,
        league: str,
        file: bytes,
        columns: ColumnMeanings | None = None,
        *,
        again: bool = False,
    ) -> Import:
        """JSON, JSON Lines or CSV, for a league with no game. The same results count once.

        With `again`, a file is added although it may be a repeat.
        """
        path = f"{_league(league)}/matches"
        params = _import_params(columns, again)
        return self._ask(Import, "POST", path, content=file, params=params, timeout=900)

    def preview_import(
        self,
        league: str,
        file: bytes,
        columns: ColumnMeanings | None = None,
        *,
        again: bool = False,
    ) -> ImportPreview:
        """What `import_results` would answer. Nothing is stored, and the league need not exist."""
        path = f"{_league(league)}/matches/preview"
        params = _import_params(columns, again)
        return self._ask(ImportPreview, "POST", path, content=file, params=params, timeout=900)

    def export(
        self,
        league: str,
        what: Literal["matches", "leaderboard"],
        format: Literal["csv", "json"] = "csv",
        role: str | None = None,
    ) -> bytes:
        return self._send("GET", f"{_league(league)}/{what}.{format}", params=query(role=role))

    def matches(self, league: str) -> list[Match]:
        return self._all(Page[Match], f"{_league(league)}/matches")

    def match(self, id: int) -> Match:
        return self._ask(Match, "GET", f"/v1/matches/{id}")

    def metrics(
        self, league: str, player: str | None = None, job: int | None = None, after: int = 0
    ) -> list[Metric]:
        """Training metrics, oldest first, whose ids are above `after`."""
        path = f"{_league(league)}/metrics"
        return self._all(Page[Metric], path, player=player, job=job, cursor=after)

    def submit(
        self,
        league: str,
        player: str,
        checkpoint: Path | bytes,
        role: str | None = None,
        options: UploadOptions = UploadOptions(),  # noqa: B008
        normaliser: bytes | None = None,
        on_progress: Callable[[int, int], object] = lambda sent, size: None,
        *,
        again: bool = False,
        candidate: bool = False,
    ) -> Snapshot:
        """Upload a checkpoint. The snapshot is pending until a worker has checked it.

        The same file gives the same snapshot, so an upload that breaks off is simply repeated.
        With `again`, it gives a new one if that is retired or no longer the player's newest.
        A `candidate` is only for the gate, and stays off the leaderboard.
        """
        params = options.model_dump(exclude_none=True)
        params |= query(role=role, again=again, candidate=candidate)
        path = f"{_player(league, player)}/checkpoints"
        pauses = list(self.retry_seconds)
        with UploadStream(checkpoint, on_progress) as file:
            while True:
                body = _upload_body(file, normaliser)
                try:
                    return self._ask(Snapshot, "POST", path, params=params, **body)
                except Unavailable:
                    if not pauses:
                        raise
                    time.sleep(pauses.pop(0))

    def opponents(self, league: str, player: str, role: str | None = None) -> Mixture:
        path = f"{_player(league, player)}/opponents"
        return self._ask(Mixture, "GET", path, params=query(role=role))

    def report(
        self, league: str, player: str, results: list[tuple[int, float]], role: str | None = None
    ) -> None:
        """Each is an opponent's snapshot, and 1 for a win, 0.5 for a draw or 0 for a loss."""
        path = f"{_player(league, player)}/encounters"
        encounters = parse(Encounters, {"results": results}, "report")
        self._send("POST", path, encounters, params=query(role=role))

    def snapshots(self, league: str) -> list[Snapshot]:
        return self._all(Page[Snapshot], f"{_league(league)}/snapshots")

    def snapshot(self, id: int) -> Snapshot:
        return self._ask(Snapshot, "GET", f"/v1/snapshots/{id}")

    def snapshot_named(self, league: str, name: str, role: str | None = None) -> Snapshot:
        """By a name like `main@12`, by its player for the newest, or as `best`."""
        player, at, number = name.partition("@")
        check_name(player, "player name")
        path = f"{_league(league)}/snapshots/{player}{at}{quote(number, safe='')}"
        return self._ask(Snapshot, "GET", path, params=query(role=role))

    def checkpoint(self, id: int) -> bytes:
        """A snapshot's checkpoint, checked against its digest."""
        return self._file(f"/v1/snapshots/{id}/checkpoint", self.snapshot(id).digest)

    def enter_variant(self, id: int, plays: str, player: str | None = None) -> Snapshot:
        """Enter a snapshot's weights again, as `greedy`, `sampling` or such as `search-100`."""
        request = parse(VariantRequest, {"plays": plays, "player": player}, "the variant")
        return self._ask(Snapshot, "POST", f"/v1/snapshots/{id}/variants", request)

    def retire(self, id: int) -> Snapshot:
        return self._ask(Snapshot, "POST", f"/v1/snapshots/{id}/retire")

    def start(self, league: str, request: AnyRequest) -> Job:
        return self._ask(Job, "POST", f"{_league(league)}/jobs", request)

    def jobs(self, league: str | None = None, state: JobState | None = None) -> list[Job]:
        path = f"{_league(league)}/jobs" if league else "/v1/jobs"
        return self._all(Page[Job], path, state=state)

    def job(self, id: int, wait: float = 0) -> Job:
        """An open job comes back when it ends, or after `wait` seconds."""
        return self._ask(Job, "GET", f"/v1/jobs/{id}", params=query(wait=wait))

    def watch(self, id: int, seconds: float = 1) -> Iterator[Job]:
        """The job now and every so many `seconds` while it is open, and once more as it ends."""
        job = self.job(id)
        heard_at = time.monotonic()
        while job.open:
            yield job
            try:
                job = self.job(id, wait=seconds)
                heard_at = time.monotonic()
            except (Unavailable, Throttled):  # jobs outlive a server's restart, so we do too
                if time.monotonic() - heard_at > _OUTAGE_SECONDS:
                    raise
                time.sleep(POLL_SECONDS)
        yield job

    def wait(self, id: int) -> Job:
        return next(job for job in self.watch(id, seconds=4) if not job.open)

    def cancel(self, id: int) -> Job:
        return self._ask(Job, "POST", f"/v1/jobs/{id}/cancel")

    def log(self, id: int) -> list[JobLog]:
        return self._all(Page[JobLog], f"/v1/jobs/{id}/log")

    def provenance(self, snapshot: int) -> Provenance:
        """The seeds, settings, replicas and versions that its weights were trained under."""
        return self._ask(Provenance, "GET", f"/v1/snapshots/{snapshot}/provenance")

    def job_provenance(self, id: int) -> Provenance:
        """The same of a job's finished parts."""
        return self._ask(Provenance, "GET", f"/v1/jobs/{id}/provenance")

    def replay(self, id: int) -> bytes:
        """What a replay job recorded, in the game's own format."""
        result = self.job(id).result
        digest = result.native if isinstance(result, Replay) else None
        return self._file(f"/v1/jobs/{id}/replay", digest)

    def start_exhibition(self, league: str, request: ExhibitionRequest) -> Exhibition:
        """Take a seat in an unrated match. It is `waiting` until a worker has dealt it."""
        return self._ask(Exhibition, "POST", f"{_league(league)}/exhibitions", request)

    def exhibition(
        self, league: str, key: str, insight: Insight = "none", wait: float = 0
    ) -> Exhibition:
        """One that is `waiting` comes back when that ends, or after `wait` seconds."""
        params = query(insight=insight, wait=wait)
        return self._ask(Exhibition, "GET", _exhibition(league, key), params=params)

    def move(self, exhibition: Exhibition, move: int) -> Exhibition:
        """Make one of its `moves`, by that move's `id`."""
        request = parse(MoveRequest, {"move": move, "turn": exhibition.turn}, "the move")
        path = f"{_exhibition(exhibition.league, exhibition.key)}/moves"
        return self._ask(Exhibition, "POST", path, request)

    def add_curriculum(self, league: str, file: bytes) -> CurriculumVersion:
        """`file` is a `Curriculum.to_bytes()`."""
        return self._ask(CurriculumVersion, "POST", f"{_league(league)}/curricula", content=file)

    def curricula(self, league: str) -> list[CurriculumVersion]:
        return self._all(Page[CurriculumVersion], f"{_league(league)}/curricula")

    def task_results(
        self, league: str, mode: Mode | None = None, player: str | None = None
    ) -> list[TaskResults]:
        path = f"{_league(league)}/task-results"
        return self._all(Page[TaskResults], path, mode=mode, player=player)

    def task_scores(self, league: str, mode: Mode | None = None) -> list[SnapshotTasks]:
        return self._all(Page[SnapshotTasks], f"{_league(league)}/task-scores", mode=mode)

    def final(self, league: str, role: str | None = None, version: int | None = None) -> Final:
        """The newest version, unless another is named."""
        params = _final_params(role, version)
        return self._ask(Final, "GET", f"{_league(league)}/final", params=params)

    def export_final(
        self, league: str, role: str | None = None, version: int | None = None
    ) -> bytes:
        """JSON, from which `selfplay final recount` works out the table."""
        params = _final_params(role, version)
        return self._send("GET", f"{_league(league)}/final/export", params=params)

    def choose_entry(
        self, league: str, player: str, snapshot: int | None, role: str | None = None
    ) -> None:
        """For the final. With None, the player's newest good upload is its entry."""
        path = f"{_player(league, player)}/entry"
        choice = parse(EntryChoice, {"snapshot": snapshot}, "choice")
        self._send("PUT", path, choice, params=query(role=role))

    def disqualify(self, league: str, player: str, reason: str) -> None:
        """A final that has started gets a new version, and keeps the old."""
        ruling = parse(Ruling, {"reason": reason}, "disqualify")
        self._send("POST", f"{_player(league, player)}/disqualify", ruling)

    def reinstate(self, league: str, player: str, reason: str) -> None:
        """Undo a disqualification, or an entry's withdrawal for its faults."""
        ruling = parse(Ruling, {"reason": reason}, "reinstate")
        self._send("POST", f"{_player(league, player)}/reinstate", ruling)

    def seal_tasks(self, league: str, file: bytes) -> None:
        """`file` is a `Curriculum.to_bytes()`, whose held-out tasks only the final will deal."""
        self._send("PUT", f"{_league(league)}/final/tasks", content=file)

    def workers(self) -> list[Worker]:
        return self._all(Page[Worker], "/v1/workers")

    def create_token(self, request: TokenRequest) -> NewToken:
        return self._ask(NewToken, "POST", "/v1/tokens", request)

    def tokens(self) -> list[Token]:
        return self._all(Page[Token], "/v1/tokens", every_scope=True)

    def revoke_token(self, id: int) -> Token:
        return self._ask(Token, "POST", f"/v1/tokens/{id}/revoke")

    def join(self, league: str, player: str) -> NewToken:
        """For a client whose token is a join key. The answer has the player's own token."""
        return self._ask(NewToken, "POST", f"{_player(league, player)}/join")

    def own_token(self) -> Token:
        return self._ask(Token, "GET", "/v1/token")

    def allowance(self, league: str, player: str) -> Allowance:
        """The uploads, replays and time that an entrant has left."""
        return self._ask(Allowance, "GET", f"{_player(league, player)}/allowance")

    def own_matches(
        self,
        league: str,
        player: str,
        snapshot: int | None = None,
        *,
        forfeited: bool = False,
        last: int | None = None,
    ) -> list[OwnMatch]:
        """Newest first: all of them, or the `last` so many, up to 1,000."""
        path = f"{_player(league, player)}/matches"
        if last is None:
            return self._all(Page[OwnMatch], path, snapshot=snapshot, forfeited=forfeited)
        params = query(snapshot=snapshot, forfeited=forfeited) | {"limit": last}
        return self._ask(Page[OwnMatch], "GET", path, params=params).items

    def printouts(self, snapshot: int) -> list[Printout]:
        """What its source printed, in its trial and lately."""
        return self._all(Page[Printout], f"/v1/snapshots/{snapshot}/printouts")

    def ask_for_replay(self, match: int) -> OwnReplay:
        """Of a match that the token's player played in. Asking again costs nothing."""
        return self._ask(OwnReplay, "POST", f"/v1/matches/{match}/replay")

    def own_replay(self, match: int) -> OwnReplay:
        return self._ask(OwnReplay, "GET", f"/v1/matches/{match}/replay")

    def own_replay_file(self, match: int) -> bytes:
        """In the game's own format."""
        return self._file(f"/v1/matches/{match}/replay/native", self.own_replay(match).native)

    def _file(self, path: str, digest: str | None) -> bytes:
        data = io.BytesIO()
        self._download(path, digest, data.write)
        return data.getvalue()


def _league(name: str) -> str:
    return f"/v1/leagues/{check_name(name, 'league name')}"


def _player(league: str, player: str) -> str:
    return f"{_league(league)}/players/{check_name(player, 'player name')}"


def _exhibition(league: str, key: str) -> str:
    return f"{_league(league)}/exhibitions/{check_name(key, 'key of an exhibition')}"


def _final_params(role: str | None, version: int | None) -> dict[str, str | int]:
    given = {"role": role, "version": version}
    return {name: value for name, value in given.items() if value is not None}


def _import_params(columns: ColumnMeanings | None, again: bool) -> dict[str, Any]:
    params = columns.model_dump(exclude_defaults=True) if columns else {}
    return params | query(again=again)


def _upload_body(file: UploadStream, normaliser: bytes | None) -> dict[str, Any]:
    """The arguments with which httpx sends the file from its start."""
    file.seek(0)
    if normaliser:
        return {"files": {"file": file, "normaliser": normaliser}}
    return {"content": file.chunks(), "headers": {"Content-Length": str(file.size)}}
