"""What a Tab offers after each command, in no shell's words yet."""

import re
from functools import cache
from typing import Literal, NamedTuple

import click

from ..help import subcommands_of, summary_of
from ..tree import path_of, programs, walk


class Values(NamedTuple):
    kind: Literal["words", "files", "directories", "commands", "hosts"] = "words"
    words: tuple[str, ...] = ()


class Option(NamedTuple):
    names: list[str]
    help: str
    # None for a flag.
    values: Values | None


class Offer(NamedTuple):
    path: str
    subcommands: dict[str, str]
    options: list[Option]
    arguments: Values


def offers_of(program: str) -> list[Offer]:
    return [_offer(context) for context in walk(program, programs()[program])]


def _offer(context: click.Context) -> Offer:
    command, path = context.command, path_of(context)
    params = list(command.params)
    if isinstance(command, click.Group):
        # A hidden subcommand is the one that runs when none is named.
        params += [param for each in command.commands.values() if each.hidden for param in each.params]
    options = {
        each.opts[0]: Option(
            each.opts + each.secondary_opts,
            re.split(r"\. ", each.help or "")[0].removesuffix("."),
            None if each.is_flag else _values(path, each),
        )
        for each in params
        if isinstance(each, click.Option) and not each.hidden
    }
    arguments = [_values(path, each) for each in params if isinstance(each, click.Argument)]
    return Offer(
        path,
        {name: summary_of(each).removesuffix(".") for name, each in subcommands_of(command).items()},
        list(options.values()),
        next((each for each in arguments if each != Values()), Values()),
    )


def _values(path: str, param: click.Parameter) -> Values:
    if isinstance(param.type, click.Choice):
        return Values(words=tuple(map(str, param.type.choices)))
    name = max(param.opts, key=len)
    metavar = param.metavar or name.lstrip("-").upper()
    for pattern, words in _checked_choices().items():
        if re.fullmatch(pattern, f"{path} {name}") or pattern == metavar:
            return Values(words=words)
    if isinstance(param.type, click.Path | click.File) or re.search("FILE|PATH", metavar):
        return Values("files")
    if re.search("DIR|FOLDER|CWD", metavar):
        return Values("directories")
    if metavar == "HOST":
        return Values("hosts")
    return Values("commands") if metavar.startswith("COMMAND") else Values()


@cache
def _checked_choices() -> dict[str, tuple[str, ...]]:
    """The choices that a command checks itself, since naming them would load a module at every call."""
    from ...core.config import Config
    from ...core.config_edit import settings_of
    from ...hooks.integrations.clients import CLIENTS
    from ...knowledge import feedback
    from ...knowledge.assets import records as assets
    from ...knowledge.facts import adding, recalling, records
    from ...knowledge.profile.providers import PROVIDERS
    from ...sources.registry import READERS
    from ...sync.imports import formats
    from .. import demo
    from ..installation.guides import GUIDES
    from ..installation.steps import OFFERS

    choices = {
        "ENGINE": READERS,
        "mw (asset|skill) .* --visibility": assets.VISIBILITIES,
        "mw (import|pull) --format": sorted(each.name for each in formats()),
        "mw ask --chat": ("chatgpt", "claude", "gemini"),
        "mw asset .* --mode": assets.MODES,
        "mw asset .* --status": assets.MOVES,
        "mw asset .* --type": assets.TYPES,
        "mw config .* key": settings_of(Config()),
        "mw contradictions [a-z]+": ("list", "confirm", "reject"),
        "mw demo command": demo.ALLOWED,
        "mw fact .* --mode": recalling.MODES,
        "mw fact .* --on-conflict": adding.ON_CONFLICT,
        "mw fact .* --world": (),
        "mw fact .* --zone": (*records.ZONES, "mixed"),
        "mw feedback add kind": feedback.KINDS,
        "mw help names": [*subcommands_of(programs()["mw"]), *list(programs())[1:]],
        "mw integrate client": [*CLIENTS, *GUIDES],
        "mw profile init --provider": PROVIDERS,
        "mw setup --skip": OFFERS,
    }
    return {pattern: tuple(words) for pattern, words in choices.items()}
