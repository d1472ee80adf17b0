"""Every command of every program. Loads them all."""

from collections.abc import Iterator

import click

from .app import PROGRAMS, mw
from .help import subcommands_of
from .registry import command_in


def programs() -> dict[str, click.Command]:
    return {"mw": mw} | {name: command_in(*place) for name, place in PROGRAMS.items()}


def walk(name: str, command: click.Command, parent: click.Context | None = None) -> Iterator[click.Context]:
    """The command, and then all those below it."""
    yield (context := click.Context(command, parent, name))
    for inner_name, inner in subcommands_of(command).items():
        yield from walk(inner_name, inner, context)


def every_command() -> list[click.Context]:
    return [context for name, program in programs().items() for context in walk(name, program)]


def path_of(context: click.Context) -> str:
    """As it is typed: "mw why save"."""
    return f"{path_of(context.parent)} {context.info_name}" if context.parent else context.info_name or ""
