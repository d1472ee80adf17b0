"""mw export."""

import os
import re
from typing import Any

import click
from click.core import ParameterSource

from ..core.errors import UsageError
from ..core.files import replace_file
from ..core.wording import counted, harmless
from ..ipc.messages import Caller
from ..recall.display import Display
from .call import Call, json_option
from .replay import playback_options, scenes_of, timeline_of

_NOUNS = {"run": "command", "session": "session", "note": "note", "conversation": "conversation"}


@click.command(
    epilog="Examples: mw export, mw export project:shop -o backup, mw export --cast 3 -o build.cast"
)
@click.argument("words", nargs=-1, metavar="[project:NAME | --cast ID]")
@click.option("--output", "-o", metavar="PATH", help="The bundle's directory, or the cast's file.")
@click.option("--cast", "as_cast", is_flag=True, help="Write a session or a command as asciicast.")
@click.option("--force", is_flag=True, help="Overwrite the cast's file.")
@click.option("--size", default="100x30", show_default=True, metavar="COLSxROWS", help="The player's screen.")
@playback_options
@json_option
@click.pass_obj
def export(
    call: Call, words: tuple[str, ...], as_cast: bool, output: str | None, as_json: bool, **casting: Any
) -> None:
    """Write your memory, or one project's, as Markdown, JSON and SQLite. Or one recording as a cast."""
    if output == "":
        raise UsageError(f"--output needs a {'file' if as_cast else 'directory'} name")
    if as_cast:
        _export_cast(call, words, output or "-", as_json, **casting)
        return
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in casting and context.get_parameter_source(option.name) != ParameterSource.DEFAULT:
            raise UsageError(f"{option.opts[0]} goes with --cast")
    named = re.fullmatch(r"(?is)project:(.+)", words[0]) if len(words) == 1 else None
    if words and not named:
        raise UsageError("say what to export, as in `mw export project:shop` or `mw export --cast 3`")
    if output == "-":
        raise UsageError("a bundle is a directory, so it cannot go to standard output")
    _export_bundle(call, named[1] if named else None, output, as_json)


def _export_bundle(call: Call, project: str | None, output: str | None, as_json: bool) -> None:
    from ..sync import bundles
    from .export_markdown import as_markdown
    from .progress import progress_bar

    store, directory = call.current_store(), output or bundles.default_name(project)
    with progress_bar("exporting") as progress:
        bundle = bundles.export(store, directory, project, as_markdown, progress)
    if not output:
        # The current directory may be a checkout, where the next `git add` would publish it.
        replace_file(os.path.join(directory, ".gitignore"), b"*\n")
    if as_json:
        call.print_json(bundle)
        return
    amounts = [counted(bundle.records[kind], noun) for kind, noun in _NOUNS.items() if kind in bundle.records]
    call.print(
        f"wrote {Display(call.caller).path(bundle.path)}: {', '.join(amounts) or 'no commands or notes'}"
    )


def _export_cast(
    call: Call, words: tuple[str, ...], output: str, as_json: bool, force: bool, size: str, **playback: Any
) -> None:
    from ..recall import cast

    if not words:
        raise UsageError("say what to export, as in `mw export --cast 3`")
    if as_json and output == "-":
        raise UsageError("--json needs --output FILE")
    if not (screen := re.fullmatch(r"([1-9][0-9]{0,3})x([1-9][0-9]{0,3})", size)):
        raise UsageError(f"{size!r} is not a size; sizes look like 100x30")
    scenes = scenes_of(timeline_of(call, words, **playback), Display(Caller(colour=True)))
    lines = cast.encode(scenes, int(screen[1]), int(screen[2]))
    if output == "-":
        for line in lines:
            call.write(line)
        return
    cast.save(lines, output, overwrite=force)
    if as_json:
        call.print_json({"path": output, "format": "asciicast"})
    else:
        call.print(f"wrote {harmless(output)}")
