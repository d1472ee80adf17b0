"""mw-mcp as a client sees it, and the probe that `mw doctor` uses."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from desk import NO_YAML, Desk
from memorywhale.core.errors import MwError
from memorywhale.knowledge.remembering import Origin, add_note
from memorywhale.serve.probe import EXPECTED_TOOLS, Handshake, handshake
from memorywhale.serve.tools import TOOLS
from sandbox import BIN, eventually

MODERN = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Client:
    def __init__(self, box, **with_each_request):
        self.extra = with_each_request
        self.process = subprocess.Popen(
            ["mw-mcp"], env=box.env, cwd=box.home, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(timeout=20)
        assert self.process.returncode == 0

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method, **parameters):
        self.send(id=1, method=method, params=parameters | self.extra)
        return json.loads(self.process.stdout.readline())

    def greet(self):
        me = {"name": "some-agent", "version": "1"}
        answer = self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=me)
        self.send(method="notifications/initialized")
        return answer["result"]

    def call(self, tool, *, fails=False, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)["result"]
        assert result["isError"] == fails, result
        return "\n".join(each["text"] for each in result["content"])


def use(store, name, **arguments):
    (tool,) = (each for each in TOOLS if each.name == name)
    return tool.run(store, tool.parse(arguments), Origin(agent="tester"))


def test_a_client_is_told_what_there_is_and_the_store_may_be_replaced_under_it(direct):
    with Client(direct) as client:
        assert "similar_failures" in client.greet()["instructions"]
        tools = client.ask("tools/list")["result"]["tools"]
        assert [each["name"] for each in tools if not each["annotations"]["readOnlyHint"]] == ["remember"]
        assert client.ask("no/such/method")["error"]["code"] == -32601
        assert client.ask("tools/call", name="nothing")["error"]["code"] == -32602
        assert (
            client.call("recent_errors", limit=0, fails=True) == "limit must be a whole number from 1 to 64"
        )
        assert not os.path.exists(direct.data.root)

        assert "n:1, pending" in client.call("remember", text="the staging database needs the tunnel")
        assert direct.sql("SELECT author_name, review FROM notes") == [("some-agent", "pending")]
        assert "Nothing was found" in client.call("search_memory", query="tunnel")
        assert "no note n:1" in client.call("read_output", id="n:1", fails=True)
        # It would be busy if the server had left a transaction open.
        assert direct.sql("PRAGMA wal_checkpoint(TRUNCATE)") == [(0, 0, 0)]

        shutil.rmtree(direct.data.root)
        Desk(direct).type("python app.py", NO_YAML, save=False)
        assert "No module named 'yaml'" in client.call("recent_errors")


def test_with_a_daemon_a_nameless_client_sees_another_terminal_at_once(box):
    box.daemon()
    terminal = box.shell()
    with Client(box, _meta=MODERN) as client:
        assert "2026-07-28" in client.ask("server/discover")["result"]["supportedVersions"]
        terminal.send("echo listening on $((4000+321)); read; echo crashed $((6*7)); false\r")
        terminal.until("4321")
        assert "1 | listening on 4321" in client.call("read_output")
        terminal.run("")
        assert "## c:1, command" in client.call("search_memory", query='"crashed 42"')
        assert "pending" in client.call("remember", text="an agent with no name is still an agent")
        with_daemon = client.call("get_context")
        box.text("mw", "daemon", "stop")
        assert client.call("get_context") == with_daemon
        eventually(lambda: box.json("daemon", "status")["running"])


def test_requests_that_are_piped_in_are_answered(direct):
    opening = {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    messages = [{"id": 1, "method": "initialize", "params": opening}, {"method": "notifications/initialized"}]
    messages += [{"id": n, "method": "tools/call", "params": {"name": "stats"}} for n in (2, 3)]
    given = "".join(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages)
    replies = map(json.loads, direct.text("mw-mcp", stdin=given.encode()).splitlines())
    assert sorted(reply["id"] for reply in replies if "result" in reply) == [1, 2, 3]


def test_the_tools_find_a_failure_with_its_fix_and_lessons(box):
    desk = Desk(box)
    desk.type("python app.py", NO_YAML)
    desk.type("pip install pyyaml")
    desk.type("python app.py")
    add_note(desk.store, "yaml comes from the package pyyaml", Origin())
    for name, arguments in (
        ("recent_errors", {"limit": "1"}),
        ("similar_failures", {"error_text": NO_YAML.replace("\n", "\r\n"), "command": None}),
        ("get_context", {"agent": "Terminal", "project": ""}),
    ):
        assert "| pip install pyyaml" in use(desk.store, name, **arguments)
    assert "No failures" in use(desk.store, "get_context", project="project:other")
    lessons = use(desk.store, "search_memory", query="yaml", mode="Lessons", explain=True)
    assert ("## n:1" in lessons, "## c:1" in lessons, " at weight " in lessons) == (True, False, True)
    assert "Nothing was found" in use(desk.store, "search_memory", query="yaml", agent="codex")
    assert "| yaml comes from" in use(desk.store, "read_output", id="n:1")
    totals = json.loads(use(desk.store, "stats"))
    assert (totals["memories"], totals["errors"], totals["db"]) == (4, 1, box.data.store)
    assert totals["recall"]["hints_shown"] == 0


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("search_memory", {"query": " "}, "search_memory needs query"),
        ("search_memory", {"query": "a", "ranking": "best"}, "ranking must be one of bayesian, default"),
        ("search_memory", {"query": "a", "explain": "maybe"}, "explain must be true or false"),
        ("search_memory", {"query": "a limit:500"}, "at most 20"),
        ("search_memory", {"query": ["a"]}, "query must be of type string"),
        ("stats", {"all": True}, "stats has no argument 'all'; it takes none"),
        ("read_output", {"id": "server"}, "'server' is not an id"),
        ("read_output", {"id": "c:9"}, "there is no command c:9"),
        ("read_output", {"cursor": "12"}, "is not a cursor"),
        ("read_output", {"cursor": "c1.0.0", "id": "c:2"}, "not from c:2"),
        ("read_output", {"from_line": 3}, "needs an id"),
    ],
)
def test_bad_arguments_are_named(box, name, arguments, message):
    with pytest.raises(MwError, match=message):
        use(Desk(box).store, name, **arguments)


def test_the_probe_accepts_the_real_server_and_creates_nothing(box, monkeypatch):
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    assert handshake(str(BIN / "mw-mcp"), seconds=60) == Handshake("", list(EXPECTED_TOOLS))
    assert box.text("mw-mcp", "--list-tools").split() == list(EXPECTED_TOOLS)
    assert not os.path.exists(box.data.root)
    box.text(sys.executable, "-c", "import sys, memorywhale.serve.probe; assert 'mcp' not in sys.modules")


GREETING = """read a; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"x"}}'; read a; read a"""


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (None, "is missing"),
        ("sleep 60", "timed out after 0.3 s"),
        ("exit 1", "ended without an answer"),
        ("read a; echo hello", "gave an invalid answer"),
        ("cat /dev/zero", "gave an invalid answer"),
        ("""read a; echo '{"jsonrpc":"2.0","id":1,"error":{}}'""", "gave an invalid answer"),
        (GREETING + """; echo '{"jsonrpc":"2.0","id":2,"result":{"tools":[]}}'""", "lacks the tools recent_"),
    ],
)
def test_the_probe_tells_faults_apart(box, script, problem):
    if script:
        box.write("server", f"#!/bin/sh\n{script}\n").chmod(0o755)
    seconds = 0.3 if "timed out" in problem else 20
    assert handshake(str(box.home / "server"), seconds=seconds).problem.startswith(problem)
