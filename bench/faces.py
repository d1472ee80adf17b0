"""Clients that time one call of an MCP tool or an HTTP route."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

import msgspec

from ..core.errors import MwError
from .desk import CaseFailedError, Desk

# From a case's words to milliseconds.
Timer = Callable[[list[str]], float]
_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "mw-bench", "version": "1"},
}


@contextmanager
def command(desk: Desk) -> Iterator[Timer]:
    yield desk.time


@contextmanager
def mcp(desk: Desk) -> Iterator[Timer]:
    with desk.process("mw-mcp", "--tools", "memory", "--tools", "decisions") as server:

        def ask(message: bytes) -> bytes:
            assert server.stdin and server.stdout
            server.stdin.write(message + b"\n")
            server.stdin.flush()
            if not (answer := server.stdout.readline()):
                raise MwError("mw-mcp has ended")
            return answer

        def call(words: list[str]) -> float:
            message, start = _tool_call(*words[1:]), time.perf_counter()
            answer, elapsed = ask(message), _since(start)
            _require_result(answer)
            return elapsed

        ask(_message("initialize", id=0, params=_HELLO))
        ask(_message("notifications/initialized") + b"\n" + _message("tools/list", id=0))
        yield call


@contextmanager
def http(desk: Desk) -> Iterator[Timer]:
    with desk.process("mw-serve", "--api", "--port", "0", "--json") as server:
        if not (server.stdout and (started := server.stdout.readline())):
            raise MwError("mw-serve did not start")
        address = urlsplit(msgspec.json.decode(started)["url"]).netloc
        headers = {
            "Authorization": f"Bearer {desk.token}",
            "Content-Type": "application/json",
            "Accept": "*/*",
        }

        def call(words: list[str]) -> float:
            method, path, *rest = words
            if method == "mw-view":
                return desk.time(words)
            body = _tool_call(*rest) if path == "/mcp" else "&".join(rest).encode()
            with closing(HTTPConnection(address)) as connection:
                start = time.perf_counter()
                connection.request(method, path, body or None, headers)
                text = (answer := connection.getresponse()).read()
                elapsed = _since(start)
            if answer.status >= 400:
                raise CaseFailedError(f"status {answer.status}")
            if path == "/mcp":
                _require_result(text)
            return elapsed

        yield call


FACES = {"command": command, "mcp": mcp, "http": http}


def _since(start: float) -> float:
    return (time.perf_counter() - start) * 1000


def _message(method: str, **more: Any) -> bytes:
    return msgspec.json.encode({"jsonrpc": "2.0", "method": method, **more})


def _tool_call(name: str, *pairs: str) -> bytes:
    arguments = {key: [] if value == "[]" else value for key, value in (pair.split("=", 1) for pair in pairs)}
    return _message("tools/call", id=1, params={"name": name, "arguments": arguments})


def _require_result(answer: bytes) -> None:
    reply = msgspec.json.decode(answer)
    if "error" in reply or reply["result"].get("isError"):
        raise CaseFailedError(str(reply.get("error") or reply["result"]["content"][0]["text"])[:300])
