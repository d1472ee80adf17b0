"""The daemon's main loop. It only routes: queries go to threads, and receipts to the worker process."""

import os
import queue
import signal
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import zmq

from ..core.errors import safe_description
from ..core.paths import DataDir, private_directory, remove_if_present
from ..core.process import signal_pipe
from ..core.queries import FORWARDED, forwarded_name
from ..core.version import build_order, installed_build
from ..ipc import fields, messages
from ..ipc.address import event_socket, request_socket, socket_directory
from ..ipc.client import ERROR, LOCAL, OK
from ..ipc.messages import Failure, Hook, Ping, Query, Receipt, Stop
from . import lifetime
from .jobs import SwitchedHandle, WebHandle, WorkerHandle
from .log import log, rotate_log
from .watcher import Watcher

# Answers a request, given what keeps captures from being saved, and a way to wait a moment for the
# commands that have just ended to be saved. Returns the frames of the reply.
Dispatcher = Callable[[Query | Failure | Hook, str, Callable[[], None]], list[bytes]]

_TICK = 1.0
_QUERY_THREADS = 3
_MOST_WAITING = 1000
# How long a request waits for captures to be saved before it is answered without them.
_LONGEST_WAIT, _LONGEST_WAIT_FOR_A_HINT = 5.0, 0.015
_LONGEST_FLUSH = 1.0
_LINGER_MS = 100


class _Waiting(NamedTuple):
    tickets: set[int]
    deadline: float
    route: list[bytes]
    request: Query | Receipt | Failure | Hook


class Server:
    def __init__(self, data: DataDir, lock: int, dispatch: Dispatcher, build: str) -> None:
        self._data, self._lock, self._dispatch, self._build = data, lock, dispatch, build
        self._signals = signal_pipe(signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
        self._context = zmq.Context()
        self._context.setsockopt(zmq.LINGER, _LINGER_MS)
        self._context.setsockopt(zmq.MAXMSGSIZE, messages.LARGEST_FRAME)
        self._requests, self._events = self._context.socket(zmq.ROUTER), self._context.socket(zmq.PUB)
        self._bound: dict[str, os.stat_result] = {}
        self._bind()
        self._woken, self._wake = os.pipe()
        self._watcher = Watcher(data, self._wake)
        self._worker = WorkerHandle(data)
        self._indexer = SwitchedHandle(data, "daemon.indexer", data.index_roots)
        self._syncer = SwitchedHandle(data, "daemon.syncer", data.hub)
        self._web = WebHandle(data)
        self._waiting: list[_Waiting] = []
        self._queries: queue.SimpleQueue[_Waiting] = queue.SimpleQueue()
        # Each with the recording that answering it has written, if any.
        self._replies: queue.SimpleQueue[tuple[list[bytes], str]] = queue.SimpleQueue()
        self._first_sweep = frozenset(self._worker.open_tickets)
        self._ended: set[int] = set(self._first_sweep)
        self._running = True
        self.upgraded = False
        for _ in range(_QUERY_THREADS):
            threading.Thread(target=self._answer_queries, daemon=True).start()

    def run(self) -> None:
        next_tick = 0.0
        while self._running:
            reports = self._worker.reports
            sources = [self._requests, self._signals, self._woken, *([] if reports is None else [reports])]
            ready = dict(zmq.zmq_poll([(source, zmq.POLLIN) for source in sources], int(_TICK * 1000)))
            if self._signals in ready:
                self._running = False
            if reports in ready:
                for recording in self._worker.read_reports():
                    self._events.send_multipart([b"saved", fields.pack({"recording": recording})])
            if self._woken in ready:
                self._on_wake()
            if self._requests in ready:
                self._on_message(self._requests.recv_multipart())
            self._release_waiting()
            if time.monotonic() >= next_tick:
                next_tick = time.monotonic() + _TICK
                self._on_tick()
        self._shut_down()

    def _on_message(self, message: list[bytes]) -> None:
        # REQ sockets put an empty frame before the request, and expect it back.
        body = 2 if message[1:2] == [b""] else 1
        route = message[:body]
        try:
            request = messages.decode(message[body:])
        except ValueError as error:
            return self._reply(route, ERROR, str(error).encode())
        match request:
            case Ping():
                saving = len(self._ended & self._worker.open_tickets - self._first_sweep)
                self._reply(
                    route, OK, fields.pack({"pid": os.getpid(), "build": self._build, "saving": saving})
                )
            case Stop():
                self._running = False
                self._reply(route, OK, b"")
            case Receipt():
                self._on_receipt(route, request)
            case Query():
                self._on_query(route, request)
            case Hook() if self._is_other_build(request.build):
                self._reply(route, LOCAL, b"")
            case Failure() | Hook():
                self._wait(route, request, set())
        return None

    def _on_receipt(self, route: list[bytes], receipt: Receipt) -> None:
        ticket = self._worker.submit(receipt.recording, tracked=receipt.closed or receipt.wait)
        if receipt.closed:
            self._ended.add(ticket)
        self._wait(route, receipt, {ticket} if receipt.wait else set())

    def _on_query(self, route: list[bytes], query: Query) -> None:
        caller, command = query.caller, forwarded_name(query.arguments)
        if command is None:
            return self._reply(route, ERROR, f"the daemon answers only {', '.join(FORWARDED)}".encode())
        if self._is_other_build(caller.build):
            return self._reply(route, LOCAL, fields.pack({"leaving": int(not self._running)}))
        # Whoever has seen a command end expects to find it.
        self._ended &= self._worker.open_tickets
        tickets = set(self._ended)
        if FORWARDED[command] and caller.session:
            tickets.add(self._worker.submit(caller.session, tracked=True))
        return self._wait(route, query, tickets)

    def _is_other_build(self, build: str) -> bool:
        """The newer of two installations gets to run the daemon."""
        if build in ("", self._build):
            return False
        self._check_installation()
        if not self.upgraded and build_order(build) > build_order(self._build):
            self._running = False
        return True

    def _wait(self, route: list[bytes], request: Query | Receipt | Failure | Hook, tickets: set[int]) -> None:
        if len(self._waiting) + self._queries.qsize() >= _MOST_WAITING:
            self._reply(route, ERROR, b"too many requests are waiting")
        else:
            self._waiting.append(_Waiting(tickets, time.monotonic() + _LONGEST_WAIT, route, request))

    def _release_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        for each in waiting:
            if each.tickets & self._worker.open_tickets and time.monotonic() < each.deadline:
                self._waiting.append(each)
            elif isinstance(each.request, Receipt):
                self._reply(each.route, OK, fields.pack({"problem": self._worker.take_news()}))
            else:
                self._queries.put(each)

    def _answer_queries(self) -> None:
        while True:
            _, _, route, request = self._queries.get()
            assert not isinstance(request, Receipt)
            try:
                news = self._worker.take_news() if isinstance(request, Query) else ""
                reply = self._dispatch(request, news, self._await_saves)
            except Exception as error:
                log.error("a query failed: %s", safe_description(error))
                reply = [LOCAL, b""]
            self._replies.put((route + reply, request.recording if isinstance(request, Hook) else ""))
            os.write(self._wake, b"\0")

    def _await_saves(self) -> None:
        tickets, deadline = self._ended.copy(), time.monotonic() + _LONGEST_WAIT_FOR_A_HINT
        while tickets & self._worker.open_tickets and time.monotonic() < deadline:
            time.sleep(0.0005)

    def _reply(self, route: list[bytes], *frames: bytes) -> None:
        self._requests.send_multipart([*route, *frames])

    def _on_wake(self) -> None:
        os.read(self._woken, 4096)
        for _ in range(self._replies.qsize()):
            reply, recording = self._replies.get()
            self._requests.send_multipart(reply)
            if recording:
                self._ended.add(self._worker.submit(recording, tracked=True))
        for recording in self._watcher.ended_recordings():
            self._ended.add(self._worker.submit(recording, tracked=True))
        self._bind()

    def _on_tick(self) -> None:
        self._check_installation()
        self._bind()
        self._ended &= self._worker.open_tickets
        if self._running:
            self._worker.keep_running()
            self._indexer.keep_running()
            self._syncer.keep_running()
            self._web.keep_running()
            rotate_log(self._data)

    def _check_installation(self) -> None:
        if installed_build() != self._build and self._running:
            log.info("mw has been upgraded or removed")
            self._running, self.upgraded = False, True

    def _bind(self) -> None:
        """Also after a cleaner has deleted a socket."""
        if not lifetime.holds(self._data, self._lock):
            self._running = False
            return
        for socket, path_of in ((self._requests, request_socket), (self._events, event_socket)):
            path = path_of(self._data)
            if not self._is_bound(path):
                private_directory(socket_directory(self._data))
                socket.bind(f"ipc://{path}")
                self._bound[path] = os.stat(path)

    def _is_bound(self, path: str) -> bool:
        return (
            path in self._bound
            and os.path.exists(path)
            and os.path.samestat(self._bound[path], os.stat(path))
        )

    def _shut_down(self) -> None:
        """Clients still waiting see the connection close, and answer for themselves."""
        for path in filter(self._is_bound, self._bound):
            remove_if_present(path)
        self._context.destroy()
        self._indexer.stop()
        self._syncer.stop()
        self._web.stop()
        self._worker.finish(_LONGEST_FLUSH)
        try:
            # Only the short stand-in for a long path is ever empty.
            os.rmdir(socket_directory(self._data))
        except OSError:
            pass
