"""What a game library brings, as data that can be read without loading the library.

Code is named as `module:name`, and imported only by whoever comes to need it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from selfplay_league.core.presets import Fields


class Defaults(NamedTuple):
    """Where some games' new leagues start from other settings than the usual ones."""

    prefix: str  # of the game's name
    settings: Fields
    presets: tuple[str, ...] = ()  # if only for these
    is_newer: bool = False  # than release 0.1.0, whose leagues go on without them


class Unpinned(NamedTuple):
    """How to install a library whose declared pins are years old, and not needed."""

    packages: tuple[str, ...]  # which go in without their metadata
    needs: tuple[str, ...]  # what those really import


class Curricula(NamedTuple):
    """How a library's games give each seat a task."""

    games: tuple[str, ...]  # those that take a curriculum
    built_in: str  # the `Curriculum` of a league that has added none
    read: str  # a function from a file's bytes to a `Curriculum`
    task_option: str  # the game's option that takes a seed by which a final varies the tasks


class SourceForm(NamedTuple):
    """A competition's own form of submitted source, whose `make_policy` takes no arguments."""

    name: str  # as submissions store it
    player: str  # what makes its player in the confined process, which takes a match at a time
    source_key: str  # an entry is a pickled dict, with its source under this key
    weights_key: str
    written_for: str  # a source that names this library needs no `make_policy`
    newer_mark: str  # a source that holds this word needs a player that release 0.1.0 lacks
    extra_leaves: tuple[str, ...]  # which its player asks of the arena, beyond the observation


@dataclass(frozen=True)
class Library:
    title: str
    adapter: str
    """A function from a game's name, options, `PlaySettings` and `Plugin` to an `Adapter`."""
    distribution: str
    install: str
    """The command that installs it."""
    unpinned: Unpinned | None = None
    defaults: Sequence[Defaults] = ()
    """Later ones go over earlier ones."""
    twins: Mapping[str, str] = field(default_factory=dict)
    """For some of its games, another library's game whose defaults they take."""
    bots: str | None = None
    """A pattern for its bots' names, which no other player may take in any league."""
    networks: Mapping[str, str] = field(default_factory=dict)
    """Its own `Network` classes by `network.kind`. The first is what `auto` picks."""
    masks: Mapping[str, str] = field(default_factory=dict)
    """Its own functions for `network.masks`, by name."""
    shapings: tuple[str, ...] = ()
    """Its sets of training rewards, of which `play.shaping` names one."""
    newer_options: tuple[str, ...] = ()
    """Its games' options that release 0.1.0 does not know, in lower case."""
    recognise: str | None = None
    """A function from a state dict to `Recognised`, or None if it is none of those networks'."""
    curricula: Curricula | None = None
    map_option: str | None = None
    """The game's option that takes a seed for maps that nobody has seen. A final sets it."""
    source_form: SourceForm | None = None
