"""A real sshd on loopback, which every host name leads to."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess

from sandbox import eventually

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def running_sshd(box, home, enter, hosts=""):
    """The account's own shell and HOME are never used: the script `enter` and `home` replace them."""
    keys, port = box.write(".ssh/known_hosts", "").parent, free_port()
    box.text("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", f"{keys}/key")
    server = [f"ListenAddress 127.0.0.1:{port}", f"HostKey {keys}/key", f"AuthorizedKeysFile {keys}/key.pub"]
    server += ["StrictModes no", "PidFile none", "PrintMotd no", "PrintLastLog no", "PermitUserRC no"]
    server += [f"SetEnv HOME={home} LANG=C.UTF-8", f"ForceCommand /bin/sh {box.write('enter', enter)}"]
    server += ["Subsystem sftp /usr/lib/openssh/sftp-server", "AcceptEnv FAR"]
    client = [hosts, "Host *", "HostName 127.0.0.1", f"Port {port}", f"User {getpass.getuser()}"]
    client += [f"IdentityFile {keys}/key", f"UserKnownHostsFile {keys}/known_hosts", "LogLevel error"]
    client += ["StrictHostKeyChecking no", "BatchMode yes", "KexAlgorithms curve25519-sha256"]
    config = box.write(".ssh/config", "\n".join(client))
    # ssh finds its config through the account, not through HOME.
    box.write("bin/ssh", f'#!/bin/sh\nexec {shutil.which("ssh")} -F {config} "$@"').chmod(0o755)
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    with subprocess.Popen([SSHD, "-D", "-f", box.write("sshd_config", "\n".join(server))]) as sshd:
        try:
            eventually(lambda: box.call("ssh", "far", "true").returncode == 0)
            yield
        finally:
            sshd.terminate()
