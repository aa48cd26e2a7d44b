"""docs/commands.md, from the commands themselves. `make reference` writes it."""

import inspect
from collections import defaultdict

import click

from selfplay_cli.main import SECTIONS
from selfplay_cli.upload_flags import FLAGS
from tests.released.promises import commands
from tests.support.servers import ROOT

PAGE = ROOT / "docs/commands.md"

PREFACE = """\
# Commands

<!-- Written by `make reference`. -->

`selfplay COMMAND --help` explains each flag. Unless it says otherwise below, a command exits 0 if
it succeeds, 1 on an error, which it prints as one line, and 2 on a mistake in its arguments.

- *Client* stands for `--url` and `--token`. Such a command needs a server, and finds your running
  `selfplay up` by itself. With `--data-dir` it [needs none](training.md#one-command),
  and nor do the other commands.
- *Upload* stands for a checkpoint's [options](checkpoints.md#options).
- Ctrl-C stops the waiting, and not the job. `--detach` does not wait at all.
"""
GROUPS = {
    "*upload*": [f"--{name.replace('_', '-')}" for name in FLAGS],
    "*client*": ["--url", "--token"],
}


def options(command):
    return [each for each in command.params if isinstance(each, click.Option)]


def row(name, command):
    context = click.Context(command)
    arguments = [each for p in command.params for each in p.get_usage_pieces(context)]
    needed = [f"{p.opts[0]} {p.metavar or p.name.upper()}" for p in options(command) if p.required]
    flags = [p.opts[0] for p in options(command) if not p.required]
    groups = [title for title, group in GROUPS.items() if set(group) <= set(flags)]
    shown = [f"`{flag}`" for flag in flags if not any(flag in GROUPS[each] for each in groups)]
    usage = " ".join([name, *arguments, *needed]).replace("|", r"\|")
    does = " ".join(inspect.cleandoc(command.help).split())
    return f"| `{usage}` | {does} | {' '.join(shown + groups)} |"


def page():
    lines, read_by = [PREFACE], defaultdict(list)
    for title, section in SECTIONS.items():
        lines += [f"## {title}\n", "| `selfplay` | Does | Flags |", "|---|---|---|"]
        for name, command in commands(section):
            lines.append(row(name, command))
            for option in options(command):
                if option.envvar:
                    read_by[option.envvar, option.opts[0]].append(option.help)
        lines.append("")
    lines += ["## Environment\n", "A flag comes before its variable.\n"]
    lines += ["| Variable | Flag | Meaning |", "|---|---|---|"]
    for (variable, flag), helps in sorted(read_by.items()):
        lines.append(f"| `{variable}` | `{flag}` | {max(helps, key=helps.count)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
