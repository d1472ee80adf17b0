"""mw play, and what `mw export --cast` shares with it."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click
import msgspec

from ..core.errors import UsageError
from ..core.wording import harmless
from ..ipc.messages import Caller
from ..recall.display import Display
from .arguments import parse_refs, row
from .call import Call, json_option
from .options import Number, options

if TYPE_CHECKING:
    from ..recall.cast import Scene
    from ..recall.replay import Moment


playback_options = options(
    click.option("--speed", type=Number(min=0.01), default=1, metavar="N", help="2 is twice as fast."),
    click.option(
        "--idle-limit",
        type=Number(min=0),
        default=2,
        show_default=True,
        metavar="SECONDS",
        help="Shorten longer pauses to this; inf keeps them all.",
    ),
    click.option("--from", "start", metavar="c:N", help="Start at this command."),
    click.option("--match", metavar="TEXT", help="Start at the first line that has these words."),
)


@click.command(epilog="Examples: mw play 3 --speed 2, mw play c:12, mw play 3 --match 'linker error'")
@click.argument("words", nargs=-1, required=True, metavar="ID")
@playback_options
@json_option
@click.pass_obj
def play(call: Call, words: tuple[str, ...], as_json: bool, **playback: Any) -> None:
    """Replay a session or a command, with its colours and timing."""
    moments = timeline_of(call, words, **playback)
    if as_json:
        scenes = scenes_of(moments, Display(Caller()))
        return call.print_json([{"seconds": scene.seconds, "text": scene.text} for scene in scenes])
    began = time.monotonic()
    try:
        for scene in scenes_of(moments, Display(call.caller)):
            time.sleep(max(0, began + scene.seconds - time.monotonic()))
            _show(call, scene.text)
    except KeyboardInterrupt:
        # It may have come in the middle of a coloured line.
        _show(call, "\x1b[0m\n" if call.caller.colour else "\n")
        raise
    return None


def timeline_of(
    call: Call, words: tuple[str, ...], speed: float, idle_limit: float, start: str | None, match: str | None
) -> "Iterator[Moment]":
    from ..recall.replay import Playback, timeline

    ref, *others = parse_refs(words)
    if others:
        raise UsageError("a replay takes one id")
    first = None if start is None else row(start, "command")
    if match is not None and not match.strip():
        raise UsageError("--match needs a word to look for")
    return timeline(call.current_store(), ref, Playback(speed, idle_limit, first, match))


def scenes_of(moments: "Iterable[Moment]", display: Display) -> "Iterator[Scene]":
    from ..recall.cast import Scene

    line_is_open = False
    for seconds, kind, run, output in moments:
        text = "\n" if line_is_open else ""
        if kind == "output":
            text = display.output(output).decode(errors="replace")
        elif kind == "command":
            text += f"{display.command(run)}\n"
        elif (
            run.exit_code
            or run.status != "finished"
            or run.full_screen
            or run.capture_kind == "commands-only"
        ):
            # The output alone would not tell how this one went. A cast must not name hosts.
            text += f"{display.ending(msgspec.structs.replace(run, host=None))}\n"
        if text:
            line_is_open = not text.endswith("\n")
            yield Scene(seconds, text, harmless(run.command) if kind == "command" else None)


def _show(call: Call, text: str) -> None:
    call.write(text.encode())
    sys.stdout.flush()
