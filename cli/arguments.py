"""Ids and other arguments, as commands take them."""

import re
from collections.abc import Iterable

import click

from ..core.errors import UsageError
from ..core.ids import Ref


def memory(word: str) -> Ref:
    """Any memory. A bare number is a note's."""
    return Ref.parse(word, "note")


def row(word: str, source: str) -> int:
    ref = Ref.parse(word, source)
    if ref.source != source:
        raise UsageError(f"{ref} is a {ref.source}, and a {source} is needed here, like {Ref(source, 5)}")
    return ref.row


def rows(words: Iterable[str], source: str) -> list[int]:
    """Ids apart or between commas, each once and in the order given."""
    found = list(dict.fromkeys(row(word, source) for word in " ".join(words).replace(",", " ").split()))
    if not found:
        raise UsageError(f"the id of a {source} is needed, like {Ref(source, 5)}")
    return found


def parse_refs(words: tuple[str, ...]) -> list[Ref]:
    """Ids, perhaps after the word `session`, `command` or `note`. A bare number is a session's."""
    source = words[0].lower() if words[0].lower() in ("session", "command", "note") else None
    if source and len(words) == 1:
        raise UsageError(f"an id must follow `{source}`")
    return [Ref.parse(word, source or "session") for word in words[bool(source) :]]


def number(word: str, noun: str) -> int:
    """The id of something that is not a memory."""
    if found := re.fullmatch(r"#?([0-9]{1,18})", word.strip()):
        return int(found[1])
    raise UsageError(f"{word[:20]!r} is not the number of {noun}")


def tagged(words: Iterable[str], tag: str) -> tuple[str | None, list[str]]:
    """The value of the one argument like `ttl:7d`, and the other arguments."""
    values, others = [], []
    for word in words:
        if found := re.fullmatch(rf"{tag}:(\S*)", word.strip(), re.IGNORECASE):
            values.append(found[1])
        else:
            others.append(word)
    if len(values) > 1:
        raise UsageError(f"{tag}: is given twice")
    return (values[0] if values else None), others


def list_by_default(context: click.Context, listing: click.Command, as_json: bool) -> None:
    """A group with no subcommand lists. Its --json also holds for a subcommand that follows."""
    if context.invoked_subcommand is None:
        context.invoke(listing, as_json=as_json)
    elif as_json:
        context.default_map = {context.invoked_subcommand: {"as_json": True}}
