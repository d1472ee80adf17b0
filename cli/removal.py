"""mw rm, discard, prune and forget."""

import os
import re

import click
import msgspec

from ..core.amounts import parse_age, size_in_words
from ..core.calls import agent_named
from ..core.errors import MwError, UsageError
from ..core.wording import counted, harmless, some_of
from .arguments import parse_refs
from .call import Call, json_option
from .consent import dry_run_option, require_consent, yes_option
from .mempalace import warn_of_copies
from .text_input import read_text

_LARGEST_INPUT = 16 << 20
# Most agents name a conversation so, and none of our own ids looks like it.
_AGENTS_ID = re.compile(r"(?i)[0-9a-f]{8}-[0-9a-f-]{27}")


@click.command(
    epilog="Examples: mw rm 5 (a session and its commands), mw rm c:12, mw rm n:5, mw rm chat 0dc1c6ad"
)
@click.argument("words", nargs=-1, required=True, metavar="ID...")
@click.option("--source", default="", metavar="ENGINE", help="With `chat`: whose, if two agents use the id.")
@json_option
@click.pass_obj
def rm(call: Call, words: tuple[str, ...], source: str, as_json: bool) -> None:
    """Remove sessions, commands, notes or conversations from every file.

    All that are named go, or none. Backups are out of our reach.
    """
    from ..knowledge import forgetting
    from ..recall.removal import remove

    if _AGENTS_ID.fullmatch(words[0]):
        words = "chat", *words
    if words[0].lower() in ("chat", "conversation"):
        from ..chats.reading import chat, find

        if len(words) == 1:
            raise UsageError(f"an id must follow `{words[0]}`")
        store = call.current_store()
        rows = list(dict.fromkeys(find(store, word, agent_named(source))[0] for word in words[1:]))
        names = [chat(store, row).id for row in rows]
        remove(store, [], rows)
    else:
        refs = list(dict.fromkeys(parse_refs(words)))
        for warning in forgetting.remove(call.current_store(), refs):
            call.warn(warning)
        names = list(map(str, refs))
    warn_of_copies(call)
    if as_json:
        call.print_json({"removed": names})
    else:
        call.print(f"removed {harmless(', '.join(names))}")


@click.command(epilog="Example: mw discard")
@json_option
@click.pass_obj
def discard(call: Call, as_json: bool) -> None:
    """Throw this terminal's session away, and record no more of it."""
    from ..recall.removal import discard as throw_away

    throw_away(call.store(), call.caller.session or "")
    if as_json:
        return call.print_json({"discarded": True})
    return call.print("session discarded; nothing more is recorded in this shell")


@click.command(epilog="Examples: mw prune --dry-run, mw prune --older-than 90d --yes")
@click.option(
    "--min-bytes", type=click.IntRange(0, 1 << 62), metavar="N", help="Sessions with less text than this."
)
@click.option("--older-than", metavar="AGE", help="What ended longer ago than this: 90m, 12h, 30d, 8w, 1y.")
@dry_run_option
@yes_option
@json_option
@click.pass_obj
def prune(
    call: Call, min_bytes: int | None, older_than: str | None, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Remove empty sessions, or small or old ones, from this machine."""
    from ..recall import pruning

    try:
        age_ms = None if older_than is None else parse_age(older_than)
    except ValueError as error:
        raise UsageError(f"--older-than: {error}") from error
    store = call.current_store()
    selection = pruning.select(store, min_bytes=min_bytes, age_ms=age_ms)
    extent, found = pruning.extent(store, selection), any(selection)
    sessions = counted(extent.sessions, "session") + some_of([f"s:{each}" for each in selection.session_ids])
    output = size_in_words(extent.output_bytes)
    summary = f"{sessions} and {counted(extent.runs, 'command')}, with {output} of output"
    summary += f", and {counted(extent.conversations, 'conversation')}" * bool(extent.conversations)
    if found and not dry_run:
        if not yes:
            require_consent(f"remove {summary}")
        pruning.prune(store, selection)
    if as_json:
        call.print_json(
            msgspec.structs.asdict(extent) | {"session_ids": selection.session_ids, "dry_run": dry_run}
        )
    else:
        call.print(f"{'would remove' if dry_run else 'removed'} {summary}" if found else "nothing to prune")


# Anything unknown is taken as the text, or the complaint about it would print it.
@click.command(
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},
    epilog="Examples: mw forget (asks for the text, unseen), mw forget --yes < leaked.txt",
)
@click.argument("words", nargs=-1, metavar="[TEXT]")
@dry_run_option
@yes_option
@json_option
@click.pass_obj
def forget(call: Call, words: tuple[str, ...], dry_run: bool, yes: bool, as_json: bool) -> None:
    """Wipe a leaked TEXT from every file, and never store it again. Backups are out of our reach."""
    from ..knowledge.forgetting import forget as wipe
    from ..recall.forgetting import spellings

    if words == ("-h",):
        # Not an option here, or any text with a dash first and an h in it would ask for help.
        from .help import print_help

        return print_help(click.get_current_context())
    texts = spellings(_text_to_forget(words))
    store = call.current_store()
    if not (dry_run or yes):
        found = wipe(store, texts, dry_run=True)
        require_consent(f"wipe the text from {_places(found.memories, found.files)}, and mask it from now on")
    found = wipe(store, texts, dry_run=dry_run)
    if as_json:
        call.print_json(msgspec.structs.asdict(found) | {"dry_run": dry_run})
    elif dry_run:
        call.print(f"would wipe the text from {_places(found.memories, found.files)}")
    else:
        call.print(f"wiped the text from {_places(found.memories, found.files)}; it is masked from now on")
        call.print("backups, exports and your shell's history are out of our reach")
    if found.memories and not dry_run:
        warn_of_copies(call)
    if found.out_of_reach and not dry_run:
        raise MwError(f"the text may still be in {', '.join(found.out_of_reach)}")
    return None


def _places(memories: list[str], files: list[str]) -> str:
    of_profile = f" and {counted(len(files), 'file')} of the profile" if files else ""
    return counted(len(memories), "record") + some_of(memories) + of_profile


def _text_to_forget(words: tuple[str, ...]) -> str:
    if len(words) > 1:
        raise UsageError("forget takes one text; put it in quotes, or leave it out to be asked for it")
    if words and words != ("-",):
        return words[0]
    if not os.isatty(0):
        return read_text("-", _LARGEST_INPUT)
    from getpass import getpass

    try:
        return getpass("Text to forget (not shown): ")
    except EOFError:
        return ""
