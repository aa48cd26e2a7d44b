"""What releases have promised: commands, the league file and Python names, as a line for each fact.

`make reference` adds today's facts to the record. It removes none, so a change that breaks a
promise still fails afterwards.
"""

import dataclasses
import inspect
import re
from importlib import import_module
from operator import attrgetter

import click
from pydantic import BaseModel

from selfplay_cli.main import SECTIONS
from selfplay_league.core.settings import BUILT_IN_SAMPLERS, LearnerSettings
from selfplay_league.wire.league_file import list_settings
from tests.support.servers import ROOT

RECORD = ROOT / "tests/released/promises.txt"


def commands(group=None, prefix=""):
    """Each command's whole name, and the command. A group is followed by its own."""
    for command in group or [each for section in SECTIONS.values() for each in section]:
        yield prefix + command.name, command
        if isinstance(command, click.Group):
            yield from commands(command.commands.values(), f"{prefix}{command.name} ")


def command_facts(name, command):
    yield f"{name} needs: {' '.join(p.opts[0] for p in command.params if p.required)}"
    for place, argument in enumerate(p for p in command.params if isinstance(p, click.Argument)):
        yield f"{name} argument {place}: {argument.name}"
    for parameter in command.params:
        flag = parameter.opts[0]
        if isinstance(parameter, click.Option):
            kind = "switch" if parameter.is_flag else "repeated" if parameter.multiple else "value"
            yield from (f"{name} {spelling}: {kind}" for spelling in parameter.opts)
        if parameter.envvar:
            yield f"{name} {flag} from {parameter.envvar}"
        yield from (f"{name} {flag} = {each}" for each in getattr(parameter.type, "choices", ()))


def setting_facts():
    settings = list_settings()
    yield f"file needs: {' '.join(each.key for each in settings if each.default == 'required')}"
    for setting in settings:
        yield setting.key
        yield from (f"{setting.key} = {each}" for each in setting.choices)
    yield from (f"opponents.sampler = {each}" for each in BUILT_IN_SAMPLERS)
    yield from (f"learners.NAME.{each}" for each in LearnerSettings.model_fields)


def python_names():
    """By the tables of docs/python.md. `.name` belongs to the class that was named last."""
    for line in (ROOT / "docs/python.md").read_text().splitlines():
        if row := re.match(r"\| (?:`(.*?)` )?\| (`.*?`) \|", line):
            if row[1]:
                module = f"selfplay_league.{row[1]}".removesuffix(".selfplay_league")
            for written in re.findall("`(.*?)`", row[2]):
                if not written.startswith("."):
                    owner = written.partition(".")[0]
                name = owner + written.removeprefix(owner)
                yield f"{module}.{name}", attrgetter(name)(import_module(module))


def python_facts(name, thing):
    yield name
    if inspect.isclass(thing) and issubclass(thing, Exception):
        bases = [base for base in thing.__mro__[1:] if base.__module__ == thing.__module__]
        yield from (f"{name} is a {base.__name__}" for base in bases)
    elif inspect.isclass(thing) and issubclass(thing, BaseModel):
        yield from (f"{name} has {field}" for field in thing.model_fields)
        if thing.model_config.get("extra") == "forbid":  # people build these, and only read others
            needed = [field for field, about in thing.model_fields.items() if about.is_required()]
            yield f"{name} needs: {' '.join(needed)}"
    elif dataclasses.is_dataclass(thing):
        yield from (f"{name} has {field.name}" for field in dataclasses.fields(thing))
    elif hasattr(thing, "_fields"):
        yield from (f"{name} has {field}" for field in thing._fields)
    elif callable(thing):
        parameters = [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
        single = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        yield f"{name} needs: {' '.join(p.name for p in single if p.default is p.empty)}"
        for place, each in enumerate(parameters):
            if each.kind is each.POSITIONAL_OR_KEYWORD:
                yield f"{name} argument {place}: {each.name}"
            else:
                yield f"{name} {each.kind.description}: {each.name}"


def facts():
    found = [f"command {fact}" for each in commands() for fact in command_facts(*each)]
    found += [f"setting {fact}" for fact in setting_facts()]
    found += [f"python {fact}" for each in python_names() for fact in python_facts(*each)]
    return {fact.strip() for fact in found}


def recorded():
    return set(RECORD.read_text().splitlines()) if RECORD.exists() else set()


def broken(promised, today):
    """The promises that today's facts do not keep. To need less than before breaks none."""
    needs = dict(map(_needs, today))

    def is_kept(fact):
        name, needed = _needs(fact)
        return fact in today or (" needs:" in fact and name in needs and needs[name] <= needed)

    return sorted(fact for fact in promised if not is_kept(fact))


def _needs(fact):
    name, marker, needed = fact.partition(" needs:")
    return name + marker, set(needed.split())


if __name__ == "__main__":
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(recorded() | facts())))
