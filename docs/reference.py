"""Prints reference.md from the commands' own help. `make reference` runs it."""

import inspect
import re
from collections.abc import Iterator

import click
from memorywhale.cli import help as pages
from memorywhale.cli import tree
from memorywhale.cli.app import mw

_OPENING = """\
# Command reference

`make reference` writes this page from the commands' help, which `mw help COMMAND` prints.
[Commands](commands.md) has the conventions that they share.
"""


def reference() -> str:
    programs, commands = tree.programs(), pages.subcommands_of(mw)
    groups = {
        title: {
            f"mw {name}": tree.walk(name, commands[name], click.Context(mw, info_name="mw")) for name in names
        }
        for title, names in pages.grouped(mw).items()
    }
    groups["Programs"] = {name: [click.Context(each, info_name=name)] for name, each in programs.items()}
    lines = [_OPENING, "| Group | Commands |", "|---|---|"]
    for title, group in groups.items():
        links = (f"[`{name.removeprefix('mw ')}`](#{name.replace(' ', '-')})" for name in group)
        lines.append(f"| {title} | {', '.join(links)} |")
    for title, group in groups.items():
        lines += ["", f"## {title}"]
        lines += [line for contexts in group.values() for context in contexts for line in _section(context)]
    return "\n".join([*lines, ""])


def _section(context: click.Context) -> Iterator[str]:
    command, path = context.command, tree.path_of(context)
    yield f"\n{'####' if path.count(' ') > 1 else '###'} {path}\n"
    yield f"`{' '.join([path, *command.collect_usage_pieces(context)])}`\n"
    yield _escaped(inspect.cleandoc(command.help or "").replace("\b\n", "")) + "\n"
    if rows := [row for row in pages.option_rows(context) if not row[0].endswith("--help")]:
        yield "| Option | Effect |\n|---|---|"
        for names, text in rows:
            cells = (f"`{names}`", _escaped(" ".join(text.split())))
            yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
        yield ""
    yield "\n".join(["```sh", *pages.example_lines(command), "```"])


def _escaped(text: str) -> str:
    return re.sub(r"(`[^`]*`)|[<*]", lambda found: found[1] or f"\\{found[0]}", text)


if __name__ == "__main__":
    print(reference(), end="")
