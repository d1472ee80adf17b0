"""mw global, hooks, status, pause and unpause."""

import os
from typing import TYPE_CHECKING

import click

from ..core.errors import UsageError
from ..core.ids import Ref
from ..core.wording import harmless
from .call import Call, json_option

if TYPE_CHECKING:
    from ..hooks.wiring import Feature

_shell_argument = click.argument("shell", required=False, type=click.Choice(["bash", "zsh", "fish"]))
_session_argument = click.argument("session", required=False)
_all_option = click.option("--all", "everything", is_flag=True, help="Every terminal, and mw-run.")


@click.command(epilog="Example: mw status")
@json_option
@click.pass_obj
def status(call: Call, as_json: bool) -> None:
    """Say whether this shell is recorded and, if not, why."""
    from ..hooks.status import shell_status

    found = shell_status(call.current_store(), call.caller.session, os.environ)
    if as_json:
        return call.print_json(found)
    session = f" as s:{found.session_id}" if found.session_id else ""
    call.print(
        f"this shell:  {'recorded' + session if found.recorded else 'not recorded'}; {harmless(found.reason)}"
    )
    call.print(f"new shells:  {found.new_shells}")
    call.print(f"capture:     {found.mode}; {harmless(found.rule)}")
    for warning in found.warnings:
        call.print(f"note:        {harmless(warning)}")
    return None


@click.group("global", invoke_without_command=True, epilog="Examples: mw global on, mw global off")
@click.pass_context
def global_(context: click.Context) -> None:
    """Record every new terminal."""
    if context.invoked_subcommand is None:
        context.invoke(status)


global_.add_command(status)


@global_.command(epilog="Example: mw global on")
@json_option
@click.pass_obj
def on(call: Call, as_json: bool) -> None:
    """Add a block to your shells' start-up files."""
    _switch(call, "global", True, None, as_json, "new terminals are recorded; `mw global off` undoes this")


@global_.command(epilog="Example: mw global off")
@json_option
@click.pass_obj
def off(call: Call, as_json: bool) -> None:
    """Take the block out again."""
    _switch(
        call, "global", False, None, as_json, "new terminals are not recorded; open ones are until they close"
    )


@click.group(epilog="Example: mw hooks install")
def hooks() -> None:
    """Record commands, exit codes and times, without output or a PTY."""


@hooks.command(epilog="Examples: mw hooks install, mw hooks install zsh")
@_shell_argument
@json_option
@click.pass_obj
def install(call: Call, shell: str | None, as_json: bool) -> None:
    """Add a block to your shells' start-up files."""
    _switch(
        call,
        "hooks",
        True,
        shell,
        as_json,
        "new shells report their commands; `mw hooks uninstall` undoes this",
    )


@hooks.command(epilog="Example: mw hooks uninstall")
@_shell_argument
@json_option
@click.pass_obj
def uninstall(call: Call, shell: str | None, as_json: bool) -> None:
    """Take the block out again, for every shell."""
    _switch(call, "hooks", False, shell, as_json, "new shells do not report their commands")


hooks.add_command(uninstall, "remove")


@hooks.command("print", epilog="Example: mw hooks print --remote | ssh box 'cat >>.bashrc'")
@click.option("--remote", is_flag=True, required=True, help="For bash or zsh on a host without mw.")
@click.pass_obj
def print_hooks(call: Call, remote: bool) -> None:
    """Print the snippet that makes commands typed inside ssh exact."""
    from ..hooks.wiring import remote_snippet

    call.write(remote_snippet().encode())


@click.command(epilog="Examples: mw pause (this terminal), mw pause s:3, mw pause --all")
@_session_argument
@_all_option
@json_option
@click.pass_obj
def pause(call: Call, session: str | None, everything: bool, as_json: bool) -> None:
    """Stop recording until `mw unpause`. Outside a recorded terminal, pauses all."""
    from ..hooks import pausing

    uid = _chosen_session(call, session, everything)
    pausing.pause(call.data, uid)
    if as_json:
        return call.print_json({"paused": True, "all": pausing.is_paused(call.data)})
    what = "all recording" if uid is None else session or "this terminal"
    return call.print(
        f"paused {what}; `mw unpause{' --all' if uid is None else f' {session}' if session else ''}` resumes"
    )


@click.command(epilog="Examples: mw unpause, mw unpause --all")
@_session_argument
@_all_option
@json_option
@click.pass_obj
def unpause(call: Call, session: str | None, everything: bool, as_json: bool) -> None:
    """Go on recording."""
    from ..hooks import pausing

    uid = _chosen_session(call, session, everything)
    pausing.unpause(call.data, uid)
    still = pausing.is_paused(call.data)
    if as_json:
        return call.print_json({"paused": still, "all": still})
    return call.print(
        "all recording is still paused; `mw unpause --all` resumes it" if still else "recording again"
    )


def _chosen_session(call: Call, session: str | None, everything: bool) -> str | None:
    from ..recall import history

    if session is None:
        return None if everything else call.caller.session
    ref = Ref.parse(session, "session")
    if everything or ref.source != "session":
        raise UsageError("give one session's id, or --all")
    return history.uid_of_session(call.current_store(), ref.row)


def _switch(
    call: Call, feature: "Feature", turn_on: bool, shell: str | None, as_json: bool, outcome: str
) -> None:
    from ..hooks import wiring

    edits = wiring.switch(call.data, feature, on=turn_on, shell=shell)
    if as_json:
        call.print_json({"on": turn_on, "edits": edits})
    else:
        call.print("\n".join([*edits, outcome]))
