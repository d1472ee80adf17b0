"""Coding agents: each writes a transcript and runs our hook, in either order, as its client does."""

import json
import subprocess
import time
from datetime import UTC, datetime
from uuid import UUID

from .world import ENDINGS


def now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Client:
    """One session. `says`, `calls` and `gets` return a transcript's records, and `payload` a hook's input."""

    def __init__(self, home, new_id):
        self.id, self.new_id, self.cwd = new_id(), new_id, str(home)
        self.path = home / self.place.format(self.id)
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def opens(self):
        return []

    def envelope(self, **fields):
        return {"session_id": self.id, "transcript_path": str(self.path), "cwd": self.cwd} | fields


class Claude(Client):
    name, place = "claude", ".claude/projects/-shop/{}.jsonl"

    def line(self, role, block):
        record = {"type": role, "uuid": self.new_id(), "sessionId": self.id, "cwd": self.cwd}
        return [record | {"timestamp": now(), "message": {"role": role, "content": [block]}}]

    def says(self, role, text):
        return self.line(role, {"type": "text", "text": text})

    def calls(self, call, command):
        return self.line("assistant", {"type": "tool_use", "id": call, "name": "Bash", "input": command})

    def gets(self, call, command, output, code):
        result = {"type": "tool_result", "tool_use_id": call, "is_error": bool(code)}
        return self.line("user", result | {"content": f"Exit code {code}\n{output}" if code else output})

    def payload(self, call, command, output, code):
        event = self.envelope(tool_name="Bash", tool_input=command, tool_use_id=call, duration_ms=16)
        if code:
            return event | {"hook_event_name": "PostToolUseFailure", "error": f"Exit code {code}\n{output}"}
        return event | {"hook_event_name": "PostToolUse", "tool_response": {"stdout": output, "stderr": ""}}


class Codex(Client):
    name, place = "codex", ".codex/sessions/2027/01/02/rollout-2027-01-02T16-58-20-{}.jsonl"

    def line(self, kind, **payload):
        return [{"timestamp": now(), "type": kind, "payload": payload}]

    def completed(self, **item):
        return self.line("event_msg", type="item_completed", thread_id=self.id, item=item)

    def opens(self):
        return self.line("session_meta", id=self.id, timestamp=now(), cwd=self.cwd, source="cli")

    def says(self, role, text):
        kind, part = ("UserMessage", "text") if role == "user" else ("AgentMessage", "Text")
        shown = self.completed(type=kind, id=self.new_id(), content=[{"type": part, "text": text}])
        content = [{"type": "input_text" if role == "user" else "output_text", "text": text}]
        return self.line("response_item", type="message", role=role, content=content) + shown

    def calls(self, call, command):
        arguments = json.dumps({"cmd": command["command"]})
        return self.line(
            "response_item", type="function_call", name="exec_command", arguments=arguments, call_id=call
        )

    def gets(self, call, command, output, code):
        item = {"id": call, "command": ["/bin/bash", "-lc", command["command"]], "cwd": f"file://{self.cwd}"}
        item |= {"status": "failed" if code else "completed", "aggregated_output": output, "exit_code": code}
        told = f"Wall time: 0.0100 seconds\nProcess exited with code {code}\nOutput:\n{output}"
        ended = self.completed(type="CommandExecution", duration={"secs": 0, "nanos": 10**7}, **item)
        return ended + self.line("response_item", type="function_call_output", call_id=call, output=told)

    def payload(self, call, command, output, code):
        event = self.envelope(hook_event_name="PostToolUse", tool_name="Bash", tool_use_id=call)
        return event | {"tool_input": command, "tool_response": output}


class Pi(Client):
    name, place = "pi", ".pi/agent/sessions/--shop--/2027-01-02T16-59-05-191Z_{}.jsonl"

    def line(self, **message):
        return [{"type": "message", "id": self.new_id()[:8], "timestamp": now(), "message": message}]

    def opens(self):
        return [{"type": "session", "version": 3, "id": self.id, "timestamp": now(), "cwd": self.cwd}]

    def says(self, role, text):
        return self.line(role=role, content=[{"type": "text", "text": text}])

    def calls(self, call, command):
        block = {"type": "toolCall", "id": call, "name": "bash", "arguments": command}
        return self.line(role="assistant", content=[block])

    def result(self, call, output, code):
        content = [{"type": "text", "text": output + f"\n\nCommand exited with code {code}" * bool(code)}]
        return {"toolCallId": call, "toolName": "bash", "content": content, "isError": bool(code)}

    def gets(self, call, command, output, code):
        return self.line(role="toolResult", **self.result(call, output, code))

    def payload(self, call, command, output, code):
        event = {"type": "tool_result", "input": command} | self.result(call, output, code)
        return self.envelope(event=event | {"structuredContent": {"output": output, "exit_code": code}})


CLIENTS = [Claude, Codex, Pi, Claude, Codex, Pi, Claude, Claude]


class Agent:
    def __init__(self, world, number, client):
        self._world, self._number, self._chance = world, number, world.chance(f"agent {number}")
        self.client = client
        # By name: each command's lines and exit code. Then the names of what was said.
        self.commands, self.turns = {}, []
        self.hook = None
        self._begin_session()

    def step(self):
        chance = self._chance
        if chance.random() < 0.1:
            self._begin_session()
        self._say("user")
        for _ in range(chance.randrange(1, 8)):
            self._world.pause(chance.expovariate(1 / 3))
            if chance.random() < 0.1:
                missing = f"part{chance.randrange(20)}"
                self._run(error=f"ModuleNotFoundError: No module named '{missing}'\n")
                self._run(f"pip install {missing} && ")
            self._run()
        self._say("assistant")

    def _begin_session(self):
        self._session = self.client(self._world.home, self._new_id)
        # Without a transcript, the hook alone has to get each command stored.
        self._has_transcript = not self.turns or self._chance.random() < 0.7
        self._write(self._session.opens())
        self._say("user")

    def _new_id(self):
        return str(UUID(int=self._chance.getrandbits(128), version=4))

    def _say(self, role):
        if self._has_transcript:
            self.turns.append(name := f"a{self._number}s{len(self.turns)}")
            text = f"Now {name} has to look at {self._chance.choice(ENDINGS)} again."
            self._write(self._session.says(role, text))

    def _run(self, before="", error=""):
        chance, session, name = self._chance, self._session, f"a{self._number}c{len(self.commands)}"
        lines, code = chance.choice([1, 5, 20, 60, 300]), int(bool(error))
        output = "".join(f"{name} {n} open {chance.choice(ENDINGS)} ={n}.\n" for n in range(lines))
        output += error
        call = (f"call_{self._new_id()}", {"command": f"{before}RUN={name} spew"})
        self._write(session.calls(*call))
        steps = [lambda: self._write(session.gets(*call, output, code))]
        steps += [lambda: self._deliver(session.payload(*call, output, code))] * chance.choice([1] * 9 + [2])
        chance.shuffle(steps)
        self._is_acknowledged = False
        for step in steps:
            step()
            time.sleep(chance.choice([0, 0, 0.15, 0.6]))
        is_owed = self._has_transcript or self._is_acknowledged
        is_told = self._has_transcript or self.client is not Codex
        self.commands[name] = (lines, code if is_told else None) if is_owed else None
        self._world.recent.append(name)

    def _deliver(self, payload):
        argv, began = ["mw-remember", "--from-hook", self.client.name], time.monotonic()
        env = self._world.mw.env | {"MEMORYWHALE_HOOK_DIAGNOSTICS": "1"}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.hook = hook = subprocess.Popen(argv, env=env, cwd=self._world.home, **pipes)
        answer, complaint = hook.communicate(json.dumps(payload).encode(), timeout=120)
        self.hook = None
        self._is_acknowledged |= hook.returncode == 0
        self._world.count("agents", "hooks")
        self._world.count("agents", "hints", bool(answer))
        self._world.count("agents", "hooks over 5 s", time.monotonic() - began > 5)
        if complaint or hook.returncode > 0:
            self._world.fault("a hook failed", complaint.decode())

    def _write(self, records):
        """In two pieces, so that the indexer meets unfinished lines."""
        text = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records).encode()
        if text and self._has_transcript:
            with self._session.path.open("ab", buffering=0) as file:
                file.write(text[: (cut := self._chance.randrange(len(text)))])
                time.sleep(self._chance.choice([0, 0, 0, 0.2]))
                file.write(text[cut:])
