"""Says in one line what is wrong with a command line, and what may have been meant."""

import re

import click

from ..core.errors import describe, did_you_mean
from .app import PROGRAMS

# What other tools call our commands.
_SYNONYMS = {
    "delete": "rm",
    "find": "search",
    "grep": "search",
    "init": "setup",
    "ingest": "fact add",
    "install": "setup",
    "log": "history",
    "ls": "list",
    "note": "remember",
    "remove": "rm",
    "session": "chat",
    "sessions": "chats",
    "version": "--version",
    "web": "mw-serve",
}


def explain(error: click.ClickException) -> str:
    context = error.ctx if isinstance(error, click.UsageError) else None
    command = context.command if context else None
    see_help = f"; see `{context.command_path} --help`" if context else ""
    if isinstance(error, click.exceptions.NoSuchCommand) and context and isinstance(command, click.Group):
        return f"no such command {error.command_name!r}" + (_nearest(error.command_name, context) or see_help)
    if isinstance(error, click.exceptions.NoArgsIsHelpError):
        names = ", ".join(_names_in(error.ctx))
        return f"{error.ctx.info_name} needs {f'a command: {names}' if names else f'an argument{see_help}'}"
    if isinstance(error, click.NoSuchOption) and command:
        names = [name for each in command.params for name in each.opts if name.startswith("--")]
        return f"no such option {error.option_name!r}" + (did_you_mean(error.option_name, names) or see_help)
    message = " ".join(describe(Exception(error.format_message())).split()).removesuffix(".")
    message = message[:1].lower() + message[1:]
    if not isinstance(error, click.BadParameter) or isinstance(error, click.MissingParameter):
        return message + see_help
    kind, given = error.param and error.param.type, re.match("'(.*)' is not", error.message)
    if isinstance(kind, click.Choice) and given:
        return message + did_you_mean(given[1], map(str, kind.choices))
    return message


def _names_in(context: click.Context) -> list[str]:
    return context.command.list_commands(context) if isinstance(context.command, click.Group) else []


def _nearest(name: str, context: click.Context) -> str:
    meant = f"mw-{name}" if f"mw-{name}" in PROGRAMS else _SYNONYMS.get(name)
    if meant and context.parent is None:
        return did_you_mean(meant, [meant])
    return did_you_mean(name, _names_in(context))
