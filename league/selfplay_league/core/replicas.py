"""The group of processes that trains one learner for one part. Free of torch, for the API."""

from typing import Annotated

from pydantic import Field

from selfplay_league.core.records import Natural, Record

TcpPort = Annotated[int, Field(ge=1, le=65_535)]


class Rendezvous(Record):
    """Where the replicas of a part find each other. Their leader listens there."""

    address: str
    port: TcpPort
    key: str
    """Random, so that a replica that is late for one part cannot stray into the next."""
    invited: int
    """How many replicas there are if all come. Their places run from 0, which is the leader's."""


class Attendance(Record):
    """What became of those that were invited."""

    absent: list[Natural] = Field(default=[])
    """The places of those that did not come in time."""
    broken: bool = False
    """Whether one was lost after that, so that the part ended early."""
