"""Finding a job's kind, among the files in kinds/."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module

from selfplay_api.services.jobs import kinds, queueing
from selfplay_api.services.jobs.kind import Kind
from selfplay_api.store.tables import JobRow
from selfplay_api.store.tables.jobs import StoredKind


@cache
def by_name() -> dict[StoredKind, type[Kind]]:
    for module in pkgutil.iter_modules(kinds.__path__, f"{kinds.__name__}."):
        import_module(module.name)
    return {kind.name: kind for kind in Kind.__subclasses__()}


def kind_of(job: JobRow) -> Kind:
    """With a copy of the job's state."""
    return by_name()[job.kind].model_validate(job.kind_state)


@contextmanager
def changing(job: JobRow) -> Iterator[Kind]:
    """The job's kind, whose state is stored unless the block raises."""
    kind = kind_of(job)
    yield kind
    queueing.store(job, kind)
