"""The installed commands. Each import here is paid for by every call, so the common paths need few."""

import os
import sys
import time

from ..core.colour import wants_colour
from ..core.errors import MwError, describe, safe_description, warn
from ..core.paths import DataDir
from ..core.process import current_directory
from ..core.queries import forwarded_name
from ..core.settings import SESSION_VARIABLE, daemon_allowed
from ..core.uids import is_uid
from ..core.version import PEER_MARK, VERSION, installed_build

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def mw() -> None:
    _exit_with("mw", _mw)


def mw_run() -> None:
    _exit_with("mw-run", _mw_run)


def mw_remember() -> None:
    _exit_with("mw-remember", _mw_remember)


def mw_recover() -> None:
    _exit_with("mw-recover", lambda arguments: _run_here("mw-recover", arguments))


def mw_mcp() -> None:
    _exit_with("mw-mcp", lambda arguments: _run_here("mw-mcp", arguments))


def mw_serve() -> None:
    _exit_with("mw-serve", lambda arguments: _run_here("mw-serve", arguments))


def mw_view() -> None:
    _exit_with("mw-view", lambda arguments: _run_here("mw-view", arguments))


def mw_screenshot() -> None:
    _exit_with("mw-screenshot", lambda arguments: _run_here("mw-screenshot", arguments))


def from_shell() -> None:
    """What the start-up scripts in hooks/shell run. They read one line of reply from our stdout."""
    _exit_with("mw", _from_shell)


def _from_shell(arguments: list[str]) -> int:
    root, verb, *rest = arguments
    data, reply_to = DataDir(root), os.dup(1)
    if verb == "pane":
        from ..recorder.pane import record_pane

        record_pane(data, *rest)
        return 0
    if verb == "pick":
        from .picker.picking import pick

        return _print(reply_to, pick(data, caller_fields(), below=rest == ["below"]).encode())
    if verb == "spool":
        from ..recorder.light import open_spool

        reply = open_spool(data, int(rest[0]), rest[1])
    else:
        from ..recorder import wrapping

        reply = wrapping.wrap(data, int(rest[0])) if verb == "wrap" else wrapping.repair(int(rest[0]))
    return _print(reply_to, os.fsencode(reply or ""))


def _mw(arguments: list[str]) -> int:
    if not arguments:
        from ..recorder.keeper import record_shell

        return record_shell()
    if arguments in (["--version"], ["-V"]):
        return _print(1, f"mw {VERSION}\n".encode())
    if arguments == ["--peer-check"]:
        return _print(1, f"{PEER_MARK}\n".encode())
    if arguments == ["--peer"]:
        from .app import answer_peer

        return answer_peer()
    if forwarded_name(arguments) and daemon_allowed() and "--help" not in arguments and "-h" not in arguments:
        return _forward(arguments)
    return _run_here("mw", arguments)


def _mw_run(arguments: list[str]) -> int:
    command = arguments[1:] if arguments[:1] == ["--"] else arguments
    if not command or command[0].startswith("-"):
        return _run_here("mw-run", arguments)
    from ..recorder.command import run_command

    return run_command(command)


def _mw_remember(arguments: list[str]) -> int:
    option, _, client_name = " ".join(arguments).replace("=", " ").partition(" ")
    if option == "--before-hook":
        # The Rust MemoryWhale wires a program of our name so. A usage error would deny every command.
        _diagnose("--before-hook is ignored; `mw integrate` wires the hook that records")
        return 0
    if option != "--from-hook":
        return _run_here("mw-remember", arguments)
    try:
        _from_hook(client_name)
    except Exception as error:
        # Some clients take any other exit status for a reason to withhold the command's output.
        _diagnose(safe_description(error))
    return 0


def _from_hook(client_name: str) -> None:
    from ..ipc import client, hooking

    data, values = DataDir.from_environment(), hooking.hook_fields(client_name)
    payload = hooking.read_payload()
    reply = hooking.deliver(data, values, payload) if daemon_allowed() else []
    if reply[:1] != [client.OK]:
        from .agent_hook import handle_here

        reply = handle_here(data, values, payload)
    _print(1, reply[1])
    _diagnose(reply[2].decode())


def _diagnose(problem: str) -> None:
    if problem and os.environ.get("MEMORYWHALE_HOOK_DIAGNOSTICS") == "1":
        warn("mw-remember", f"skipped: {problem}")


def _forward(arguments: list[str]) -> int:
    from ..ipc import client

    data, start = DataDir.from_environment(), True
    try:
        reply = client.request(
            data, b"query", caller_fields(), *map(os.fsencode, arguments), patience=client.LONGEST_WAIT
        )
    except OSError:
        pass
    else:
        if reply[0] == client.OK:
            return _print(2, reply[3]) or _print_answer(arguments, reply[2]) or int(reply[1])
        start = reply[1] == b"leaving=1"
    try:
        return _run_here("mw", arguments)
    finally:
        if start:
            from ..ipc.starter import start_daemon

            start_daemon(data)


def _print_answer(arguments: list[str], answer: bytes) -> int:
    if os.isatty(1) and _may_overflow(answer, *os.get_terminal_size(1)):
        from .paging import pager_for

        if pager := pager_for(arguments):
            try:
                pager.write(answer)
            finally:
                pager.close()
            return 0
    return _print(1, answer)


def _may_overflow(text: bytes, columns: int, rows: int) -> bool:
    """Only a tab is wider than its bytes."""
    return text.count(b"\n") + (len(text) + 7 * text.count(b"\t")) // max(columns, 1) >= rows - 1


def _run_here(program: str, arguments: list[str]) -> int:
    from .app import run_here

    return run_here(program, arguments, caller_fields())


def caller_fields() -> dict[str, object]:
    """See `Caller` in ipc/messages.py."""
    on_terminal = os.isatty(1)
    session = os.environ.get(SESSION_VARIABLE, "")
    return {
        "build": installed_build(),
        "session": session if is_uid(session) and _is_on_recorded_terminal() else None,
        "width": os.get_terminal_size(1).columns or 80 if on_terminal else 0,
        "colour": int(wants_colour(on_terminal=on_terminal)),
        "home": os.environ.get("HOME", ""),
        "cwd": current_directory(),
        "zone": os.environ.get("TZ"),
        "utc_offset": time.localtime().tm_gmtoff,
    }


def _is_on_recorded_terminal() -> bool:
    """A tmux pane or a new window inherits the variables of the shell that opened it."""
    return all(
        os.ttyname(each) in (os.environ.get("MW_TTY"), "/dev/tty") for each in (0, 1, 2) if os.isatty(each)
    )


def _print(descriptor: int, data: bytes) -> int:
    if data:
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(data)
    return 0


def _exit_with(program: str, main: "Callable[[list[str]], int]") -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # Closed by the caller. Left so, its number would go to one of our own files.
            os.set_inheritable(descriptor := os.open(os.devnull, os.O_RDWR), True)
            setattr(sys, name, os.fdopen(descriptor, mode, errors="replace"))
    try:
        status = main(sys.argv[1:])
        sys.stdout.flush()
        sys.stderr.flush()
    except BrokenPipeError:
        status = 0  # `| head` has seen enough
    except KeyboardInterrupt:
        status = 130
    except (MwError, OSError) as error:
        warn(program, describe(error))
        status = error.exit_code if isinstance(error, MwError) else 1
    # Tearing the interpreter down would take as long as a whole search.
    os._exit(status)
