"""Gets the rows from the daemon, or from the same command in this process."""

import os

from ...core.errors import MwError, describe
from ...core.paths import DataDir
from ...core.settings import daemon_allowed
from ...ipc import client, fields
from .keys import is_waiting
from .state import State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..call import Call


class Asker:
    def __init__(self, data: DataDir, caller: dict[str, object]) -> None:
        self._data, self._caller, self._session = data, caller, caller["session"]
        self._has_daemon, self._needs_daemon = daemon_allowed(), False
        self._call: Call | None = None
        self._output = bytearray()
        # Until the first full answer, the command that has just ended may be missing.
        self.is_current = False

    def answer(self, state: State, depth: str, keys: int | None) -> None:
        """Gives up, leaving the state as it is, once the descriptor `keys` has input."""
        arguments = ["picker", "list", f"--for-screen={depth}", f"--scope={state.scope}"]
        arguments += [f"--limit={state.limit}", f"--session={self._session or ''}", "--", state.query]
        try:
            reply = self._ask(arguments, depth, keys)
        except InterruptedError:
            return
        except (MwError, OSError) as error:
            reply, state.notice = b"", "".join(filter(str.isprintable, describe(error)))
        self.is_current |= depth == "full"
        is_partial, *rows = reply.split(b"\0\0")
        is_final = depth == "full" or (is_partial == b"0" and self.is_current)
        state.take(list(map(fields.unpack, rows)), "full" if is_final else "quick")

    def close(self) -> None:
        if self._needs_daemon:
            from ...ipc.starter import start_daemon

            start_daemon(self._data)

    def _ask(self, arguments: list[str], depth: str, keys: int | None) -> bytes:
        if self._has_daemon:
            # Naming the session has the daemon save it first.
            caller = self._caller | {
                "session": None if self.is_current or depth == "quick" else self._session
            }
            frames = [each.encode() for each in arguments]
            try:
                reply = client.request(
                    self._data, b"query", caller, *frames, patience=client.LONGEST_WAIT, unless_readable=keys
                )
            except InterruptedError:
                raise
            except OSError:
                self._has_daemon, self._needs_daemon = False, True
            else:
                if reply[0] == client.OK and reply[1] != b"0":
                    raise MwError(reply[3].decode().removeprefix("mw: ").strip())
                if reply[0] == client.OK:
                    return reply[2]
                self._has_daemon = False
        return self._ask_here(arguments, depth, keys)

    def _ask_here(self, arguments: list[str], depth: str, keys: int | None) -> bytes:
        from ...ipc.messages import caller_of
        from ...recall.picking import shelves
        from ..call import Call
        from .commands import list_

        if self._call is None:
            self._call = Call("mw", self._data, caller_of(self._caller), self._output.extend)
            # A warning would land among the rows.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        for _ in shelves.fill(self._call.store()) if depth == "full" else ():
            if keys is not None and is_waiting(keys):
                raise InterruptedError
        self._output.clear()
        with list_.make_context("list", arguments[2:], obj=self._call) as context:
            list_.invoke(context)
        return bytes(self._output)
