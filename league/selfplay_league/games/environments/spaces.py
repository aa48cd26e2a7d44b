"""Walking nested spaces. They are told by class name, so `gym`'s serve as well as Gymnasium's."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from selfplay_league.core.errors import BadInput

Path = tuple[Any, ...]

_KINDS = ("Box", "Discrete", "MultiDiscrete", "MultiBinary", "Dict", "Tuple")


def kind_of(space: object) -> str | None:
    return next((cls.__name__ for cls in type(space).__mro__ if cls.__name__ in _KINDS), None)


def name_of(root: str, path: Path) -> str:
    return "/".join([root, *map(str, path)])


def leaves_of(space: Any, root: str, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    match kind_of(space):
        case "Dict":
            for key, part in space.spaces.items():
                yield from leaves_of(part, root, (*path, key))
        case "Tuple":
            for index, part in enumerate(space.spaces):
                yield from leaves_of(part, root, (*path, index))
        case None:
            raise BadInput(
                f"{name_of(root, path)} is {space!r:.80}, but a network needs a space of fixed "
                f"size: {', '.join(_KINDS)}"
            )
        case _:
            yield path, space


def assemble(space: Any, leaf: Callable[[Path], Any], path: Path = ()) -> Any:
    """A value with the space's nesting, whose leaves are `leaf(path)`."""
    match kind_of(space):
        case "Dict":
            return {key: assemble(part, leaf, (*path, key)) for key, part in space.spaces.items()}
        case "Tuple":
            return tuple(
                assemble(part, leaf, (*path, index)) for index, part in enumerate(space.spaces)
            )
    return leaf(path)


def value_at(value: Any, root: str, path: Path) -> Any:
    for depth, key in enumerate(path):
        try:
            value = value[key]
        except (LookupError, TypeError, ValueError):
            found = f"the keys {list(value)}" if isinstance(value, Mapping) else f"{value!r:.60}"
            where = name_of(root, path[:depth])
            raise BadInput(f"{where} should have the part {key!r}, but has {found}") from None
    return value
