"""From a snapshot's stored bytes to what can fill a seat."""

from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.checkpoints.submission import is_submission, read_submission
from selfplay_league.core.device import CPU, Device
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.settings import SubmissionSettings
from selfplay_league.core.spec import RoleSpec
from selfplay_league.networks.network import Network
from selfplay_league.play.seating import Confined


def read_member(
    data: bytes, role: RoleSpec, limits: SubmissionSettings, plugin: Plugin, device: Device = CPU
) -> Network | Confined:
    """`data` is in canonical form: a checkpoint, or source, which `limits` must allow."""
    if not is_submission(data):
        return read_checkpoint(data, plugin)[0].place(device)
    if not limits.source:
        raise BadInput("the snapshot is source, and the league's `submissions.source` is off")
    return Confined(read_submission(data), role, limits)
