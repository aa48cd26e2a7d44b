"""A curriculum of built-in predicates, written in TOML."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from selfplay_league.core.errors import BadInput
from selfplay_league.core.records import Form, explain, parse
from selfplay_league.core.spec import Options
from selfplay_league.core.user_files import read_toml
from selfplay_league.nmmo.curricula.curriculum import MOST_TASKS, Syllabus
from selfplay_league.nmmo.curricula.tasks import Task, Text, merged, task


class _Entry(Form):
    predicate: Text
    arguments: Options = Field(default={})
    weight: Annotated[float, Field(ge=0, le=1e9)] = 1
    group: Text | None = None
    reward_to: Literal["agent", "team"] = "agent"
    kind: Literal["Task", "OngoingTask", "HoldDurationTask"] = "Task"
    kind_arguments: Options = Field(default={})

    def tasks(self) -> Iterator[Task]:
        """One for every combination of the arguments that are lists."""
        choices = [each if isinstance(each, list) else [each] for each in self.arguments.values()]
        if [] in choices:
            raise BadInput(f"an argument of {self.predicate} is an empty list, which makes no task")
        fields = self.model_dump(exclude={"predicate", "arguments"})
        for count, values in enumerate(product(*choices)):
            if count == MOST_TASKS:
                raise BadInput(f"the lists of {self.predicate} make more than {count:,} tasks")
            yield task(self.predicate, dict(zip(self.arguments, values, strict=True)), **fields)


class _TaskFile(Form):
    tasks: list[_Entry]
    held_out: list[_Entry] = Field(default=[])


def read_toml_tasks(path: Path) -> Syllabus:
    file = parse(_TaskFile, read_toml(path), str(path))
    try:
        fields = {
            key: merged(each for entry in entries for each in entry.tasks())
            for key, entries in file
        }
    except ValidationError as error:
        raise BadInput(f"{path}: {explain(error.errors())}") from None
    return parse(Syllabus, fields, str(path))
