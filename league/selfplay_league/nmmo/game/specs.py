"""From our tasks to nmmo's `TaskSpec`s, and back."""

import inspect
import linecache
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any

from nmmo.lib import material
from nmmo.systems import item, skill
from nmmo.task import base_predicates, task_api
from nmmo.task.task_spec import TaskSpec
from pydantic import ValidationError

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.names import unknown
from selfplay_league.core.records import explain, parse
from selfplay_league.nmmo.curricula import tasks
from selfplay_league.nmmo.curricula.curriculum import Syllabus
from selfplay_league.nmmo.curricula.listing import Listed, split_by_tag, tags_of
from selfplay_league.nmmo.curricula.tasks import Task
from selfplay_league.nmmo.game.constraint import restore_constraint

PREDICATES = {
    name: function
    for name, function in inspect.getmembers(base_predicates, inspect.isfunction)
    if function.__module__ == base_predicates.__name__ and name[0].isupper()
}
_KINDS = {name: getattr(task_api, name) for name in ("Task", "OngoingTask", "HoldDurationTask")}
_CLASSES = {
    module.__name__.rpartition(".")[2]: {
        name: value
        for name, value in inspect.getmembers(module, inspect.isclass)
        if value.__module__ == module.__name__
    }
    for module in (item, skill, material)
}
_MODULE = "selfplay_curriculum"
_FILE = "curriculum.py"
_NOT_DATA = "(see the source)"


class Source:
    """A curriculum's Python file, run. It is run from its text everywhere, as on a worker."""

    def __init__(self, text: str | None) -> None:
        module = sys.modules[_MODULE] = ModuleType(_MODULE)
        self.names = vars(module)
        if text:
            restore_constraint()
            linecache.cache[_FILE] = (len(text), None, text.splitlines(keepends=True), _FILE)
            with blamed("the curriculum's source"):
                exec(compile(text, _FILE, "exec"), self.names)
        self.lists = {
            name: value
            for name, value in self.names.items()
            if isinstance(value, list | tuple) and any(isinstance(each, TaskSpec) for each in value)
        }
        self._listed = {
            spec.name: spec
            for specs in self.lists.values()
            for spec in specs
            if isinstance(spec, TaskSpec)
        }

    def spec(self, task: Task, vector: Any = None) -> Any:
        if task.custom and task.name in self._listed:
            return replace(self._listed[task.name], embedding=vector)
        own = self.names if task.custom else {}
        return TaskSpec(
            eval_fn=_found("predicate", task.predicate, PREDICATES, own),
            eval_fn_kwargs={key: _value(key, value) for key, value in task.arguments.items()},
            task_cls=_found("kind of task", task.kind, _KINDS, own),
            task_kwargs=dict(task.kind_arguments),
            reward_to=task.reward_to,
            embedding=vector,
        )


def _found(what: str, name: str, built_in: Mapping[str, Any], own: Mapping[str, Any]) -> Any:
    if name not in own and name not in built_in:
        functions = [each for each in own if inspect.isfunction(own[each])]
        raise BadInput(unknown(what, name, [*built_in, *functions]))
    return own.get(name) or built_in[name]


def _value(key: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    named = tasks.CLASS_NAME.fullmatch(value)
    module, name = named.groups() if named else (tasks.CLASS_ARGUMENTS.get(key), value)
    return _found(module, name, _CLASSES[module], {}) if module else value


def read_python(text: str, say: Callable[[str], object] = lambda note: None) -> Syllabus:
    """Run a file whose list `curriculum`, or whose only list of `TaskSpec`s, is to be trained on.

    A list named `held_out`, or the tasks tagged `eval`, replace the game's own evaluation tasks.
    """
    lists = Source(text).lists
    held_out = lists.pop("held_out", ())
    if "curriculum" not in lists and len(lists) != 1:
        found = f"it has {', '.join(lists)}" if lists else "it has none"
        raise BadInput(f"the file needs a list of TaskSpecs named `curriculum`; {found}")
    training = lists.get("curriculum") or lists.popitem()[1]
    functions: dict[str, Callable[..., Any]] = {}
    for spec in (*training, *held_out):
        if not isinstance(spec, TaskSpec):
            raise BadInput(f"a curriculum lists TaskSpecs, but this one has {spec!r:.60}")
        if functions.setdefault(spec.name, spec.eval_fn) is not spec.eval_fn:
            raise BadInput(f"two functions make the task {spec.name}; give each its own name")
    split = split_by_tag(list(map(_listed, training)), list(map(_listed, held_out)), say)
    fields = {key: tasks.merged(each.task for each in split[key]) for key in split}
    custom = any(task.custom for each in fields.values() for task in each)
    return parse(Syllabus, {**fields, "source": text if custom else None}, "the curriculum")


def _listed(spec: Any) -> Listed:
    tags = tags_of(spec.tags)
    predicate = getattr(spec.eval_fn, "__name__", type(spec.eval_fn or spec.predicate).__name__)
    arguments = {key: _data(key, value) for key, value in spec.eval_fn_kwargs.items()}
    kind_arguments = {key: _data(key, value) for key, value in spec.task_kwargs.items()}
    built_in = (
        spec.eval_fn is PREDICATES.get(predicate, False)
        and spec.task_cls in _KINDS.values()
        and _NOT_DATA not in (*arguments.values(), *kind_arguments.values())
    )
    try:
        task = tasks.task(
            predicate,
            arguments,
            name=spec.name,
            reward_to=spec.reward_to,
            kind=spec.task_cls.__name__,
            kind_arguments=kind_arguments,
            weight=spec.sampling_weight,
            group=next(iter(tags), None),
            custom=not built_in,
        )
    except ValidationError as error:
        raise BadInput(f"{spec.name:.300}: {explain(error.errors())}") from None
    return Listed(task, tags)


def _data(key: str, value: Any) -> Any:
    if isinstance(value, type):
        return tasks.class_argument(key, value.__module__, value.__name__) or _NOT_DATA
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    return value if isinstance(value, str | int | float | None) else _NOT_DATA
