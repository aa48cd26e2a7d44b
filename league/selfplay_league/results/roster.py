"""Who a file's players are in a league that has players already."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from selfplay_league.core.errors import BadInput, TooLarge
from selfplay_league.results.rounds import MOST_PLAYERS

RoleAndName = tuple[str, str]


def in_league(
    names: Mapping[str, Collection[str]], known: Collection[RoleAndName]
) -> dict[RoleAndName, RoleAndName]:
    """Each of a file's players, given by role, as the league spells it. Refuses what cannot join.

    `ADA` is the `Ada` of an earlier file, unless either file tells the two apart.
    """
    roles = _in_known_roles(names.keys(), {role for role, _ in known})
    given = {(roles[role], name) for role, own in names.items() for name in own}
    known_names = _known_spellings(given, known)
    players = {
        (role, name): (roles[role], known_names.get((roles[role], name), name))
        for role, own in names.items()
        for name in own
    }
    if len({*known, *players.values()}) > MOST_PLAYERS:
        raise TooLarge(f"with this file the league would have over {MOST_PLAYERS:,} players")
    return players


def _in_known_roles(roles: Collection[str], known: set[str]) -> dict[str, str]:
    """A league's results all name a role, or none does."""
    names_roles = any(roles)
    if known and names_roles not in {bool(role) for role in known}:
        has = "no roles" if names_roles else f"the roles {', '.join(sorted(known))}"
        raise BadInput(f"the league's results have {has}, and this file's `role` column must agree")
    spelling = {role.casefold(): role for role in known}
    return {role: spelling.get(role.casefold(), role) for role in roles}


def _known_spellings(
    given: Collection[RoleAndName], known: Collection[RoleAndName]
) -> dict[RoleAndName, str]:
    spellings = defaultdict(list)
    for role, name in {*known, *given}:
        spellings[role, name.casefold()].append(name)
    known_names = {}
    for (role, _), names in spellings.items():
        old = [name for name in names if (role, name) not in given]
        new = [name for name in names if (role, name) not in known]
        if len(names) == 2 and len(old) == len(new) == 1:
            known_names[role, new[0]] = old[0]
    return known_names
