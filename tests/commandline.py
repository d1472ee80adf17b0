"""The command line, without a process for each call."""

import json
from typing import NamedTuple

from memorywhale.cli.app import _run
from memorywhale.cli.call import Call
from memorywhale.ingest import saving
from memorywhale.ipc import frames
from memorywhale.ipc.messages import Caller
from memorywhale.recorder.writer import JournalWriter
from memorywhale.store.database import Store

VARIABLES = ("CLAUDECODE", "MEMORYWHALE_REVIEW_AGENT_MEMORIES", "MEMORYWHALE_NO_REDACT", "MW_MACHINE")


class Ending(NamedTuple):
    status: int
    output: str
    errors: list[str]


class Mw:
    """The command line, run in this process."""

    def __init__(self, box):
        self.box, self.store = box, Store(box.data)
        self.caller = Caller(cwd=str(box.home), home=str(box.home))

    def call(self, *arguments):
        output, errors = bytearray(), []
        call = Call("mw", self.box.data, self.caller, output.extend)
        call.write_warning, call.store = errors.append, lambda: self.store
        return Ending(_run(call, list(map(str, arguments))), output.decode(), errors)

    def __call__(self, *arguments):
        ending = self.call(*arguments)
        assert ending.status == 0, ending
        return ending.output

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def refusal(self, *arguments, status=1):
        ending = self.call(*arguments)
        assert (ending.status, ending.output, len(ending.errors)) == (status, "", 1), ending
        return ending.errors[0]

    def session(self, *runs, notes=""):
        """Records a session of (command, output, exit code)."""
        writer = JournalWriter(self.box.data, {"notes": notes, "cwd": str(self.box.home)}, 1 << 30)
        for command, output, status in runs:
            writer.event(frames.START, {"command": command, "cwd": str(self.box.home)})
            writer.output(output.replace("\n", "\r\n").encode())
            writer.event(frames.END, {"status": status})
        writer.event(frames.CLOSE, {})
        writer.release()
        saving.catch_up(self.store)

    def grow_old(self, days):
        self.store.execute("UPDATE runs SET started_at = started_at - ?", days * 86_400_000)
        self.store.execute(
            "UPDATE sessions SET started_at = started_at - ?1, ended_at = ended_at - ?1", days * 86_400_000
        )

    def found(self, *query):
        return [hit["ref"] for hit in self.json("search", *query)]

    def count(self, table):
        return self.store.value(f"SELECT count(*) FROM {table}")

    def holds(self, text):
        return bool(self.box.files_holding(text)) or text.encode() in self.box.stored_text()
