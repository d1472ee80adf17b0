"""`mw-serve` on a free loopback port, in a thread."""

import socket
import threading

import httpx2
import uvicorn
from memorywhale.serve.web.app import make_app


class Site:
    def __init__(self, data, *, api=True):
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._server = uvicorn.Server(uvicorn.Config(make_app(data, api=api), log_config=None))
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        # Signed in, and says where it comes from as a browser does.
        self.client = httpx2.Client(base_url=self.url, headers={"Origin": self.url}, verify=False, timeout=30)
        self.get, self.post = self.client.get, self.client.post

    def link(self, path="/"):
        """Signs a browser in, once, and takes it to `path`."""
        return self.url + path

    def close(self):
        self.client.close()
        self._server.should_exit = True
        self._thread.join()
