"""A population's members: what they must have in common, and the values that they train with."""

import random

from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import unknown
from selfplay_league.core.population import ALGORITHM_TABLES, PopulationSettings, Values
from selfplay_league.core.ranges import Range
from selfplay_league.core.records import Form, parse
from selfplay_league.core.settings import LeagueSettings, LearnerSettings

# Any other algorithm, a plugin's included, reads [ppo].
_TABLES_READ = {"alphazero": ("alphazero",), "mmd": ("ppo", "mmd")}


def check_population(settings: LeagueSettings) -> None:
    population = settings.population
    if not population.exists:
        if population != PopulationSettings():
            raise BadInput("[population] needs `ranges` or `members`, and has no effect without")
        return
    _check_names(settings)
    for key, span in population.ranges_by_key.items():
        _check_range(key, span)
    members = {name: settings.of_learner(name) for name in settings.members}
    for name, own in members.items():
        _check_member(settings, name, own)
        _check_rivals(settings, name, members)


def _check_names(settings: LeagueSettings) -> None:
    listed = settings.population.members
    if isinstance(listed, int):
        return
    for name in listed:
        if name not in settings.learners:
            raise BadInput(
                f"population.members: {unknown('learner', name, settings.learners)} "
                "(each needs a table under [learners])"
            )
        if listed.count(name) > 1:
            raise BadInput(f"population.members has {name} twice")
    if len(settings.members) < 2:
        raise BadInput(
            "a population needs two learners or more; set population.members to a number, or "
            "list them under [learners]"
        )


def _check_range(key: str, span: Range) -> None:
    table, name = key.split(".", 1)
    form = _form(table)
    where = f"population.ranges.{key}"
    if name not in form.model_fields:
        raise BadInput(f"{where}: {unknown('setting', name, form.model_fields)}")
    if form.model_fields[name].annotation not in (int, float):
        raise BadInput(f"{where}: that setting is no number, so it can have no range")
    for end in (span.low, span.high):
        parse(form, {name: end}, where)


def _check_member(settings: LeagueSettings, name: str, own: LeagueSettings) -> None:
    training = own.training
    if training.reset:
        raise BadInput(
            f"{name} cannot be in a population with training.reset = {training.reset:g}, since it "
            "would lose what it copies; leave it out of population.members"
        )
    if training.snapshot_rule == "gate":
        raise BadInput(
            f'{name} cannot be in a population with training.snapshot_rule = "gate", since a '
            "contest needs its newest snapshot at once"
        )
    algorithm = _algorithm(own)
    read = _TABLES_READ.get(algorithm, ("ppo",))
    given = own_values(settings, name)
    for key, span in settings.population.ranges_by_key.items():
        table = key.partition(".")[0]
        if table in ALGORITHM_TABLES and table not in read:
            raise BadInput(
                f"population.ranges.{key} would have no effect, since {name} trains by "
                f"`{algorithm}`, which does not read [{table}]"
            )
        if key in given and not span.low <= given[key] <= span.high:
            raise BadInput(f"learners.{name}.{key} is {given[key]:g}, outside its range of {span}")


def _check_rivals(settings: LeagueSettings, name: str, members: dict[str, LeagueSettings]) -> None:
    """A member must be able to go on from the save of any other in its role."""
    roles = settings.learner_roles
    rivals = [
        other
        for other in members
        if other != name and (roles[name] == roles[other] or None in (roles[name], roles[other]))
    ]
    if not rivals:
        raise BadInput(f"{name} is the only member in the role {roles[name]}, and can copy nobody")
    own = _what_a_save_needs(members[name])
    for other in rivals:
        theirs = _what_a_save_needs(members[other])
        if differing := [key for key in own if own[key] != theirs[key]]:
            raise BadInput(
                f"{name} and {other} differ in {differing[0]}, so neither can copy the other; "
                "leave one out of population.members"
            )


def _what_a_save_needs(own: LeagueSettings) -> dict[str, object]:
    network = {f"network.{name}": value for name, value in own.network}
    return network | {"training.algorithm": _algorithm(own)}


def _algorithm(own: LeagueSettings) -> str:
    return own.training.algorithm or "ppo"


def _form(table: str) -> type[Form]:
    return type(LeagueSettings.model_fields[table].default)


def _is_whole(key: str) -> bool:
    table, name = key.split(".")
    return _form(table).model_fields[name].annotation is int


def value_of(settings: LeagueSettings, key: str) -> float:
    table, name = key.split(".")
    value: float = getattr(getattr(settings, table), name)
    return value


def own_values(settings: LeagueSettings, name: str) -> Values:
    """Of the settings that have ranges, those that the member's own tables give."""
    tables = settings.learners.get(name, LearnerSettings())
    own = settings.of_learner(name)
    found = {}
    for key in settings.population.ranges_by_key:
        table, setting = key.split(".")
        if setting in getattr(tables, table):
            found[key] = value_of(own, key)
    return found


def starting_values(settings: LeagueSettings, name: str, rng: random.Random) -> Values:
    """Its own where it has them, and else drawn.

    The draws form a Latin hypercube: each range is cut into a slice for each member, so that even
    a few members cover it.
    """
    members = settings.members
    values = {}
    for key, span in settings.population.ranges_by_key.items():
        slices = random.Random(key).sample(range(len(members)), len(members))
        share = (slices[members.index(name)] + rng.random()) / len(members)
        values[key] = span.starting(share, _is_whole(key))
    return values | own_values(settings, name)


def retuned_values(
    was: LeagueSettings, now: LeagueSettings, name: str, values: Values, rng: random.Random
) -> Values:
    """Its `values` within the new ranges. A new range gives a start, and a new own value holds."""
    retuned = starting_values(now, name, rng)
    own_before = own_values(was, name)
    own_now = own_values(now, name)
    for key, span in now.population.ranges_by_key.items():
        is_newly_set = key in own_now and own_now[key] != own_before.get(key)
        if key in values and not is_newly_set:
            retuned[key] = span.nearest(values[key], _is_whole(key))
    return retuned


def perturbed_values(population: PopulationSettings, values: Values, rng: random.Random) -> Values:
    """The "explore" of Jaderberg and others (2017), with steps that are shares of each range."""
    perturbed = {}
    for key, span in population.ranges_by_key.items():
        if rng.random() < population.resample:
            perturbed[key] = span.drawn(_is_whole(key), rng)
        else:
            perturbed[key] = span.stepped(values[key], population.step, _is_whole(key), rng)
    return perturbed
