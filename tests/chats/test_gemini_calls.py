"""Gemini's hook and its transcript have no id in common, except the process of a command that ended."""

import json
from datetime import UTC, datetime

import pytest
from deliveries import deliver
from memorywhale.core.ids import Ref
from memorywhale.recall import removal
from talk import index

OUTPUT = " Below is the output before it was cancelled:\nwaiting"
TIMED_OUT = (
    "Command was automatically cancelled because it exceeded the timeout of 5.0 minutes without output."
)
CANCELLED = "Command was cancelled by user before it could complete."
# What the hook is told, and the status and the answer in the transcript.
ENDINGS = {
    "timeout": (TIMED_OUT + OUTPUT, "success", {"output": TIMED_OUT + OUTPUT}),
    "abort": (
        CANCELLED + OUTPUT,
        "cancelled",
        {"output": CANCELLED + OUTPUT, "error": "[Operation Cancelled]"},
    ),
    "escape": (CANCELLED + OUTPUT, "cancelled", {"error": "[Operation Cancelled] Reason: cancelled by user"}),
}


class Chat:
    def __init__(self, box):
        box.write(".gemini/tmp/shop/.project_root", "/shop")
        self.path, self.count = box.write(".gemini/tmp/shop/chats/s.jsonl", '{"sessionId": "s"}\n'), 0

    def uses(self, tool, given, answer, status="success", shown=None):
        self.count += 1
        call = {"id": f"{tool}_1798909120171_{self.count}", "name": tool, "args": given, "status": status}
        call |= {"result": [{"functionResponse": {"response": answer}}], "resultDisplay": shown}
        line = {"id": str(self.count), "type": "gemini", "timestamp": datetime.now(UTC).isoformat()}
        with self.path.open("a") as file:
            print(json.dumps(line | {"toolCalls": [call]}), file=file)


def hook(store, command, text):
    event = {"session_id": "s", "cwd": "/shop", "timestamp": datetime.now(UTC).isoformat()}
    event |= {"tool_name": "run_shell_command", "tool_input": {"command": command}}
    deliver(store, "gemini", event | {"tool_response": {"llmContent": text}})


@pytest.mark.parametrize("is_hook_first", [True, False])
def test_a_stopped_command_is_one_run_each_time(direct, store, is_hook_first):
    chat = Chat(direct)
    for count, (text, status, answer) in enumerate([ENDINGS["timeout"], *ENDINGS.values()], 1):
        chat.uses("run_shell_command", {"command": "npm init"}, answer, status, "waiting")
        for is_hook in (is_hook_first, not is_hook_first):
            hook(store, "npm init", text) if is_hook else index(direct, store)
        assert store.rows("SELECT id, status FROM runs") == [(n + 1, "interrupted") for n in range(count)]
        assert store.rows("SELECT run_id FROM turns") == store.rows("SELECT id FROM runs ORDER BY id")
    removal.remove(store, [Ref("command", 2)])
    index(direct, store, rebuild=True)
    assert store.rows("SELECT id FROM runs ORDER BY id") == [(1,), (3,), (4,)]


def test_output_from_the_background_follows_its_commands_rules(direct, store):
    chat, log = Chat(direct), "~/.gemini/tmp/background-processes/background-7.log"
    for pid, command, output in ((7, "op read x", "walrus"), (8, "make", "otter")):
        moved = {"output": f"Command moved to background (PID: {pid}). Output hidden."}
        chat.uses("run_shell_command", {"command": command}, moved)
        index(direct, store)
        chat.uses("read_background_output", {"pid": pid}, {"output": output})
    chat.uses("read_file", {"file_path": log}, {"output": "walrus"})
    chat.uses("run_shell_command", {"command": f"cat {log}"}, {"output": "Output: walrus"})
    hook(store, f"tail {log}", "Output: walrus")
    index(direct, store)
    assert b"otter" in direct.stored_text() and b"walrus" not in direct.stored_text()
