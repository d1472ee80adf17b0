"""mw integrate, and the Integrations section of mw doctor. Most calls run in this process."""

import io
import json
import os
import shutil
import sys
import threading
import time
import tomllib
from pathlib import Path

import pytest
from memorywhale.cli.app import _run
from memorywhale.cli.call import Call
from memorywhale.cli.installation import agent_checks
from memorywhale.core.paths import DataDir
from memorywhale.hooks.agents.skips import note_skip
from memorywhale.hooks.integrations import trust, workspace
from memorywhale.hooks.integrations.clients import CLIENTS
from memorywhale.hooks.integrations.own_files import OUR_SKILL, read_skill
from memorywhale.ipc.messages import Caller
from memorywhale.serve.probe import EXPECTED_TOOLS
from sandbox import BIN

THEIR_HOOK = '{"matcher": "Edit", "hooks": [{"type": "command", "command": "fmt"}]}'
SETTINGS = {
    ".claude.json": '{\n  "numStartups": 3,\n  "mcpServers": {}\n}',
    ".claude/settings.json": f'{{"hooks": {{"PostToolUse": [{THEIR_HOOK}]}}}}\n',
    ".codex/config.toml": '# mine\r\n[mcp_servers.a]\r\ncommand = "a"\r\n\r\n# trust\r\n[projects]\r\n',
    ".codex/hooks.json": f'{{"hooks": {{"PostToolUse": [{THEIR_HOOK}]}}}}',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"postToolUse": []}}',
    ".gemini/settings.json": '\ufeff{\n\t// mine\n\t"ui": {"theme": "x"},\n}\n',
    ".config/opencode/opencode.jsonc": '{ /* mine */ "mcp": {} }',
    ".rho/hooks.toml": 'version = 1\n\n[[hook]]\nid = "fmt" # mine\n',
    ".hermes/config.yaml": "# mine\nmodel:   x\n",
}
SKILL = "---\nname: deploy\ndescription: >\n  How we deploy\n---\nSlowly.\n"


class User:
    def __init__(self, box, monkeypatch, capfd):
        self.box, self.home, self.write, self._patch, self._capfd = (
            box,
            box.home,
            box.write,
            monkeypatch,
            capfd,
        )
        for name in list(os.environ):
            monkeypatch.delenv(name)
        self.set(HOME=box.home, PATH=BIN)
        monkeypatch.chdir(box.home)
        self.installed_in(BIN)

    def set(self, **variables):
        for name, value in variables.items():
            self._patch.setenv(name, str(value))

    def installed_in(self, directory, script=None):
        for name in ("mw", "mw-remember", "mw-mcp") if script else ():
            self.write(directory / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
        self._patch.setattr(sys, "argv", [str(directory / "mw")])

    def mw(self, *arguments, status=0):
        shown = io.BytesIO()
        found = _run(Call("mw", DataDir.from_environment(), Caller(), shown.write), list(map(str, arguments)))
        self.errors = self._capfd.readouterr().err
        assert found == status, self.errors
        return shown.getvalue().decode()

    def integrate(self, *arguments, status=0):
        return self.mw("integrate", *arguments, status=status)

    def refusal(self, *arguments, status=1):
        before = self.files()
        assert self.integrate(*arguments, status=status) == ""
        assert self.files() == before and self.errors.count("\n") == 1
        return self.errors

    def findings(self):
        call = Call("mw", DataDir.from_environment(), Caller(), len)
        return {each.check: each for each in agent_checks.checks(quick=True)["agents"](call)}

    def files(self):
        return {
            path: (path.lstat().st_mode, path.is_file() and path.read_bytes())
            for path in self.home.parent.rglob("*")
        }

    def read(self, name):
        text = (self.home / name).read_text()
        return tomllib.loads(text) if name.endswith(".toml") else json.loads(text)


@pytest.fixture
def user(direct, monkeypatch, capfd):
    return User(direct, monkeypatch, capfd)


@pytest.mark.parametrize("settings", [{}, SETTINGS], ids=["fresh", "in use"])
def test_every_client_is_wired_once_and_reverted_to_the_byte(user, settings):
    for name, text in settings.items():
        user.write(name, text).chmod(0o640)
    before = user.files()
    for name in CLIENTS:
        user.integrate(name, "--all", "--check", status=1)
        assert "would add" in user.integrate(name, "--all", "--dry-run")
    assert user.files() == before
    for name in CLIENTS:
        user.integrate(name, "--all")
    wired = user.files()
    assert all(wired[path][0] == before[path][0] for path in before)
    for name in CLIENTS:
        assert not any(
            part["change"] for part in json.loads(user.integrate(name, "--all", "--json"))["parts"]
        )
        user.integrate(name, "--all", "--check")
    assert user.files() == wired
    assert {part["state"] for each in json.loads(user.integrate("--json")) for part in each["parts"]} == {
        "wired"
    }
    user.integrate("gemini", "--revert")
    for name in CLIENTS:
        user.integrate(name, "--all", "--revert")
    assert user.files() == before


def test_what_a_bare_command_wires(user):
    for name in CLIENTS:
        shown = user.integrate(name)
        assert ("--capture` adds the hook" in shown) == (name in ("codex", "cursor", "gemini"))
    rows = {line.split()[0]: line.split()[2:4] for line in user.integrate().splitlines() if line}
    assert [name for name in CLIENTS if rows[name] == ["wired", "wired"]] == [
        *("claude", "copilot", "opencode", "pi", "rho")
    ]
    assert (user.home / ".agents/skills/memorywhale/SKILL.md").read_text() == OUR_SKILL.read_text()
    assert user.read(".claude.json")["mcpServers"] == {
        "memorywhale": {"type": "stdio", "command": f"{BIN}/mw-mcp", "args": []}
    }
    command = f"{BIN}/mw-remember --from-hook claude 2>/dev/null || true"
    group = {"matcher": "Bash", "hooks": [{"type": "command", "command": command, "timeout": 5}]}
    assert user.read(".claude/settings.json") == {
        "hooks": {"PostToolUse": [group], "PostToolUseFailure": [group]}
    }
    user.integrate("codex", "--capture")
    assert "the hook stays" in user.integrate("codex", "--revert")


def test_each_clients_home_variable(user):
    for client in (client for client in CLIENTS.values() if client.variable):
        user.set(**{client.variable: user.home / "moved" / client.name})
        paths = [part["path"] for part in json.loads(user.integrate(client.name, "--json"))["parts"]]
        assert all(path.startswith(f"{user.home}/moved/{client.name}/") for path in paths)
    assert (user.home / "moved/gemini/.gemini/settings.json").exists()
    user.set(OPENCODE_CONFIG_DIR="", XDG_CONFIG_HOME=user.home / "xdg")
    assert f"{user.home}/xdg/opencode/plugins/" in user.integrate("opencode")


@pytest.mark.parametrize("odd", ["a b'c\"d`id`\\é;", "$HOME ${HOME} {env:HOME} $(id)"])
def test_odd_paths_stay_data_and_the_data_directory_travels(user, odd):
    user.installed_in(user.home / odd, 'printf "%s|" "$MEMORYWHALE_DATA_DIR" "$@"')
    user.set(XDG_DATA_HOME=user.home / odd)
    for name in ("codex", "rho"):
        user.integrate(name, "--all")
    root = f"{user.home / odd}/MemoryWhale"
    line = user.read(".codex/hooks.json")["hooks"]["PostToolUse"][0]["hooks"][0]["command"]
    assert user.box.text("sh", "-c", line) == f"{root}|--from-hook|codex|"
    assert user.box.text(*user.read(".rho/hooks.toml")["hook"][0]["command"]) == f"{root}|--from-hook|rho|"
    server = user.read(".codex/config.toml")["mcp_servers"]["memorywhale"]
    assert user.box.text(server["command"], *server["args"], env=server.get("env")) == f"{root}|"
    assert not any(name in f"{line} {server}" for name in ("$HOME", "${HOME}", "{env:"))
    user.integrate("codex", "--all", "--check")
    (user.home / odd / "mw-remember").unlink()
    assert user.box.text("sh", "-c", line) == ""


def test_a_moved_installation_is_found_and_updated_in_place(user):
    user.installed_in(user.home / "old", "true")
    for name in CLIENTS:
        user.integrate(name, "--all")
    user.write(".codex/config.toml", "startup_timeout_sec = 30 # mine\n", append=True)
    shutil.rmtree(user.home / "old")
    user.installed_in(BIN)
    user.set(MEMORYWHALE_DATA_DIR=DataDir.from_environment().root)
    faults = [each for each in user.findings().values() if each.status != "ok"]
    assert len(faults) == 17 and {each.status for each in faults} == {"failed"}
    for finding in faults:
        assert "updated" in user.mw(*finding.fix.split()[1:])
    assert not any(content and b"/old/" in content for _, content in user.files().values())
    assert "= 30 # mine" in (user.home / ".codex/config.toml").read_text()
    assert len(user.read(".codex/hooks.json")["hooks"]["PostToolUse"]) == 1
    user.set(MEMORYWHALE_DATA_DIR="")
    for name in CLIENTS:
        user.integrate(name, "--all")
        user.integrate(name, "--all", "--check")
        user.integrate(name, "--all", "--revert")


def test_a_revert_keeps_later_edits_and_needs_no_ledger(user):
    user.integrate("cursor", "--capture")
    hooks = user.read(".cursor/hooks.json")
    hooks["hooks"]["postToolUse"].append({"command": "mine"})
    user.write(".cursor/hooks.json", json.dumps(hooks))
    user.integrate("cursor", "--capture", "--revert")
    assert user.read(".cursor/hooks.json") == {"version": 1, "hooks": {"postToolUse": [{"command": "mine"}]}}
    user.integrate("claude")
    shutil.rmtree(DataDir.from_environment().root)
    user.integrate("claude", "--revert")
    assert user.read(".claude.json") == user.read(".claude/settings.json") == {}
    assert not (user.home / ".claude/skills/memorywhale/SKILL.md").exists()


def test_what_is_not_ours_is_left_alone(user):
    rust = user.write("cargo/mw-mcp", b"\x7fELF")
    theirs = {
        ".claude.json": json.dumps({"mcpServers": {"memorywhale": {"command": str(rust)}}}),
        ".claude/skills/memorywhale/SKILL.md": "mine",
        ".rho/hooks.toml": 'version = 1\n[[hook]]\nid = "memorywhale-record"\ncommand = ["mine"]\n',
        ".hermes/config.yaml": "mcp_servers:\n  memorywhale:\n    command: mw-mcp\n",
        ".pi/agent/extensions/memorywhale.ts": "// mine",
    }
    paths = [user.write(name, text) for name, text in theirs.items()]
    for name in ("claude", "rho", "hermes", "pi"):
        user.integrate(name, status=1)
        assert "left alone" in user.errors
        user.integrate(name, "--revert")
    assert [path.read_text() for path in paths] == list(theirs.values())


def test_one_bad_file_keeps_all_from_changing(user):
    for text, cause in (
        ('{"a": 1,\n "b"}', "line 2"),
        ('{"a": 1, "a": 2}', "twice"),
        (b"\xff\xfe{", "UTF-8"),
    ):
        user.write(".claude/settings.json", text)
        assert cause in user.refusal("claude")
    user.write(".claude/settings.json", "{}").chmod(0o444)
    assert "cannot write" in user.refusal("claude")
    user.write(".rho/hooks.toml", "version = 2\n")
    assert "version is not 1" in user.refusal("rho")
    os.mkfifo(user.home / "pipe")
    assert "not a file" in user.refusal("codex", "--config", "pipe")


def test_a_failed_write_undoes_the_others(user, monkeypatch):
    user.write(".claude.json", "{}")
    real = os.replace

    def replace(source, target):
        if target.endswith("SKILL.md"):
            raise OSError(28, "No space left on device")
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    before = user.files()
    with pytest.raises(OSError, match="No space"):
        user.integrate("claude")
    assert user.files() == before


def test_a_linked_dotfile_stays_a_link(user):
    real, link = user.write("dotfiles/gemini.json", "{}\n"), user.home / ".gemini/settings.json"
    link.parent.mkdir()
    link.symlink_to(real)
    before = user.files()
    user.integrate("gemini", "--all")
    assert link.is_symlink() and "mw-remember" in real.read_text()
    user.integrate("gemini", "--all", "--revert")
    assert user.files() == before


def test_claudes_own_writes_are_not_lost(user, monkeypatch):
    state, lock = user.write(".claude.json", "{}"), user.home / ".claude.json.lock"
    lock.mkdir()

    def save_under_its_lock():
        time.sleep(0.2)
        state.write_text('{"locked": 1}')
        lock.rmdir()

    def save_without_it(path, *arguments, **options):
        if path == str(state) and "hasty" not in state.read_text():
            assert lock.exists()
            state.write_text(json.dumps(user.read(".claude.json") | {"hasty": 1}))
        real(path, *arguments, **options)

    real = workspace.replace_file
    monkeypatch.setattr(workspace, "replace_file", save_without_it)
    threading.Thread(target=save_under_its_lock).start()
    user.integrate("claude")
    assert list(user.read(".claude.json")) == ["locked", "hasty", "mcpServers"] and not lock.exists()


def test_rho_over_http(user):
    def entry():
        return user.read(".rho/config.toml")["mcp"]["servers"]["memorywhale"]

    DataDir.from_environment().create()
    before, token = user.files(), Path(DataDir.from_environment().root, "mcp-authorization")
    assert "needs --token" in user.refusal("rho", "--http", "http://box.invalid/mcp", status=2)
    user.integrate("rho", "--http")
    assert (entry()["transport"], entry()["url"]) == ("streamable_http", "http://127.0.0.1:7071/mcp")
    own = token.with_name("serve.token")
    assert token.read_text() == f"Bearer {own.read_text().strip()}" and "allow_insecure_http" not in entry()
    config = own.with_name("config.toml")
    config.write_text("serve.port = 7099")
    user.integrate("rho", "--http")
    assert entry()["url"] == "http://127.0.0.1:7099/mcp"
    config.unlink()
    own.unlink()
    shown = user.integrate("rho", "--http", "http://box.invalid/mcp", "--token", "hunter2")
    assert entry()["allow_insecure_http"] and "Authorization" in entry()["headers_from_env"]
    assert token.read_text() == "Bearer hunter2" and token.stat().st_mode & 0o777 == 0o600
    assert "hunter2" not in f"{shown} {entry()} {user.findings()}"
    user.integrate("rho")
    assert entry() == {"transport": "stdio", "command": f"{BIN}/mw-mcp", "args": []} and not token.exists()
    user.integrate("rho", "--http", "--token", "hunter2")
    user.integrate("rho", "--revert")
    assert user.files() == before


def test_a_skill_of_the_users(user):
    source, own = (
        user.write("SKILL.md", "\ufeff" + SKILL.replace("\n", "\r\n")),
        user.write("s/deploy/SKILL.md", SKILL),
    )
    before = user.files()
    user.integrate("cursor", "--skill", source)
    assert (user.home / ".cursor/skills/deploy/SKILL.md").read_text() == SKILL
    assert not (user.home / ".cursor/mcp.json").exists()
    user.integrate("cursor", "--all", "--revert")
    for undo in ((), ("--revert",)):
        user.integrate("codex", "--skill", own, "--skills-dir", "s", *undo)
    assert user.files() == before
    for text, cause in (
        ("plain", "must open"),
        (SKILL.replace("deploy", "../x"), "name"),
        ("x" * 70_000, "64 KiB"),
    ):
        assert cause in user.refusal("codex", "--skill", user.write("SKILL.md", text))


@pytest.mark.parametrize(
    "line",
    [
        "emacs",
        "--revert",
        "hermes --capture",
        "codex --hooks-file x",
        "codex --http",
        "rho --token x",
        "rho --http ftp://localhost",
        "codex --check --revert",
        "codewhale --capture",
    ],
)
def test_options_that_make_no_sense(user, line):
    assert user.refusal(*line.split(), status=2)


def test_delphin_and_codewhale(user):
    assert "not on PATH" in user.refusal("delphin")
    user.set(PATH=user.home)
    user.write("delphin", "#!/bin/sh\necho delphin 0.3.9").chmod(0o755)
    assert "too old" in user.refusal("delphin")
    user.write("delphin", "#!/bin/sh\necho delphin 0.10.0")
    assert "delphin --memorywhale -- claude" in user.integrate("delphin")
    search, capture = map(Path, json.loads(user.integrate("codewhale", "--json"))["plugins"])
    assert str(capture) in user.integrate("codewhale")
    assert all(
        json.loads((each / "plugin.json").read_text())["name"] == each.name for each in (search, capture)
    )
    assert (
        "--from-hook codewhale" in tomllib.loads((capture / "hooks.toml").read_text())["hooks"][0]["command"]
    )
    for skill in (OUR_SKILL, *search.glob("skills/*/SKILL.md")):
        name, text = read_skill(skill)
        assert name == skill.parent.name and all(f"`{tool}`" in text for tool in EXPECTED_TOOLS)


def test_codexs_approval_is_followed(user):
    # As Codex 0.177.4 stored it.
    handler = {"type": "command", "command": "/opt/driver/record_hook.py codex PostToolUse", "timeout": 5}
    assert trust.codex_hash("Bash", handler).startswith("sha256:5e53540c9246867fe62d83b2b528420712bb02c0")
    hooks = user.write(".codex/hooks.json", SETTINGS[".codex/hooks.json"])
    assert "approve the hook" in user.integrate("codex", "--capture")
    assert "until you approve" in user.findings()["codex hook"].detail
    approved = trust.codex_hash("Bash", user.read(".codex/hooks.json")["hooks"]["PostToolUse"][1]["hooks"][0])
    user.write(
        ".codex/config.toml", f'[hooks.state."{hooks}:post_tool_use:1:0"]\ntrusted_hash = "{approved}"\n'
    )
    assert user.findings()["codex hook"].status == "ok"
    hooks.write_text(hooks.read_text().replace('"timeout": 5', '"timeout": 9'))
    assert "changed since" in user.findings()["codex hook"].detail


def test_geminis_folder_trust_is_followed(user):
    assert "untrusted folder" in user.integrate("gemini", "--all")
    for rules, status in (
        ({}, "warning"),
        ({str(user.home / "other"): "TRUST_PARENT"}, "ok"),
        ({"/": "TRUST_FOLDER", str(user.home): "DO_NOT_TRUST"}, "warning"),
    ):
        user.write(".gemini/trustedFolders.json", json.dumps(rules))
        assert [user.findings()[f"gemini {part}"].status for part in ("MCP", "hook")] == [status] * 2


def test_doctor_tells_of_absent_clients_skipped_calls_and_a_broken_server(user):
    assert "not detected: claude, codex" in user.findings()[""].detail
    (data := DataDir.from_environment()).create()
    note_skip(data, "codex", "the input is empty")
    assert "codex      the input is empty" in user.mw("doctor", "--skipped")
    assert json.loads(user.mw("doctor", "--skipped", "--json"))[0]["client"] == "codex"
    user.installed_in(user.home / "broken", "exit 1")
    found = {each["check"]: each for each in json.loads(user.mw("doctor", "--json", status=1))["checks"]}
    assert "without an answer" in found["mw-mcp"]["detail"] and found["mw-mcp"]["section"] == "Integrations"
    assert "1 from codex because the input is empty" in found["skipped calls"]["detail"]


BRIDGE_DRIVER = """
const bridge = await import(process.argv[2]), results = [];
for (const tool of ["bash", "read"]) {
  const output = { output: "failed", metadata: { output: "x".repeat(1e6), exit: 2 } };
  if (bridge.MemoryWhale) {
    await (await bridge.MemoryWhale({ directory: "/" }))["tool.execute.after"]({ tool }, output);
    results.push(output.output);
  } else {
    let handle;
    bridge.default({ on: (_, handler) => (handle = handler) });
    const event = { toolName: tool, content: [{ text: "failed" }], structuredContent: output.metadata };
    const sessionManager = { getSessionId: () => "s", getSessionFile: () => "/f" };
    const answer = (await handle(event, { cwd: "/", sessionManager })) ?? event;
    results.push(answer.structuredContent && answer.content.map((each) => each.text).join("\\n\\n"));
  }
}
console.log(JSON.stringify(results));
"""


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("opencode", {"directory", "input", "output"}),
        ("pi", {"event", "cwd", "session_id", "transcript_path"}),
    ],
)
def test_a_bridge_passes_on_the_hint_and_survives_its_hook(user, need, name, keys):
    need("node")
    user.installed_in(user.home / "it's here", 'cat > sent; echo "$2 $MEMORYWHALE_DATA_DIR"')
    user.set(MEMORYWHALE_DATA_DIR=user.home / "data")
    user.integrate(name, "--capture")
    source = CLIENTS[name].path("hook").read_text()
    bridge, hook = user.write("bridge.mjs", source), user.home / "it's here/mw-remember"

    def results():
        return json.loads(user.box.text("node", user.write("drive.mjs", BRIDGE_DRIVER), bridge))

    assert results() == [f"failed\n\n{name} {user.home}/data", "failed"]
    assert set(user.read("sent")) == keys
    bridge.write_text(source.replace('"timeout": 5000', '"timeout": 100'))
    for script in ("echo half; exit 1", "exec sleep 600", None):
        hook.write_text(f"#!/bin/sh\n{script}") if script else hook.unlink()
        assert results() == ["failed", "failed"]


def test_the_installed_hook_stores_a_command(direct):
    direct.text("mw", "integrate", "claude")
    hooks = json.loads((direct.home / ".claude/settings.json").read_text())["hooks"]
    event = {"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "cwd": str(direct.home)}
    event |= {"tool_input": {"command": "make"}, "error": "Exit code 2\nno rule"}
    line = hooks["PostToolUseFailure"][0]["hooks"][0]["command"]
    direct.text("sh", "-c", line, stdin=json.dumps(event).encode(), env={"MEMORYWHALE_DATA_DIR": ""})
    assert [(run["command"], run["exit_code"]) for run in direct.runs(1)] == [("make", 2)]
