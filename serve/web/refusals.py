"""Saying no, in the form that each kind of client reads."""

from collections.abc import Mapping

import msgspec
from starlette.responses import PlainTextResponse, Response

API, MCP = "/api/v1", "/mcp"


class Refusal(Exception):
    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        self.status, self.code, self.message, self.headers = status, code, message, headers

    def response(self, path: str) -> Response:
        if is_api(path):
            body = {"api_version": "v1", "error": {"code": self.code, "message": self.message}}
        elif path == MCP:
            body = {"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": self.message}}
        else:
            return PlainTextResponse(f"{self.message}\n", self.status, self.headers)
        return json_response(body, self.status, self.headers)


def is_api(path: str) -> bool:
    return f"{path}/".startswith(f"{API}/")


def json_response(body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(body), status, headers, "application/json")
