"""What a job has to work with."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.checkpoints.folder import DigestFolder
from selfplay_league.play.seating import Roster
from selfplay_league.policies.device import Device
from selfplay_league.training.progress import Progress
from selfplay_league.wire.work import Entrant


@dataclass(frozen=True)
class Bench:
    files: DigestFolder
    """Holds every file that the order names, and takes those that the job writes."""
    device: Device
    go_on: Callable[[Progress], bool]
    """Reports progress, and says whether to continue."""

    def roster(self, entrants: Iterable[Entrant]) -> Roster:
        return {
            entrant.id: read_checkpoint(self.files.read(entrant.digest))[0].place(self.device)
            if entrant.digest
            else entrant.name
            for entrant in entrants
        }
