"""Grouping seats into roles and sides, from their spaces and names or as the league declares."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import RANDOM_BOT, unknown
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import SEAT, GameSpec, Leaf, RoleSpec, Spaces, describe_leaves
from selfplay_league.games.adapter import Adapter

# These name a place in the order of play, not a kind of player.
_PLACES = {"", "first", "second", "third", "fourth", "white", "black"}
# So do these, in a game whose seats are all named from one set. Alone, `x` or `left` may be a kind.
_SETS_OF_PLACES = (
    {"x", "o"},
    {"nought", "noughts", "cross", "crosses", "circle"},
    {"left", "right"},
    {"north", "east", "south", "west"},
    {"home", "away"},
    {"sente", "gote"},
    {"one", "two", "three", "four"},
)
# Like `player_a`, `playerX` and `agent_one`.
_LABELLED = re.compile(r"(?:player|agent)[\W_]*([a-z]|one|two|three|four)", re.IGNORECASE)
_MOST_SEATS_TOLD_APART = 128


def find_roles(
    adapter: Adapter, play: PlaySettings, plugin: Plugin, known: GameSpec | None = None
) -> list[RoleSpec]:
    """Sides compete here only if the league or the game says so."""
    teams = find_teams(list(adapter.seats), play)
    if play.roles:
        groups = _declared(adapter.seats, play.roles)
    elif known and _still_fits(known, adapter.seats):
        # Its players and ratings belong to these roles, whatever inference would say today.
        groups = {role.name: list(role.seats) for role in known.roles}
    else:
        groups = _inferred(adapter.seats, plugin)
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
                bots=_bots(adapter, play, plugin.bots(name)),
            )
        )
    _check_bots(adapter, play, roles, plugin)
    return roles


def _bots(adapter: Adapter, play: PlaySettings, plugins_bots: Sequence[str]) -> tuple[str, ...]:
    if play.bots is None:
        chosen = [*adapter.bots, *plugins_bots]
    else:
        chosen = [name for name in play.bots if adapter.has_bot(name) or name in plugins_bots]
    return tuple(dict.fromkeys((RANDOM_BOT, *chosen)))


def _check_bots(
    adapter: Adapter, play: PlaySettings, roles: Sequence[RoleSpec], plugin: Plugin
) -> None:
    seated = {name for role in roles for name in role.bots}
    for name in play.bots or ():
        if name not in seated:
            known = [RANDOM_BOT, *adapter.bots]
            known += [bot for role in roles for bot in plugin.bots(role.name)]
            raise BadInput(f"play.bots: {unknown('bot', name, known)}{adapter.bots_help}")


def stated_competitive(adapter: Adapter, play: PlaySettings) -> bool | None:
    if play.cooperative is not None:
        return not play.cooperative
    return True if play.teams else adapter.competitive


def find_teams(names: Sequence[str], play: PlaySettings) -> list[list[int]]:
    """Every seat's team. A seat in none of the league's is a team by itself."""
    teams = _seats_named(names, play.teams, "play.teams")
    grouped = {seat for team in teams for seat in team}
    return teams + [[seat] for seat in range(len(names)) if seat not in grouped]


def _still_fits(known: GameSpec, seats: Mapping[str, Spaces]) -> bool:
    if known.seat_names != tuple(seats):
        return False
    spaces = list(seats.values())
    return all(spaces[seat] == spaces[role.seats[0]] for role in known.roles for seat in role.seats)


def _only_places(names: Collection[str], plugin: Plugin) -> bool:
    """Whether the names do no more than tell the seats apart, as `X` and `O` do."""
    common_bots = set(plugin.bots("player"))
    # A bot that was written for one of them would be left with no role to join.
    if len(names) < 2 or any(set(plugin.bots(name)) - common_bots for name in names):
        return False
    if all(map(_LABELLED.fullmatch, names)):
        return True
    words = {name.lower() for name in names}
    return any(words <= places for places in _SETS_OF_PLACES)


def _inferred(seats: Mapping[str, Spaces], plugin: Plugin) -> dict[str, list[int]]:
    """Seats share a role if they have the same spaces, and the same name but for their place."""
    only_places = _only_places(seats, plugin)
    groups: dict[tuple[str, str], list[int]] = {}
    for seat, (name, spaces) in enumerate(seats.items()):
        stem = re.sub(r"[\W_]*\d+$", "", name)
        if only_places or stem.lower() in _PLACES:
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
