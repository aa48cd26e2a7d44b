"""What a release has promised goes on working."""

import re

import click
import pytest

from selfplay_league.client import Client
from tests.released.freeze import RELEASES, freeze, promises_of
from tests.released.promises import (
    broken,
    command_facts,
    facts,
    python_facts,
    python_names,
    recorded,
)
from tests.support.servers import ROOT


def test_no_promise_is_broken():
    assert broken(recorded(), facts()) == []


@pytest.mark.parametrize("release", RELEASES)
def test_the_record_holds_all_that_a_release_promised(release):
    assert sorted(promises_of(release) - recorded()) == []


def test_a_release_is_frozen_once():
    with pytest.raises(SystemExit, match="is frozen already"):
        freeze("0.1.0")


def test_every_promise_is_on_record():
    assert sorted(facts() - recorded()) == [], "run `make reference`"


def test_all_that_the_docs_and_examples_import_is_public():
    files = [*ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.py"), ROOT / "README.md"]
    text = "".join(file.read_text() for file in files)
    imported = {
        f"{module}.{name}"
        for module, names in re.findall(r"(?m)^from (selfplay_\S+) import (.*)", text)
        for name in names.split(", ")
    }
    methods = {f"selfplay_league.client.Client.{n}" for n in dir(Client) if not n.startswith("_")}
    methods.remove("selfplay_league.client.Client.retry_seconds")
    assert imported
    assert (imported | methods) - dict(python_names()).keys() == set()


@pytest.mark.parametrize(
    ("now", "breaks"),
    [
        (lambda league, role=None, more=1: None, False),
        (lambda league=None, role=None: None, False),
        (lambda league: None, True),
        (lambda league, role: None, True),
        (lambda name, role=None: None, True),
        (lambda league, more=1, role=None: None, True),
        (lambda league, *, role=None: None, True),
        (lambda league, role=None, *, more: None, True),
    ],
)
def test_a_signature_may_only_grow(now, breaks):
    before, after = (set(python_facts("f", f)) for f in (lambda league, role=None: None, now))
    assert bool(broken(before, after)) == breaks


@pytest.mark.parametrize(
    ("change", "breaks"),
    [
        ({"param_decls": ["--mode", "-m", "--kind"], "type": click.Choice("abc")}, False),
        ({"param_decls": ["--mode"]}, True),
        ({"type": click.Choice("a")}, True),
        ({"envvar": None}, True),
        ({"required": True}, True),
    ],
)
def test_a_flag_may_only_grow(change, breaks):
    flag = {"param_decls": ["--mode", "-m"], "type": click.Choice("ab"), "envvar": "MODE"}
    before, after = (
        set(command_facts("c", click.Command("c", params=[click.Option(**each)])))
        for each in (flag, flag | change)
    )
    assert bool(broken(before, after)) == breaks
