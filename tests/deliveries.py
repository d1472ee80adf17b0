"""An agent's hook, handled in this process."""

import json

from memorywhale.cli.agent_hook import handle
from memorywhale.core.uids import new_uid
from memorywhale.ingest import saving
from memorywhale.ipc.messages import Hook


def deliver(store, client, event, *, save=True):
    hook = Hook(client=client, delivery=new_uid(), hints=False, payload=json.dumps(event).encode())
    assert handle(store.data, hook, lambda: store, bool)[2] == b""
    if save:
        assert saving.catch_up(store) == []


def claude_event(talk, command, output=""):
    """For the call that `talk` made last."""
    event = {"session_id": talk.id, "transcript_path": str(talk.path), "cwd": talk.cwd, "tool_name": "Bash"}
    event |= {"tool_use_id": talk.call_id, "tool_input": {"command": command}}
    return event | {"tool_response": {"stdout": output}}
