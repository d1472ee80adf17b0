"""Who is at the other end of a connection. Every account on a machine has the same address."""

import errno
import ipaddress
import os
import socket
import struct
import sys
from contextlib import suppress
from typing import NamedTuple

Address = tuple[str, int]
SOME_OTHER_ACCOUNT = -1

# See sock_diag(7).
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, _NLMSG_ERROR, _TCP_LISTEN = 4, 20, 1, 2, 10
_HEADER = struct.Struct("=IHHII")
_STATE_UID_INODE = struct.Struct("=xB62xII")


class Visitor(NamedTuple):
    address: str
    # None if the connection does not start on this machine.
    account: int | None

    @property
    def is_other_account(self) -> bool:
        """Root can read the store anyway, and runs the port forwarders of containers."""
        return self.account not in (None, 0, os.geteuid())


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def visitor_at(client: Address, server: Address) -> Visitor:
    if sys.platform == "linux":
        # Sandboxes and WSL 1 have no sock_diag.
        with suppress(OSError):
            return Visitor(client[0], account_by_kernel(client, server))
    return Visitor(client[0], account_by_processes(client, server))


def account_by_kernel(client: Address, server: Address) -> int | None:
    source, target = (ipaddress.ip_address(host) for host, _ in (client, server))
    family = socket.AF_INET if source.version == 4 else socket.AF_INET6
    question = struct.pack("=BBxxi", family, socket.IPPROTO_TCP, -1)
    question += struct.pack("!HH16s16s4xq", client[1], server[1], source.packed, target.packed, -1)
    header = _HEADER.pack(_HEADER.size + len(question), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.settimeout(1)
        kernel.send(header + question)
        answer = kernel.recv(8192)
    if _HEADER.unpack_from(answer)[1] == _NLMSG_ERROR:
        code = -struct.unpack_from("=i", answer, _HEADER.size)[0]
        # A kernel without TCP's diagnostics says the same, so one of our own addresses is looked into.
        if code == errno.ENOENT and not _is_near(client, server):
            return None
        raise OSError(code, os.strerror(code))
    state, account, inode = _STATE_UID_INODE.unpack_from(answer, _HEADER.size)
    if state == _TCP_LISTEN:
        return None
    # A socket that has been closed is shown as root's.
    return account if inode else SOME_OTHER_ACCOUNT


def account_by_processes(client: Address, server: Address) -> int | None:
    """Only root may look into others' processes, so this can only tell ours from the rest."""
    import psutil

    if not _is_near(client, server):
        return None
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.uids().effective == os.geteuid() and any(
                (each.laddr, each.raddr) == (client, server) for each in process.net_connections("tcp")
            ):
                return os.geteuid()
    return SOME_OTHER_ACCOUNT


def _is_near(client: Address, server: Address) -> bool:
    return is_loopback(client[0]) or client[0] == server[0]
