"""Importing the starter kit's dill files of `TaskSpec`s, without running anything in them."""

import hashlib
import symtable
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from selfplay_league.checkpoints.pickles import Call, Named, read_pickle
from selfplay_league.core.errors import BadInput
from selfplay_league.core.records import explain, parse
from selfplay_league.nmmo.curricula import tasks
from selfplay_league.nmmo.curricula.curriculum import (
    WHEN_HELD_OUT,
    NmmoCurriculum,
    Syllabus,
    Vectors,
)
from selfplay_league.nmmo.curricula.listing import Listed, split_by_tag, tags_of
from selfplay_league.nmmo.curricula.tasks import Task

_BUILT_IN = ("nmmo.task.base_predicates", "nmmo.task.task_api")
_MOST_NAMED = 50


def import_dill(
    training: bytes,
    held_out: bytes | None = None,
    source: str | None = None,
    embedding: str | None = None,
    say: Callable[[str], object] = lambda note: None,
) -> NmmoCurriculum:
    """`source` defines the custom functions. Unless it is named, the embedding goes by a hash."""
    apart = [] if held_out is None else list(map(_listed, _specs(held_out)))
    lists = split_by_tag(list(map(_listed, _specs(training))), apart, say)
    merged = {key: tasks.merged(each.task for each in lists[key]) for key in lists}
    custom = [task for each in merged.values() for task in each if task.custom]
    _check_source(custom, source)
    fields: dict[str, Any] = {**merged, "source": source if custom else None}
    trained = _vectors(lists["tasks"], say)
    evaluated = _vectors(lists["held_out"], say)
    if trained or evaluated:
        widths = sorted({len(each) for each in (*trained.values(), *evaluated.values())})
        if len(widths) > 1:
            raise BadInput(
                f"some task vectors are {widths[0]:,} wide and some {widths[-1]:,}, so they come "
                "from different embeddings; import one file alone"
            )
        fields["embedding"] = embedding or f"imported:{_hash(trained | evaluated)}"
    vectors = evaluated | trained
    for name, vector in evaluated.items():
        if vector.tobytes() != vectors[name].tobytes():
            vectors[WHEN_HELD_OUT + name] = vector
    return NmmoCurriculum(parse(Syllabus, fields, "the curriculum"), vectors)


def _vectors(
    listed: Sequence[Listed], say: Callable[[str], object]
) -> dict[str, NDArray[np.float16]]:
    vectors: dict[str, NDArray[np.float16]] = {}
    for task, _, vector in listed:
        if vector is None:
            continue
        if vectors.get(task.name, vector).tobytes() != vector.tobytes():
            say(f"{task.name} is listed again with another vector, and takes the later one")
        vectors[task.name] = vector
    return vectors


def _hash(vectors: Vectors) -> str:
    contents = b"".join(name.encode() + vectors[name].tobytes() for name in sorted(vectors))
    return hashlib.sha256(contents).hexdigest()[:16]


def _specs(data: bytes) -> list[Mapping[str, Any]]:
    found = read_pickle(data)
    if isinstance(found, list | tuple) and found and all(map(_is_spec, found)):
        return [each.state for each in found]
    raise BadInput("the file should hold a list of nmmo TaskSpecs, and holds something else")


def _is_spec(thing: object) -> bool:
    return (
        isinstance(thing, Call)
        and str(thing.maker).endswith(".TaskSpec")
        and isinstance(thing.state, dict)
        and isinstance(thing.state.get("eval_fn_kwargs"), dict)
        and isinstance(thing.state.get("task_kwargs", {}), dict)
    )


def _listed(spec: Mapping[str, Any]) -> Listed:
    if spec.get("predicate") is not None:
        raise BadInput("a task holds a ready-made predicate object; add its Python file instead")
    code = [spec.get("eval_fn"), spec.get("task_cls", Named(_BUILT_IN[1], "Task"))]
    predicate, kind = map(_name_of, code)
    tags = tags_of(spec.get("tags"))  # which nmmo 2.0 lacks
    try:
        task = tasks.task(
            predicate,
            _arguments(predicate, spec["eval_fn_kwargs"]),
            reward_to=_plain(spec.get("reward_to")),
            kind=kind,
            kind_arguments=_arguments(predicate, spec.get("task_kwargs", {})),
            weight=_plain(spec.get("sampling_weight")),
            group=next(iter(tags), None),
            custom=not all(isinstance(each, Named) and each.module in _BUILT_IN for each in code),
        )
    except ValidationError as error:
        raise BadInput(f"a task of {predicate:.100}: {explain(error.errors())}") from None
    if (vector := spec.get("embedding")) is not None:
        try:
            with np.errstate(over="ignore"):  # the curriculum refuses what is not finite
                vector = np.asarray(vector, np.float16).reshape(-1)
        except (TypeError, ValueError):
            raise BadInput(f"the embedding of {task.name} is not a list of numbers") from None
    return Listed(task, tags, vector)


def _name_of(code: object) -> str:
    match code:
        case Named(name=name):
            return name
        case Call(maker=Named(name="_create_function"), args=(_, _, str(name), *_)):
            return name
        case Call(maker=Named(name="_create_type"), args=(_, str(name), *_)):
            return name
    raise BadInput(f"a task's function is {code!r:.60}, which has no name to find it by")


def _arguments(predicate: str, given: Mapping[Any, Any]) -> dict[str, Any]:
    arguments = {}
    for key, value in given.items():
        if isinstance(value, Named):
            value = tasks.class_argument(str(key), value.module, value.name) or value
        if not isinstance(value := _plain(value), str | int | float | None):
            raise BadInput(
                f"the argument {key!s:.60} of {predicate:.100} is {value!r:.60}, which is not "
                "plain data; add the curriculum's Python file instead"
            )
        arguments[key] = value
    return arguments


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _check_source(custom: Sequence[Task], source: str | None) -> None:
    defined = _defined(source) if source else set()
    defined.discard("Task")  # the usual kind, which many files import
    lacking = [task.name for task in custom if defined.isdisjoint({task.predicate, task.kind})]
    if lacking:
        more = [f"and {len(lacking) - _MOST_NAMED} more"] if lacking[_MOST_NAMED:] else []
        remedy = "the source does not define it" if source else "give its source with --source FILE"
        lines = "".join(f"\n  {name}" for name in [*lacking[:_MOST_NAMED], *more])
        raise BadInput(
            f"each of these tasks has a custom function, which is never run from a pickle; "
            f"{remedy}:{lines}"
        )


def _defined(source: str) -> set[str]:
    try:
        symbols = symtable.symtable(source, "source", "exec").get_symbols()
    except (SyntaxError, ValueError) as error:
        raise BadInput(f"the source is not valid Python: {error}") from None
    return {each.get_name() for each in symbols if each.is_assigned() or each.is_imported()}
