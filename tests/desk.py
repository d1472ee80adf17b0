"""Commands saved through the real journal, for the tests of fixes."""

import subprocess
import time

from memorywhale.ingest import saving
from memorywhale.ipc import frames
from memorywhale.recall.fixes import advice_for_run
from memorywhale.recall.fixes.advice import offered_fix
from memorywhale.recorder.writer import JournalWriter
from memorywhale.store.database import Store

NO_YAML = """Traceback (most recent call last):
  File "app.py", line 1, in <module>
ModuleNotFoundError: No module named 'yaml'
"""
NO_TORCH = NO_YAML.replace("yaml", "torch")


class Desk:
    """One terminal."""

    def __init__(self, box, cwd="/shop", store=None):
        self.box, self.cwd, self.store = box, str(cwd), store or Store(box.data)
        self.writer = JournalWriter(box.data, {}, 1 << 30)

    def another(self, cwd=None):
        return Desk(self.box, cwd or self.cwd, self.store)

    def type(self, command, output="", status=None, *, stages="", cwd=None, during=None, save=True):
        """With output and no status, it fails. Returns the newest run's id."""
        self.writer.event(frames.START, {"command": command, "cwd": cwd or self.cwd})
        self.writer.output(output.replace("\n", "\r\n").encode())
        if during:
            time.sleep(0.012)
            during()
        self.writer.event(
            frames.END, {"status": int(bool(output)) if status is None else status, "stages": stages}
        )
        self.writer.seal()
        time.sleep(0.002)
        if save:
            assert saving.catch_up(self.store) == []
        return self.store.value("SELECT max(id) FROM runs")

    def advice(self, run_id):
        return advice_for_run(self.store, run_id)

    def offered(self, run_id):
        fix = offered_fix(self.advice(run_id))
        return fix and fix.summary


def git(directory, *arguments):
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.org")
    environment = {"HOME": str(directory), "PATH": "/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin"}
    subprocess.run(
        ["git", "-C", directory, *identity, *arguments], check=True, capture_output=True, env=environment
    )


def repository(box, files, name="shop"):
    for path, text in files.items():
        box.write(f"{name}/{path}", text)
    root = box.home / name
    git(root, "init")
    git(root, "add", "-f", ".")
    git(root, "commit", "-m", "first")
    return root
