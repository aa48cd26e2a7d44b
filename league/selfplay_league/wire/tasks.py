"""Curricula, and how policies did at their tasks."""

from datetime import datetime

from selfplay_league.core.records import Record
from selfplay_league.core.spec import Mode
from selfplay_league.core.task_results import TaskScores


class CurriculumVersion(Record):
    version: int
    """From 1. Until a league has one, it uses the built-in curriculum, which counts as 0."""
    digest: str
    embedding: str
    tasks: int
    notes: list[str]
    created_at: datetime


class SnapshotTasks(TaskScores):
    """All of a snapshot's evaluation in one mode, since the ratings last started again."""

    snapshot: int
    name: str


class TaskResults(TaskScores):
    """One part of one job, for one learner or snapshot."""

    id: int
    job: int
    mode: Mode
    curriculum: int
    player: str
    snapshot: int | None
    steps: int | None
    """How long the learner had trained."""
    created_at: datetime
