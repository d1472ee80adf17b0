"""This machine and others behind one sshd, each with a HOME and a store of its own."""

import json
import os
import shutil
import socket
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from memorywhale.cli import app
from memorywhale.cli.call import Call
from memorywhale.ipc.messages import Caller
from memorywhale.sync.ssh import connection
from recorded import Answer
from sandbox import BIN, Sandbox
from sshd import SSHD, free_port, running_sshd

# As sshd would, with a PATH that has no mw on it.
ENTER = """[ -n "$FAR" ] && cd "$FAR" || exit 0
echo "$SSH_ORIGINAL_COMMAND" >> asked
export HOME="$FAR" SHELL="$(cat shell)" PATH=/usr/bin:/bin MEMORYWHALE_NO_DAEMON=1
exec "$SHELL" -c "$SSH_ORIGINAL_COMMAND"
"""
HOSTS = ("boat", "barn", "shed", "loft")


@pytest.fixture(scope="module")
def gate():
    """The sandbox whose `ssh` reaches HOSTS. `down` refuses connections, and `mute` never speaks."""
    if not SSHD:
        pytest.skip("sshd is not installed")
    root = Path(tempfile.mkdtemp(prefix="mwt")).resolve()
    sandbox = Sandbox(root)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        hosts = [f"Host {name}\nSetEnv FAR={root}/far/{name}/home" for name in HOSTS]
        hosts += [f"Host down\nPort {free_port()}", f"Host mute\nPort {mute.getsockname()[1]}"]
        hosts.append("Host locked\nPubkeyAuthentication no\nBatchMode no")
        with running_sshd(sandbox, sandbox.home, ENTER, "\n".join(hosts)):
            yield sandbox
    shutil.rmtree(root)


class Network:
    def __init__(self, box, gate):
        self.here, self.root = box, gate.home.parent / "far"
        box.configure('machine = "laptop"\nssh.timeout = 60\n')

    def machine(self, name, shell="bash", place=".local/bin"):
        far = Sandbox(self.root / name)
        far.env["MEMORYWHALE_DATA_DIR"] = f"{far.home}/.local/share/MemoryWhale"
        far.configure(f'machine = "{name}-itself"\n')
        far.write("shell", shutil.which(shell))
        if place:
            (far.home / place).mkdir(parents=True, exist_ok=True)
            (far.home / place / "mw").symlink_to(BIN / "mw")
        return far

    def mw(self, *arguments, **caller):
        """In this process, with a real ssh."""
        output, errors = bytearray(), []
        call = Call("mw", self.here.data, Caller(**caller), output.extend)
        call.write_warning = lambda message: errors.append(f"{message}\n")
        with closing(call.store()):
            status = app._run(call, list(map(str, arguments)))
        return Answer(status, output.decode(), "".join(errors))

    def json(self, *arguments):
        answer = self.mw(*arguments, "--json")
        assert (answer.status, answer.errors) == (0, "")
        return json.loads(answer.output)


@pytest.fixture
def net(direct, gate, monkeypatch):
    direct.env["PATH"] = gate.env["PATH"]
    monkeypatch.setenv("PATH", gate.env["PATH"])
    monkeypatch.delenv("MW_MACHINE", raising=False)
    monkeypatch.setattr(connection, "original_environment", lambda: dict(direct.env))
    monkeypatch.setattr(os, "isatty", lambda _: False)
    network = Network(direct, gate)
    yield network
    shutil.rmtree(network.root, ignore_errors=True)
