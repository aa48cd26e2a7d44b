"""Grouping seats into roles and sides, from their spaces and names or as the league declares."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import RANDOM_BOT, unknown
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import SEAT, Leaf, RoleSpec, Spaces, describe_leaves
from selfplay_league.games.adapter import Adapter

# These name a place in the order of play, not a kind of player.
_PLACES = {"", "first", "second", "third", "fourth", "white", "black"}
_MOST_SEATS_TOLD_APART = 128


def find_roles(adapter: Adapter, play: PlaySettings, plugin: Plugin) -> list[RoleSpec]:
    """Sides compete here only if the league or the game says so."""
    teams = find_teams(list(adapter.seats), play)
    groups = _declared(adapter.seats, play.roles) if play.roles else _inferred(adapter.seats)
    roles = []
    for name, seats in groups.items():
        spaces = list(adapter.seats.values())[seats[0]]
        leaves = dict(spaces.leaves)
        encoding = spaces.encoding
        if 1 < len(seats) <= _MOST_SEATS_TOLD_APART:
            leaves[SEAT] = Leaf(shape=(), dtype="int64", kind="classes", classes=((0, len(seats)),))
            if not adapter.knows_seat:
                encoding += (SEAT,)
        overlaps = [set(team) & set(seats) for team in teams]
        sides = [tuple(sorted(overlap)) for overlap in overlaps if overlap]
        roles.append(
            RoleSpec(
                name=name,
                seats=tuple(seats),
                sides=tuple(sorted(sides)),
                leaves=leaves,
                encoding=encoding,
                actions=spaces.actions,
                competitive=len(sides) > 1 and bool(stated_competitive(adapter, play)),
                bots=tuple(dict.fromkeys((RANDOM_BOT, *adapter.bots, *plugin.bots(name)))),
            )
        )
    return roles


def stated_competitive(adapter: Adapter, play: PlaySettings) -> bool | None:
    if play.cooperative is not None:
        return not play.cooperative
    return True if play.teams else adapter.competitive


def find_teams(names: Sequence[str], play: PlaySettings) -> list[list[int]]:
    """Every seat's team. A seat in none of the league's is a team by itself."""
    teams = _seats_named(names, play.teams, "play.teams")
    grouped = {seat for team in teams for seat in team}
    return teams + [[seat] for seat in range(len(names)) if seat not in grouped]


def _inferred(seats: Mapping[str, Spaces]) -> dict[str, list[int]]:
    """Seats share a role if they have the same spaces, and the same name but for a number."""
    groups: dict[tuple[str, str], list[int]] = {}
    for seat, (name, spaces) in enumerate(seats.items()):
        stem = re.sub(r"[\W_]*\d+$", "", name)
        if stem.lower() in _PLACES:
            stem = "player"
        groups.setdefault((stem, spaces.model_dump_json()), []).append(seat)
    stems = Counter(stem for stem, _ in groups)
    names = list(seats)
    roles: dict[str, list[int]] = {}
    for (stem, _), members in groups.items():
        name = stem if stems[stem] == 1 else names[members[0]]
        name = re.sub(r"\W", "_", name)[:60] or "_"
        if name in roles:
            name = f"{name}_{members[0]}"
        roles[name] = members
    return roles


def _declared(
    seats: Mapping[str, Spaces], roles: Mapping[str, Sequence[str]]
) -> dict[str, list[int]]:
    names = list(seats)
    spaces = list(seats.values())
    groups = dict(zip(roles, _seats_named(names, roles.values(), "play.roles"), strict=True))
    left = set(names) - {name for members in roles.values() for name in members}
    if left:
        raise BadInput(f"play.roles gives no role to {', '.join(sorted(left))}")
    for role, (first, *others) in groups.items():
        for other in others:
            if spaces[other] != spaces[first]:
                raise BadInput(
                    f"the role {role!r} needs one set of spaces, but "
                    f"{_has(names[first], spaces[first])}, and {_has(names[other], spaces[other])}"
                )
    return groups


def _has(name: str, spaces: Spaces) -> str:
    return f"{name} sees {describe_leaves(spaces.leaves)} and has {spaces.actions}"


def _seats_named(
    names: Sequence[str], groups: Iterable[Sequence[str]], setting: str
) -> list[list[int]]:
    groups = list(groups)
    for name, times in Counter(name for group in groups for name in group).items():
        if name not in names:
            raise BadInput(f"{setting}: {unknown('seat', name, names)}")
        if times > 1:
            raise BadInput(f"{setting} names the seat {name!r} {times} times")
    return [sorted(map(names.index, group)) for group in groups]
