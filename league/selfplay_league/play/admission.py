"""Deciding whether an uploaded file may join a league."""

from dataclasses import dataclass

from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.checkpoints.manifest import UNKNOWN_EMBEDDING
from selfplay_league.checkpoints.submission import is_submission, read_submission
from selfplay_league.checkpoints.uploads.conversion import Upload, convert, convert_submission
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.device import CPU, Device
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.core.plays import SAMPLING, check_within_limit
from selfplay_league.core.settings import SubmissionSettings
from selfplay_league.core.spec import RoleSpec
from selfplay_league.games.game import Game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.loop import PlayedMatch
from selfplay_league.play.rehearsal import check_trial
from selfplay_league.play.seating import Confined, Member
from selfplay_league.policies.confined.activity import Activity


@dataclass(frozen=True)
class Admission:
    checkpoint: bytes  # in canonical form
    notes: list[str]
    trial: list[PlayedMatch]
    why_untrainable: str | None = None
    is_source: bool = False
    knows_embedding: bool = False
    activity: Activity | None = None  # of source
    plays: str = SAMPLING
    format: int = 1


def admit(
    game: Game,
    role: RoleSpec,
    upload: bytes,
    key: int,
    trial: list[Fixture],
    device: Device = CPU,
    *,
    options: UploadOptions = UploadOptions(),  # noqa: B008
    normaliser: bytes | None = None,
    limits: SubmissionSettings = SubmissionSettings(),  # noqa: B008
) -> Admission:
    """Read the upload and play it, as `key`, in a trial whose other seats are the random bot's.

    Raises `BadInput` with the reason for a rejection.
    """

    def tried(member: Member) -> list[PlayedMatch]:
        bots = {other: RANDOM_BOT for fixture in trial for other in fixture.lineup}
        return evaluate(game, {**bots, key: member}, trial)

    if limits.source and is_submission(upload):
        if options.plays:
            raise BadInput("source decides for itself how it plays, so leave out `plays`")
        data = convert_submission(upload)
        submission = read_submission(data)
        source = Confined(submission, role, limits)
        matches = tried(source)
        if limits.strict_trial:
            check_trial(game, key, matches, source.activity)
        notes = ["it is source, and runs confined"]
        if game.spec.embedding:
            notes.append(UNKNOWN_EMBEDDING.format(game.spec.embedding))
        reasons = [forfeit.reason for match in matches for forfeit in match.forfeits]
        if reasons:
            notes.append(f"it forfeited in its trial: {reasons[0]}")
        return Admission(
            checkpoint=data,
            notes=notes,
            trial=matches,
            why_untrainable="it is source",
            is_source=True,
            activity=source.activity,
            format=submission.format,
        )

    found = convert(Upload(upload, options, normaliser), game.spec, role, game.plugin)
    network, manifest = read_checkpoint(found.checkpoint, game.plugin)
    check_within_limit(manifest.plays, limits.simulations)
    return Admission(
        checkpoint=found.checkpoint,
        notes=found.notes,
        trial=tried(network.place(device)),
        why_untrainable=found.why_untrainable,
        knows_embedding=bool(game.spec.embedding and manifest.architecture.embedding),
        plays=manifest.plays,
        format=manifest.format,
    )
