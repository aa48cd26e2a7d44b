"""Tasks to train on, tasks to be judged by, and their vectors, as one safetensors file."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Self

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field, model_validator

from selfplay_league.core.errors import BadInput
from selfplay_league.core.nesting import check_nesting
from selfplay_league.core.records import Stored, parse
from selfplay_league.core.spec import GameSpec
from selfplay_league.nmmo.curricula.built_in import HELD_OUT, TRAINING
from selfplay_league.nmmo.curricula.structural import STRUCTURAL, structural_vector
from selfplay_league.nmmo.curricula.tasks import Task, Text

# A part's results name each task that it tried, and must fit one request.
MOST_TASKS = 2500
_KEY = "selfplay-curriculum"
_IMPORTS_CONSTRAINT = re.compile(r"nmmo\.task(\.| +import (\([^)]*|.*))\bconstraint\b")

Vectors = Mapping[str, NDArray[np.float16]]  # by the task's name
# Goes before the name of a task that has another vector in evaluation than in training.
WHEN_HELD_OUT = "held out: "


class Syllabus(Stored):
    """All of a curriculum but its vectors."""

    tasks: Annotated[tuple[Task, ...], Field(min_length=1, max_length=MOST_TASKS)]
    held_out: Annotated[tuple[Task, ...], Field(max_length=256)] = ()
    """What evaluation deals. Empty: the game's own."""
    embedding: Text = STRUCTURAL
    source: Annotated[str, Field(max_length=1_000_000)] | None = None
    """The Python file that the custom tasks are built from."""

    @model_validator(mode="after")
    def _can_be_dealt(self) -> Self:
        if not any(task.weight for task in self.tasks):
            raise ValueError("every task has the weight 0, so none could be drawn")
        for tasks in (self.tasks, self.held_out):
            if len({task.name for task in tasks}) < len(tasks):
                raise ValueError("two tasks have one name")
            if not self.source and (custom := [task.name for task in tasks if task.custom]):
                raise ValueError(f"{custom[0]} is custom, and the curriculum has no source")
        return self


@dataclass(frozen=True)
class NmmoCurriculum:
    syllabus: Syllabus
    vectors: Vectors = field(default_factory=dict)  # none if the embedding is structural

    def __post_init__(self) -> None:
        if self.syllabus.embedding == STRUCTURAL:
            if self.vectors:
                raise BadInput(f"a curriculum with the embedding {STRUCTURAL} stores no vectors")
            return
        for task in (*self.syllabus.tasks, *self.syllabus.held_out):
            if task.name not in self.vectors:
                raise BadInput(f"{task.name} has no vector")
        shape = (self.width,) if all(each.ndim for each in self.vectors.values()) else None
        for name, vector in self.vectors.items():
            if vector.shape != shape or vector.dtype != np.float16 or not vector.size:
                raise BadInput(
                    f"the vector of {name:.300} is not float16 and as wide as the others"
                )
            if not np.isfinite(vector).all():
                raise BadInput(f"the vector of {name:.300} has NaN or infinite numbers")

    @cached_property
    def width(self) -> int:
        return max(map(len, self.vectors.values()), default=0)

    @property
    def embedding(self) -> str:
        return self.syllabus.embedding

    @property
    def weights(self) -> dict[str, float]:
        return {task.name: task.weight for task in self.syllabus.tasks}

    @property
    def is_newer(self) -> bool:
        has_held_out_vectors = any(name.startswith(WHEN_HELD_OUT) for name in self.vectors)
        # `nmmo.task.constraint` is a module of the 2023 kit, which 0.1.0 does not supply.
        return has_held_out_vectors or bool(_IMPORTS_CONSTRAINT.search(self.syllabus.source or ""))

    def held_out(self, game: str) -> Sequence[Task]:
        return self.syllabus.held_out or HELD_OUT[game]

    def check_fits(self, game: GameSpec) -> None:
        self._check_width(game.role().leaves["Task"].shape[0])

    def _check_width(self, width: int) -> None:
        if self.width > width:
            raise BadInput(
                f"the curriculum's vectors are {self.width:,} wide, and the game's only {width:,}; "
                f"give the league `options = {{TASK_EMBED_DIM = {self.width}}}`"
            )

    def vectors_of(
        self, tasks: Sequence[Task], width: int, held_out: bool = True
    ) -> list[NDArray[np.float16]]:
        """Padded with zeros. A task that has no vector takes that of the task most like it."""
        if not self.vectors:
            return [structural_vector(task, width) for task in tasks]
        self._check_width(width)
        vectors = [self._vector(name, held_out) for name in self._nearest_with_vectors(tasks)]
        return [np.pad(vector, (0, width - self.width)) for vector in vectors]

    def _nearest_with_vectors(self, tasks: Sequence[Task]) -> list[str]:
        """By the distance between structural vectors."""
        names = [task.name for task in tasks]
        lacking = [number for number, name in enumerate(names) if name not in self.vectors]
        if lacking:
            known = (*self.syllabus.tasks, *self.syllabus.held_out)
            places = _places(known)
            for number in lacking:
                distances = np.square(places - _places([tasks[number]])).sum(axis=1)
                names[number] = known[distances.argmin()].name
        return names

    def _vector(self, name: str, held_out: bool) -> NDArray[np.float16]:
        if held_out and WHEN_HELD_OUT + name in self.vectors:
            return self.vectors[WHEN_HELD_OUT + name]
        return self.vectors[name]

    def conditions(self, game: str) -> str:
        tasks = self.held_out(game)
        source = self.syllabus.source if any(task.custom for task in tasks) else None
        found = hashlib.sha256(json.dumps([self.syllabus.embedding, source]).encode())
        for task, vector in zip(tasks, self.vectors_of(tasks, self.width or 1), strict=True):
            described = task.model_dump(mode="json", exclude={"weight"})
            found.update(json.dumps(described, sort_keys=True).encode() + vector.tobytes())
        return found.hexdigest()

    def notes(self, game: str) -> list[str]:
        names = {task.name for task in self.held_out(game)}
        notes = []
        if shared := [name for name, weight in self.weights.items() if weight and name in names]:
            notes.append(
                f"{len(shared)} of the {len(names)} evaluation tasks are trained on too, and so "
                f"are not held out, such as {shared[0]}"
            )
        if self.vectors and (missing := names - self.vectors.keys()):
            notes.append(
                f"{len(missing)} of the {len(names)} evaluation tasks have no vector in it, and "
                "each takes that of the task most like it"
            )
        return notes

    def to_bytes(self) -> bytes:
        vectors = {name: np.ascontiguousarray(vector) for name, vector in self.vectors.items()}
        return safetensors.numpy.save(vectors, {_KEY: self.syllabus.model_dump_json()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Nothing in the file is executed, its source included."""
        try:
            vectors = safetensors.numpy.load(data)
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            fields = json.loads(header["__metadata__"][_KEY])
        except (safetensors.SafetensorError, LookupError, TypeError, ValueError, RecursionError):
            raise BadInput(
                "this is not a whole curriculum file; `selfplay curriculum add` makes one from "
                "Python or TOML, and `selfplay curriculum import` from a dill file"
            ) from None
        check_nesting(fields, "the curriculum")
        return cls(parse(Syllabus, fields, "the curriculum"), vectors)


DEFAULT_CURRICULUM = NmmoCurriculum(Syllabus(tasks=TRAINING))


def _places(tasks: Sequence[Task]) -> NDArray[np.float32]:
    return np.array([structural_vector(task, 256) for task in tasks], np.float32)
