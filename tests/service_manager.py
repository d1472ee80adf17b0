"""A stand-in for `systemctl` and `launchctl` that really runs the definition that it is given."""

import json
import os
import plistlib
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path


class StandIn:
    """Puts itself first on a sandbox's PATH, so that no test reaches the machine's own manager."""

    def __init__(self, box, program="systemctl"):
        self.state = box.home.parent / "manager"
        command = shlex.join([sys.executable, "-IS", __file__, str(self.state)])
        box.write(self.state / program, f'#!/bin/sh\nexec {command} "$@"\n').chmod(0o755)
        box.env["PATH"] = f"{self.state}:{box.env['PATH']}"

    def refuse(self, *verbs):
        """With no verbs, it is out of reach."""
        (self.state / "refused").write_text(" ".join(verbs))

    @property
    def job(self):
        return json.loads((self.state / "job").read_text())

    @property
    def pid(self):
        return running(self.state)


def read_definition(path):
    if path.suffix == ".plist":
        agent = plistlib.loads(path.read_bytes())
        return {"argv": agent["ProgramArguments"], "env": agent["EnvironmentVariables"]}
    text = path.read_text().replace("%%", "%")
    variables = (shlex.split(value)[0].split("=", 1) for value in re.findall("(?m)^Environment=(.*)", text))
    return {
        "argv": shlex.split(re.search("(?m)^ExecStart=(.*)", text)[1].replace("$$", "$")),
        "env": dict(variables),
    }


def running(state):
    pid = (state / "pid").read_text() if (state / "pid").exists() else ""
    status = pid and subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True).stdout.strip()
    return int(pid) if status and not status.startswith(b"Z") else 0


def stop(state):
    if pid := running(state):
        os.kill(pid, signal.SIGTERM)
    while running(state):
        time.sleep(0.02)


def start(state):
    if not running(state):
        job, nothing = json.loads((state / "job").read_text()), subprocess.DEVNULL
        environment = {"HOME": os.environ["HOME"], "PATH": "/usr/bin:/bin"} | job["env"]
        process = subprocess.Popen(
            job["argv"],
            env=environment,
            stdin=nothing,
            stdout=nothing,
            stderr=nothing,
            start_new_session=True,
        )
        (state / "pid").write_text(str(process.pid))


def main(state, verb, *arguments):
    refused, job = state / "refused", state / "job"
    if refused.exists() and verb in (refused.read_text() or verb):
        sys.exit("Failed to connect to bus: No medium found")
    subject = arguments[-1] if arguments else ""
    if verb in ("enable", "bootstrap") and os.path.isabs(subject):
        job.write_text(json.dumps(read_definition(Path(subject))))
    if "memorywhale" in subject and not job.exists() and verb != "enable":
        sys.exit(f"{subject} is not loaded")
    if verb in ("restart", "disable", "bootout"):
        stop(state)
    if verb in ("disable", "bootout"):
        job.unlink()
    if verb in ("start", "restart", "bootstrap", "kickstart"):
        start(state)
    if verb in ("show", "print"):
        print(("MainPID={}" if verb == "show" else "\tpid = {}").format(running(state)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *(argument for argument in sys.argv[2:] if argument != "--user"))
