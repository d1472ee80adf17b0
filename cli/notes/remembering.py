"""mw remember and mw mark."""

import os
import re
from typing import TYPE_CHECKING

import click

from ...core.amounts import parse_age
from ...core.errors import MwError, UsageError
from ...recall.display import Display
from .. import arguments
from ..call import Call, json_option
from ..printing import confirm
from ..text_input import read_start

if TYPE_CHECKING:
    from ...knowledge.notes import Note
    from ...knowledge.remembering import Origin

# A lesson may well start with an option, as in "-j1 hides the race".
_FREE_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
_text_argument = click.argument("words", nargs=-1, required=True, metavar="TEXT [ttl:AGE]")


@click.command(
    context_settings=_FREE_TEXT,
    epilog="Examples: mw remember 'link with -lm' --for c:12, mw remember 'staging is down' ttl:7d",
)
@_text_argument
@click.option("--for", "failed", metavar="c:ID", help="The failed command that this lesson fixes.")
@click.option("--force", is_flag=True, help="Save it even if another lesson says nearly the same.")
@json_option
@click.pass_obj
def remember(call: Call, words: tuple[str, ...], failed: str | None, force: bool, as_json: bool) -> None:
    """Save a lesson. With ttl: it expires. A TEXT of - is read from standard input."""
    from ...knowledge.remembering import DuplicateError, add_note

    run_id = None if failed is None else arguments.row(failed, "command")
    text, ttl_ms = text_and_ttl(call, words)
    try:
        note = add_note(
            call.current_store(), text, origin_of(call), ttl_ms=ttl_ms, for_run=run_id, force=force
        )
    except DuplicateError as error:
        tie = f", and `mw link c:{run_id} n:{error.existing.id} rel:fixed-by` uses that one" if run_id else ""
        raise MwError(f"{error}; --force saves it anyway{tie}") from error
    _confirm(call, f"remembered n:{note.id}" + (f" for c:{run_id}" if run_id else ""), note, as_json)


@click.command(context_settings=_FREE_TEXT, epilog="Example: mw mark 'before the risky flash'")
@_text_argument
@json_option
@click.pass_obj
def mark(call: Call, words: tuple[str, ...], as_json: bool) -> None:
    """Bookmark this moment, with this terminal's session and previous command."""
    from ...knowledge.remembering import add_note

    text, ttl_ms = text_and_ttl(call, words)
    note = add_note(call.current_store(), text, origin_of(call), kind="mark", ttl_ms=ttl_ms, force=True)
    _confirm(call, f"marked n:{note.id}" + (f" after c:{note.run_id}" if note.run_id else ""), note, as_json)


def text_and_ttl(call: Call, words: tuple[str, ...]) -> tuple[str, int | None]:
    from ...knowledge.writing import LONGEST_TEXT

    if words == ("-h",):
        from ..help import print_help

        print_help(click.get_current_context())
        raise click.exceptions.Exit
    ttl, rest = arguments.tagged(words, "ttl")
    for option in filter(re.compile(r"--?[A-Za-z][\w-]*(=\S*)?").fullmatch, rest):
        raise UsageError(f"no such option: {option.partition('=')[0]}; put the whole text in quotes")
    try:
        ttl_ms = None if ttl is None else parse_age(ttl)
    except ValueError as error:
        raise UsageError(f"ttl: {error}") from error
    if rest != ["-"]:
        return " ".join(rest), ttl_ms
    return read_start("-", LONGEST_TEXT), ttl_ms


def origin_of(call: Call) -> "Origin":
    from ...knowledge.remembering import Origin

    agent = "claude-code" if os.environ.get("CLAUDECODE") else None
    return Origin(cwd=call.caller.cwd, session=call.caller.session, agent=agent, in_shell=True)


def _confirm(call: Call, line: str, note: "Note", as_json: bool) -> None:
    until = f", until {Display(call.caller).time(note.expires_at)}" if note.expires_at else ""
    confirm(call, note, line + until, as_json)
