"""What a supervisor and its child say to each other, as JSON."""

from pathlib import Path

from selfplay_league.core.device import Device
from selfplay_league.core.progress import Progress
from selfplay_league.core.records import Record
from selfplay_league.core.replicas import Rendezvous
from selfplay_league.wire.work import Order, Outcome


class ToChild(Record):
    """An order to carry out, or with none, a request to save and hand back the current one."""

    order: Order | None = None
    folder: Path = Path()
    device: Device = Device()
    plugin: str | None = None
    """The source of the league's plugin, as the worker's command line gave it."""
    rendezvous: Rendezvous | None = None
    """Set if it trains with other replicas."""
    place: int = 0
    """Among those replicas."""


class FromChild(Record):
    progress: Progress | None = None
    outcome: Outcome | None = None
