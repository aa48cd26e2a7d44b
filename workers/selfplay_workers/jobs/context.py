"""What a job has to work with."""

import platform
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import torch

from selfplay_league.checkpoints.folder import DigestFolder
from selfplay_league.core.curriculum import read_curriculum
from selfplay_league.core.device import Device
from selfplay_league.core.errors import BadInput, PolicyFault
from selfplay_league.core.plugins import NO_PLUGIN, Plugin
from selfplay_league.core.progress import Progress
from selfplay_league.core.replicas import Rendezvous
from selfplay_league.games.game import Game, open_game
from selfplay_league.play.loop import PlayedMatch
from selfplay_league.play.members import read_member
from selfplay_league.play.seating import Member, Roster
from selfplay_league.wire.provenance import Versions
from selfplay_league.wire.work import Order, Result, SnapshotRef


class DiskFault(Exception):
    """The worker's own disk failed, which is no fault of the job."""


def is_out_of_memory(error: BaseException | None) -> bool:
    # On the CPU, torch has no class for this.
    on_cpu = isinstance(error, RuntimeError) and "can't allocate memory" in str(error)
    return on_cpu or isinstance(error, MemoryError | torch.OutOfMemoryError)


@cache
def _product_version() -> str:
    """Read once, since an upgrade on the disk does not change the code that is running."""
    return version("selfplay-league")


@dataclass(frozen=True)
class GroupPlace:
    """This process's place among the replicas of a part."""

    rendezvous: Rendezvous
    place: int
    listener: int  # the descriptor of the socket on which it would lead


@dataclass(frozen=True)
class JobContext:
    files: DigestFolder
    """Holds every file that the order names, and takes those that the job writes."""
    device: Device
    go_on: Callable[[Progress], bool]
    """Reports progress, and says whether to continue."""
    plugin: Callable[[], Plugin] = lambda: NO_PLUGIN
    group: GroupPlace | None = None

    def game(self, order: Order) -> Game:
        curriculum = None
        if order.curriculum:
            curriculum = read_curriculum(order.game, self.read(order.curriculum))
        return open_game(
            order.game, order.options, order.settings.play, self.plugin(), order.spec, curriculum
        )

    @property
    def device_kind(self) -> str:
        kind = self.device.name.partition(":")[0]
        return f"{kind} in bf16" if self.device.bf16 else kind

    def versions(self, game: Game) -> Versions:
        return Versions(
            product=_product_version(),
            game=game.spec.version[:200],
            plugin=game.plugin.version,
            torch=str(torch.__version__),
            python=platform.python_version(),
        )

    def played(self, game: Game, matches: Iterable[PlayedMatch]) -> dict[str, Any]:
        """The fields of every outcome that has matches."""
        return {
            "game_version": game.spec.version,
            "device": self.device_kind,
            "versions": self.versions(game),
            "results": [
                Result(
                    scores=match.scores,
                    metrics=match.metrics,
                    steps=match.steps,
                    forfeits=list(match.forfeits),
                )
                for match in matches
            ],
        }

    def read(self, digest: str) -> bytes:
        try:
            return self.files.read(digest)
        except OSError as error:
            raise DiskFault(error) from error

    def write(self, data: bytes) -> str:
        try:
            return self.files.write(data)
        except OSError as error:
            raise DiskFault(error) from error

    def roster(self, order: Order, snapshots: Iterable[SnapshotRef]) -> Roster:
        return {snapshot.id: self._member(order, snapshot) for snapshot in snapshots}

    def _member(self, order: Order, snapshot: SnapshotRef) -> Member:
        if not snapshot.digest:
            return snapshot.name
        assert order.spec is not None  # a league has snapshots to play only once it is described
        data = self.read(snapshot.digest)
        role = order.spec.role(snapshot.role)
        plugin = self.plugin()
        try:
            return read_member(data, role, order.settings.submissions, plugin, self.device)
        except BadInput as error:
            if is_out_of_memory(error.__cause__):
                raise
            raise PolicyFault(f"{snapshot.name} does not load: {error}", snapshot.id) from error
