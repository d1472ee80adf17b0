"""A transcript's commands are judged as the same commands are when a hook reports them."""

import json

from talk import Talk, index, texts

HOSTS = '[capture.hosts]\n"vault-*" = "off"\nprod = "commands-only"'


def test_a_command_that_goes_into_an_excluded_directory_leaves_nothing(direct, store):
    hidden = direct.write("hidden/.mwignore", 'capture = "off"').parent
    talk = Talk(direct).runs(f"cd {hidden} && make walrus", "built").runs("make")
    index(direct, store)
    assert texts(store, talk.id) == ["$ make"]


def test_rules_for_hosts_apply_to_agents(direct, store):
    direct.configure(HOSTS)
    talk = Talk(direct).runs("ssh vault-1 cat walrus", "walrus").runs("ssh dev id; ssh prod ls", "walrus")
    index(direct, store)
    assert texts(store, talk.id) == ["$ ssh dev id; ssh prod ls"]
    event = {"session_id": "s", "cwd": "/shop", "tool_name": "Bash", "tool_input": {"command": "ssh prod id"}}
    event |= {"tool_use_id": "t", "hook_event_name": "PostToolUseFailure", "error": "Exit code 1\nwalrus"}
    direct.text("mw-remember", "--from-hook", "claude", stdin=json.dumps(event).encode())
    assert store.row("SELECT 1 FROM runs WHERE command = 'ssh prod id'")
    assert b"walrus" not in direct.stored_text()


def test_output_that_is_read_later_from_the_background_follows_its_commands_rules(direct, store):
    talk, events = Talk(direct), [("session.start", {"sessionId": "s", "context": {"cwd": "/shop"}})]
    for command, output in (("op read x", "walrus"), ("make", "otter")):
        talk.calls("Bash", {"command": command})
        result = {"type": "tool_result", "tool_use_id": talk.call_id, "content": "started"}
        talk.append(talk.line("user", [result], toolUseResult={"backgroundTaskId": command[:2]}))
        index(direct, store)
        talk.calls("TaskOutput", {"task_id": command[:2]}).gets(output)
        running = f"<command with shellId: {command[:2]} is still running after 1 seconds>"
        for tool, given, answer in (
            ("bash", {"command": command}, running),
            ("read_bash", {"shellId": command[:2]}, f"{output}\n{running}"),
        ):
            events.append(("tool.execution_start", {"toolCallId": "c", "toolName": tool, "arguments": given}))
            events.append(("tool.execution_complete", {"toolCallId": "c", "result": {"content": answer}}))
    lines = "".join(json.dumps({"type": kind, "data": data}) + "\n" for kind, data in events)
    direct.write(".copilot/session-state/s/events.jsonl", lines)
    index(direct, store)
    for name in (talk.id, "s"):
        said = "".join(texts(store, name))
        assert "otter" in said and "walrus" not in said
