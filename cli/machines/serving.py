"""`mw --peer`: answers one request from the mw at the other end of an ssh connection."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

import msgspec

from ...core.errors import UsageError, safe_description
from ...core.paths import DATA_DIR_VARIABLE, DataDir
from ...core.version import PEER_MARK, VERSION
from ...ipc.messages import Caller
from ...sync.ssh.login import login_environment, users_data
from ...sync.ssh.wire import PROTOCOL, CutError, GarbledError, Wire, decoded
from ..call import Call

_PIECE = 1 << 18
_Dispatcher = Callable[[Call, list[str]], int]


class _PeerCall(Call):
    def __init__(self, data: DataDir, wire: Wire) -> None:
        super().__init__("mw", data, Caller(), self._collect)
        self._wire, self._output = wire, bytearray()

    def write_warning(self, message: str) -> None:
        self._wire.send("warning", message)

    def flush(self) -> None:
        self._wire.send("output", self._output)
        self._output.clear()

    def _collect(self, data: bytes) -> None:
        self._output += data
        if len(self._output) > _PIECE:
            self.flush()


def serve(run: _Dispatcher) -> int:
    wire = Wire(0, os.dup(1))
    # Whatever else is printed must not pass for a frame.
    os.dup2(2, 1)
    wire.write(f"\n{PEER_MARK} ready {PROTOCOL} {VERSION}\n".encode())
    try:
        kind, body = wire.receive_any()
        _answer(_PeerCall(users_data(), wire), wire, kind, body, run)
    except CutError:
        return 1
    except Exception as error:
        with suppress(CutError):
            wire.send("refusal", (safe_description(error), isinstance(error, UsageError)))
        return 1
    return 0


def _answer(call: _PeerCall, wire: Wire, kind: str, body: msgspec.Raw, run: _Dispatcher) -> None:
    if kind == "search":
        from ...recall.display import zone_named
        from ...sync.ssh import searching
        from ..search import store_to_search

        question = decoded(body, searching.Question)
        store = store_to_search(call, question.search.method)
        wire.send("found", searching.answer(store, question, zone_named(question.zone, question.utc_offset)))
    elif kind == "read":
        call.caller, arguments = decoded(body, tuple[Caller, list[str]])
        call.caller.home = os.path.expanduser("~")
        if arguments[:1] not in (["show"], ["chat"], ["chats"]):
            raise GarbledError("only show, chat and chats are answered")
        status = run(call, arguments)
        call.flush()
        wire.send("status", status)
    elif kind == "tool":
        from ...serve import elsewhere, tools

        wire.send(
            "text", elsewhere.answer(call.current_store(), tools.TOOLS, *decoded(body, tuple[str, dict]))
        )
    elif kind in ("push", "pull"):
        from ...sync.ssh import exchange

        part = exchange.answer_push if kind == "push" else exchange.answer_pull
        part(call.current_store(), wire, decoded(body, exchange.Opening))
    elif kind == "resume":
        from ...sync.ssh import resuming

        wire.send("command", resuming.grant(call.current_store(), decoded(body, resuming.Wish)))
    else:
        raise GarbledError(f"mw {VERSION} does not know the request {kind!r}")


def _resume(root: str, source: str, name: str) -> None:
    """What a ticket runs."""
    environment = login_environment() | {DATA_DIR_VARIABLE: root}
    launch = "from memorywhale.cli.launch import mw; mw()"
    arguments = [sys.executable, "-P", "-c", launch, "resume", f"--source={source}", "--", name]
    os.execve(sys.executable, arguments, environment)


if __name__ == "__main__":
    _resume(*sys.argv[1:])
