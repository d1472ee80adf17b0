"""drive_transfer.py CLIENT: transfer a conversation into a real client, and go on with it there.

It runs inside isolate.sh, and leaves what it saw in /opt/out/seen.json.
"""

import json
import os
import socket
import sys
from pathlib import Path

from clients import CLIENTS, KEY, PROMPT, converse, write
from drive import run
from mock_model import MockModel

SOURCE = "5e551011-0000-4000-8000-000000000001"
# Past the length at which Claude Code shortens its folder's name, with all that a folder's name loses.
PLACE = Path("/home/dev/shop/my_app v1.2 é🐋", "a" * 90, "b" * 90)
SAID = [
    ("user", "Which port does the quokka service use? My token is ghp_" + "a1B2" * 9),
    ("assistant", [{"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": "cat ports"}}]),
    ("user", [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "quokka 48213"}]),
    ("assistant", [{"type": "text", "text": "It listens on 48213.\u2028Voilà 🐋"}]),
    ("user", "And the wombat?"),
    ("assistant", [{"type": "text", "text": "The wombat is retired."}]),
]
# What each shows between its start and the conversation, and the keys for it.
DIALOGS = {
    "claude": [("Trust this folder?", "Down", "Enter")],
    "codex": [("Trust this folder?", "Enter")],
    "copilot": [("Confirm folder trust", "Enter")],
    "opencode": [],
    "pi": [],
}


def write_source():
    lines = []
    for number, (role, content) in enumerate(SAID):
        message = {"role": role, "content": content}
        if role == "assistant":
            message |= {"id": f"msg_{number}", "model": "claude-opus-4-6", "usage": {"input_tokens": 1000}}
        line = {
            "type": role,
            "uuid": f"u{number}",
            "sessionId": SOURCE,
            "cwd": str(PLACE),
            "message": message,
        }
        lines.append(json.dumps(line | {"timestamp": f"2026-03-02T09:00:0{number}Z"}) + "\n")
    write(f".claude/projects/source/{SOURCE}.jsonl", "".join(lines))


def counts():
    run("mw", "index")
    total = json.loads(run("mw", "usage", "--json"))["total"]
    return {"requests": total["requests"], "runs": len(json.loads(run("mw", "history", "--json")))}


def main(name):
    assert [each for _, each in socket.if_nameindex()] == ["lo"] and Path.home() == Path("/home/dev")
    client = CLIENTS[name]()
    model = MockModel([], client.is_turn)
    os.environ["PATH"] += f":{os.path.dirname(client.program)}"
    os.environ["MEMORYWHALE_NO_DAEMON"] = "1"
    client.configure(model.url)
    PLACE.mkdir(parents=True)
    run("git", "init", "-q", "-b", "main", str(PLACE))
    write_source()
    seen = {"version": run(client.program, "--version"), "counts": [counts()]}
    copy = json.loads(run("mw", "transfer", SOURCE, "--to", name, "--mode", "strict", "--json"))
    seen["counts"].append(counts())
    if name == "claude":
        write(
            ".claude.json",
            {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [KEY[-20:]]}},
        )
    steps = [*DIALOGS[name], ("The wombat is retired.", PROMPT, "Enter"), ("Done.",)]
    converse(["mw", "resume", copy["conversation"]], *steps)
    seen["request"] = json.dumps(model.turns[0], ensure_ascii=False)
    seen["counts"].append(counts())
    seen["conversations"] = json.loads(run("mw", "chats", "--json"))
    Path("/opt/out/seen.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    main(*sys.argv[1:])
