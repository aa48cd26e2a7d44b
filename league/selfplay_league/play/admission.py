"""Deciding whether an uploaded file may join a league."""

from dataclasses import dataclass

from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.checkpoints.uploads.conversion import Upload, convert
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.games.game import Game
from selfplay_league.games.spec import RoleSpec
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.names import RANDOM_BOT
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.loop import Played
from selfplay_league.policies.device import CPU, Device


@dataclass(frozen=True)
class Admission:
    checkpoint: bytes  # in canonical form
    notes: list[str]
    trial: list[Played]
    why_untrainable: str | None = None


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
) -> Admission:
    """Read the upload and play it, as `key`, in a trial whose other seats are the random bot's.

    Raises `BadInput` with the reason for a rejection.
    """
    found = convert(Upload(upload, options, normaliser), game.spec, role, game.plugin)
    network, _ = read_checkpoint(found.checkpoint, game.plugin)
    bots = {other: RANDOM_BOT for fixture in trial for other in fixture.lineup}
    matches = evaluate(game, {**bots, key: network.place(device)}, trial)
    return Admission(found.checkpoint, found.notes, matches, found.why_untrainable)
