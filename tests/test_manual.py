"""What the manual's prose points to exists: pages, headings, commands, flags and settings."""

import re
import shlex
import tomllib

import click
import pytest

from selfplay_cli import main
from selfplay_league.core.records import parse
from selfplay_league.studies import read_study_file
from selfplay_league.wire.league_file import list_settings
from selfplay_league.wire.leagues import LeagueRequest
from tests.support.servers import ROOT

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"```(\w*)\n(.*?)```", re.DOTALL)

each_page = pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: str(page.relative_to(ROOT))
)


def prose(page):
    return BLOCK.sub("", page.read_text())


def blocks(page, language):
    return [text for kind, text in BLOCK.findall(page.read_text()) if kind == language]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def dead_links(page):
    for link in re.findall(r"\]\((?!https?:)(.*?)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def unknown_words(page):
    """In the command lines that it shows, whole or in part."""
    code = re.findall("`(.*?)`", " ".join(prose(page).split())) + blocks(page, "sh")
    for line in re.findall(r"(?m)(?:^|[ /(])selfplay ([a-z][^#|>\n]*)", "\n".join(code)):
        command, words = main.selfplay, shlex.split(line.rstrip("\\"))
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            if (word := words.pop(0)) not in command.commands:
                yield word
                break
            command = command.commands[word]
        else:
            flags = {flag for each in command.params for flag in each.opts}
            yield from (word for word in words if word.startswith("-") and word not in flags)


def unknown_settings(page):
    keys = {each.key for each in list_settings()}
    tables = "|".join({key.partition(".")[0] for key in keys if "." in key})
    named = re.findall(rf"`((?:{tables})\.\w+)(?:`| ?=)", prose(page))
    keys.add("training.batch")  # a module
    return [key for key in named if key not in keys]


@each_page
def test_its_links_commands_and_settings_exist(page):
    assert [*dead_links(page), *unknown_words(page), *unknown_settings(page)] == []


def test_each_kind_of_mistake_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `head`, here\n[a](#a-head-here) [b](#gone) [c](gone.md) `ppo.clip` `ppo.clop`\n"
        "`selfplay\njobs kill` `selfplay trian`\n```sh\nselfplay train x --steps 1 --stops 2\n```"
    )
    found = [*dead_links(page), *unknown_words(page), *unknown_settings(page)]
    assert found == ["#gone", "gone.md", "kill", "trian", "--stops", "ppo.clop"]


def test_every_league_file_shown_is_valid():
    shown = [(page, tomllib.loads(text)) for page in PAGES for text in blocks(page, "toml")]
    shown += [(file, tomllib.loads(file.read_text())) for file in ROOT.glob("examples/*.toml")]
    leagues = [
        parse(LeagueRequest, {"name": "a", "game": "nmmo:small"} | fields, str(page))
        for page, fields in shown
        if "tasks" not in fields  # a curriculum
        and "variants" not in fields  # a study
    ]
    assert len(leagues) > len(list(ROOT.glob("examples/*.toml")))


def test_every_study_shown_is_valid(tmp_path):
    (tmp_path / "leduc.toml").write_text(blocks(ROOT / "docs/training.md", "toml")[0])
    (tmp_path / "shown.toml").write_text(blocks(ROOT / "docs/studies.md", "toml")[0])
    for file in (tmp_path / "shown.toml", ROOT / "examples/presets.toml"):
        assert len(read_study_file(file).variants) > 1


def test_the_competitions_rules_are_the_examples():
    assert blocks(ROOT / "docs/competition.md", "toml") == [
        (ROOT / "examples/cup.toml").read_text()
    ]


def test_the_index_lists_every_page_once():
    index = ROOT / "docs/README.md"
    links = re.findall(r"(?m)^\| \[.*?\]\((.*?)\)", prose(index))
    listed = [(index.parent / link).resolve() for link in links]
    assert sorted(listed) == sorted(set(PAGES) - {index, ROOT / "README.md"})


def test_the_glossary_is_in_alphabetical_order():
    words = re.findall(r"(?m)^## (.*)", prose(ROOT / "docs/glossary.md"))
    assert words == sorted(set(words), key=str.lower)
