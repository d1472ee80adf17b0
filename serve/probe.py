"""Whether a program is a working `mw-mcp`. It is asked for its tools, and none is called."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from ..core.errors import describe
from ..core.version import VERSION

EXPECTED_TOOLS = (
    *("recent_errors", "search_memory", "get_context", "remember", "similar_failures", "stats"),
    *("read_output", "list_conversations", "read_conversation"),
)
_MOST_BYTES = 1 << 20
_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "mw-doctor", "version": VERSION},
}


class Handshake(NamedTuple):
    # Empty if all is well. It follows the program's name in a sentence.
    problem: str
    tools: list[str]


class _Message(msgspec.Struct):
    jsonrpc: str
    id: int | str | None = None
    method: str | None = None
    result: Any = None


class _Greeting(msgspec.Struct, rename="camel"):
    protocol_version: str


class _Tool(msgspec.Struct):
    name: str


class _Listing(msgspec.Struct):
    tools: list[_Tool]


def handshake(program: str, *, seconds: float = 10) -> Handshake:
    try:
        server = subprocess.Popen(
            [program],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except FileNotFoundError:
        return Handshake("is missing", [])
    except OSError as error:
        return Handshake(f"cannot be started: {error.strerror or describe(error)}", [])
    with server:
        try:
            tools = _tools_of(server, time.monotonic() + seconds)
        except TimeoutError:
            return Handshake(f"timed out after {seconds:g} s", [])
        except (EOFError, BrokenPipeError):
            return Handshake("ended without an answer", [])
        except ValueError:
            return Handshake("gave an invalid answer", [])
        finally:
            # macOS refuses to signal a group that has only a zombie left.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(server.pid, signal.SIGKILL)
    missing = [name for name in EXPECTED_TOOLS if name not in tools]
    return Handshake(f"lacks the tools {', '.join(missing)}" if missing else "", tools)


def _tools_of(server: "subprocess.Popen[bytes]", deadline: float) -> list[str]:
    assert server.stdin and server.stdout
    incoming, outgoing = _messages(server.stdout.fileno(), deadline), server.stdin

    def send(method: str, **more: object) -> None:
        outgoing.write(msgspec.json.encode({"jsonrpc": "2.0", "method": method, **more}) + b"\n")

    def ask(number: int, method: str, parameters: object) -> Any:
        send(method, id=number, params=parameters)
        answer = next(each for each in incoming if each.method is None)
        return answer.result if answer.id == number else None

    msgspec.convert(ask(1, "initialize", _HELLO), _Greeting)
    send("notifications/initialized")
    return [tool.name for tool in msgspec.convert(ask(2, "tools/list", {}), _Listing).tools]


def _messages(descriptor: int, deadline: float) -> Iterator[_Message]:
    unread, total = b"", 0
    while total < _MOST_BYTES:
        if not select.select([descriptor], [], [], max(0, deadline - time.monotonic()))[0]:
            raise TimeoutError
        if not (data := os.read(descriptor, 1 << 16)):
            raise EOFError
        total += len(data)
        *lines, unread = (unread + data).split(b"\n")
        yield from (msgspec.json.decode(line, type=_Message) for line in lines if line.strip())
    raise ValueError
