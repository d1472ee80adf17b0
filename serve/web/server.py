"""uvicorn, with limits on connections."""

import asyncio
import logging
import time
from collections.abc import Callable

import h11
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from ...core.paths import DataDir
from .access import Access
from .app import make_app
from .gate import LARGEST_HEAD
from .listening import Listener

MOST_CONNECTIONS = 64
# For a whole request to arrive.
REQUEST_SECONDS = 10.0


class _Connection(H11Protocol):
    """uvicorn alone would wait for a request for ever, and so let idle connections fill its limit."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        # Each request gets a shallow copy, so they all share the inner one.
        self.app_state = {"connection": {}}
        self._expect_request()
        if len(self.connections) > 2 * MOST_CONNECTIONS:
            transport.abort()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._expect_request()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._timer:
            self._timer.cancel()

    def _expect_request(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(REQUEST_SECONDS, self._give_up)

    def _give_up(self) -> None:
        if self.conn.their_state in (h11.IDLE, h11.SEND_BODY):
            self.transport.close()


class WebServer(uvicorn.Server):
    def __init__(
        self,
        data: DataDir,
        listener: Listener,
        token: str,
        *,
        api: bool,
        report: Callable[[str], object],
        is_wanted: Callable[[float], bool] = lambda _: True,
    ) -> None:
        """`is_wanted` is asked each second, with the seconds since the last request."""
        app = make_app(data, Access(token, listener.running.key), host=listener.host, api=api, report=report)
        for name in ("uvicorn", "mcp"):
            # Their messages may quote a request.
            logging.getLogger(name).handlers = [logging.NullHandler()]
        config = uvicorn.Config(
            app,
            http=_Connection,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            # Or any local account could claim another address.
            proxy_headers=False,
            limit_concurrency=MOST_CONNECTIONS + 1,
            h11_max_incomplete_event_size=2 * LARGEST_HEAD,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)
        self._listener, self._is_wanted = listener, is_wanted
        self._requests, self._last_request = 0, time.monotonic()

    def serve_until_stopped(self) -> None:
        try:
            self.run([self._listener.socket])
        finally:
            self._listener.close()

    async def on_tick(self, counter: int) -> bool:
        if counter % 10 == 0:
            if self._requests != self.server_state.total_requests:
                self._requests, self._last_request = self.server_state.total_requests, time.monotonic()
            if not (self._listener.is_listed() and self._is_wanted(time.monotonic() - self._last_request)):
                return True
        return await super().on_tick(counter)
