"""MemPalace's MCP server, started as a child at the first call."""

import logging
import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from typing import TYPE_CHECKING, Any

import msgspec

from ...core.config import Config
from ...core.errors import MwError, describe
from .drawers import Drawer

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal
    from mcp import Client

# The first drawer waits for the server to download its embedding model.
_PATIENCE_SECONDS = 300
_PAGE = 100


class RefusedError(MwError):
    """The server answered, and said no."""


class Server(ExitStack):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self._config = config
        self._session: tuple[BlockingPortal, Client] | None = None

    def add(self, wing: str, drawer: Drawer) -> str:
        found = self._call(self._config.mempalace_add_tool, wing=wing, **drawer._asdict()).get("drawer_id")
        if not (found and isinstance(found, str)):
            raise RefusedError("its answer has no drawer_id")
        return found

    def delete(self, drawer_id: str) -> None:
        try:
            self._call(self._config.mempalace_delete_tool, drawer_id=drawer_id)
        except RefusedError as error:
            if not str(error).lower().startswith("drawer not found"):
                raise

    def previews(self, wing: str, room: str) -> Iterator[tuple[str, str]]:
        """Each drawer's id, and the start of its content."""
        for offset in count(0, _PAGE):
            answer = self._call("mempalace_list_drawers", wing=wing, room=room, limit=_PAGE, offset=offset)
            try:
                page = [(each["drawer_id"], each["content_preview"]) for each in answer["drawers"]]
            except (KeyError, TypeError) as error:
                raise RefusedError("its list of drawers has an unknown shape") from error
            yield from page
            if len(page) < _PAGE:
                return

    def _call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        from mcp import MCPError, types

        portal, client = self.start()
        try:
            result = portal.call(client.call_tool, tool, arguments)
        except MCPError as error:
            if error.code in (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT):
                raise self._lost(error) from error
            raise RefusedError(describe(error)) from error
        text = "".join(block.text for block in result.content if isinstance(block, types.TextContent))
        if result.is_error:
            raise RefusedError(text)
        try:
            answer = msgspec.json.decode(text, type=dict[str, Any])
        except msgspec.DecodeError as error:
            raise RefusedError(f"its answer is no JSON object: {text}") from error
        # It reports most failures as ordinary results.
        if answer.get("error") or answer.get("success") is False:
            raise RefusedError(str(answer.get("error") or answer.get("reason")))
        return answer

    def start(self) -> "tuple[BlockingPortal, Client]":
        if self._session:
            return self._session
        from anyio.from_thread import start_blocking_portal
        from mcp import Client, StdioServerParameters, stdio_client

        try:
            program, *arguments = map(os.path.expanduser, shlex.split(self._config.mempalace_command))
        except ValueError as error:
            raise MwError("mempalace_command in config.toml is empty, or has an open quote") from error
        self._log = self.enter_context(tempfile.TemporaryFile("w+", errors="replace"))  # noqa: SIM115
        # The SDK would print a traceback for each stray line on the server's standard output.
        logging.getLogger("mcp").addHandler(logging.NullHandler())
        # Its own variables say which palace and which model.
        child = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
        client = Client(
            stdio_client(child, self._log),
            mode="legacy",
            validate_tool_results=False,
            read_timeout_seconds=_PATIENCE_SECONDS,
        )
        portal, connection = self.enter_context(start_blocking_portal()), ExitStack()
        try:
            connection.enter_context(portal.wrap_async_context_manager(client))
        except OSError as error:
            advice = "install MemPalace, or name its server with `mw config set mempalace_command COMMAND`"
            raise MwError(f"cannot start {describe(error)}; {advice}") from error
        except Exception as error:
            raise self._lost(error) from error
        # Closed as if all were well, or the SDK would wrap our own errors in groups.
        self.callback(connection.close)
        self._session = portal, client
        return self._session

    def _lost(self, error: BaseException) -> MwError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self._log.seek(max(0, os.fstat(self._log.fileno()).st_size - 300))
        said = self._log.read().strip().rpartition("\n")[2]
        cause = describe(error) + (f"; its last words: {said}" if said else "")
        return MwError(f"MemPalace's server stopped answering ({cause}); what was sent so far is kept")
