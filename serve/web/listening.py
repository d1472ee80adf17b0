"""Taking a port, and the list of servers that run for a data directory. It loads no web library."""

import errno
import fcntl
import os
import secrets
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import msgspec

from ...core.errors import MwError
from ...core.paths import DataDir, open_private, remove_if_present
from .tokens import new_ticket


class Running(msgspec.Struct, frozen=True):
    address: str
    port: int
    pid: int
    by_daemon: bool
    # Signs this server's tickets.
    key: str

    def url(self, address: str = "") -> str:
        address = address or {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.address, self.address)
        return f"http://{f'[{address}]' if ':' in address else address}:{self.port}"

    def link(self, page: str = "/", address: str = "", *, loopback_only: bool = False) -> str:
        """A recording masks the ticket, because of its name."""
        ticket = new_ticket(self.key, loopback_only=loopback_only)
        return f"{self.url(address)}/login?link_token={ticket}" + f"&next={quote(page)}" * (page != "/")


class Listener:
    """A port, and a locked file that tells `mw-view` about it. The lock ends with the process."""

    def __init__(self, data: DataDir, host: str, port: int, *, by_daemon: bool = False) -> None:
        data.create()
        self.host, self.socket = host, _bound(host, port)
        address, port = self.socket.getsockname()[:2]
        self.running = Running(address, port, os.getpid(), by_daemon, secrets.token_hex(32))
        self._path = f"{data.run}/server-{secrets.token_hex(4)}.json"
        self._file = open_private(f"{self._path}.new", os.O_WRONLY)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        os.write(self._file, msgspec.json.encode(self.running))
        os.rename(f"{self._path}.new", self._path)

    def is_listed(self) -> bool:
        """Not after the data directory has been purged."""
        return os.path.exists(self._path)

    def close(self) -> None:
        remove_if_present(self._path)
        os.close(self._file)
        self.socket.close()


def running_servers(data: DataDir) -> list[Running]:
    """The daemon's first. What killed servers left is cleared away."""
    found = []
    for path in sorted(Path(data.run).glob("server-*.json")):
        with suppress(FileNotFoundError, msgspec.DecodeError), path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                path.unlink()
            except BlockingIOError:
                found.append(msgspec.json.decode(file.read(), type=Running))
    return sorted(found, key=lambda server: not server.by_daemon)


def network_addresses(server: Running) -> list[str]:
    """Where other machines may reach a server that listens on every interface."""
    import psutil

    if server.address != "0.0.0.0":
        return []
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    return [
        each.address
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if name in up and each.family == socket.AF_INET and not each.address.startswith("127.")
    ]


def _bound(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise MwError(f"cannot listen on {host[:60]!r}: it is not an address or a known name") from error
    # IPv4 first.
    family, *_, address = min(found, key=lambda each: each[0])
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        causes = {
            errno.EADDRINUSE: "the port is taken",
            errno.EADDRNOTAVAIL: "it is not an address of this machine",
        }
        cause = causes.get(error.errno or 0) or os.strerror(error.errno or 0)
        raise MwError(f"cannot listen on {host} port {port}: {cause}") from error
    # Connections inherit it. Without it, each answer's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
