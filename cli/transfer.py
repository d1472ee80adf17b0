"""mw transfer."""

from typing import Any

import click

from ..core.process import original_environment
from ..core.wording import counted, harmless
from .call import POSITIVE, Call, json_option
from .resume import source_option


@click.command(epilog="Example: mw transfer 638cbcb0 --to codex --turns 20")
@click.argument("name", metavar="ID")
@click.option(
    "--to",
    "target",
    type=click.Choice(["claude", "codex", "copilot", "cursor", "opencode", "pi"], case_sensitive=False),
    required=True,
    help="The tool that gets the copy.",
)
@source_option
@click.option(
    "--mode",
    type=click.Choice(["compact", "strict"], case_sensitive=False),
    default="compact",
    show_default=True,
    help="Only what was said, or also the tool calls, as text.",
)
@click.option("--turns", type=POSITIVE, metavar="N", help="Only the last N prompts and their answers.")
@click.option("--dry-run", is_flag=True, help="Print the transcript, and write nothing.")
@json_option
@click.pass_obj
def transfer(call: Call, name: str, target: str, as_json: bool, **options: Any) -> None:
    """Copy a conversation into a new session of another tool, and say how to resume it there."""
    from ..chats.transfer import Surroundings
    from ..chats.transfer import transfer as copy

    here = Surroundings(call.caller.cwd, call.caller.home, original_environment())
    done = copy(call.current_store(), name, target, here, **options)
    if as_json:
        return call.print_json(done)
    amount = counted(done.messages, "message")
    amount += f" (without the first {counted(done.turns_left_out, 'turn')})" * bool(done.turns_left_out)
    place = harmless(done.path or f"OpenCode's session {done.conversation}")
    if done.transcript is not None:
        call.write(done.transcript.encode())
        return call.warn(f"would write {amount} to {place}")
    call.print(f"Wrote {amount} to {place}")
    if done.resume:
        call.print(f"Resume it with: {harmless(done.resume)}")
    if target == "cursor":
        call.print("This is unverified with Cursor. If the chat opens empty, ask it to read that file.")
    return None
