"""`mw-serve` on a free loopback port, in a thread."""

import asyncio
import threading
import traceback

import httpx2
from memorywhale.serve.web.listening import Listener
from memorywhale.serve.web.server import WebServer
from memorywhale.serve.web.tokens import chosen_token


class QuickServer(WebServer):
    """It stops as soon as it is told, where uvicorn takes a fifth of a second."""

    async def main_loop(self):
        await asyncio.to_thread(self.stopped.wait)

    async def shutdown(self, sockets=None):
        for each in (*self.servers, *(connection.transport for connection in self.server_state.connections)):
            each.close()


class Site:
    def __init__(self, data, *, api=True, host="127.0.0.1"):
        self.data, listener = data, Listener(data, "127.0.0.1", 0)
        # The name that the gate is told of. The socket is on loopback whatever it is.
        listener.host = host
        self.url, self.port, self.token = listener.running.url(), listener.running.port, chosen_token(data)
        # Signs a browser in, once, and takes it to a page: link("/command/1").
        self.link = listener.running.link
        # What the server has reported of its own faults.
        self.faults = []
        self._server = QuickServer(data, listener, self.token, api=api, report=self._report)
        self._server.stopped = threading.Event()
        self._thread = threading.Thread(target=self._server.serve_until_stopped, daemon=True)
        self._thread.start()
        self._clients = []
        # Signed in, and says where it comes from as a browser does.
        self.client = self.visitor(Origin=self.url)
        assert self.client.get(self.link()).status_code == 303
        self.get, self.post = self.client.get, self.client.post

    def visitor(self, **headers):
        """A client that is not signed in."""
        self._clients.append(
            httpx2.Client(base_url=self.url, headers=headers, verify=False, trust_env=False, timeout=30)
        )
        return self._clients[-1]

    def _report(self, fault):
        self.faults.append(fault)
        traceback.print_exc()

    def close(self):
        for client in self._clients:
            client.close()
        self._server.stopped.set()
        self._thread.join()
