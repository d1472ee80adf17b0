"""What users of the tools in docs/compatibility.md will type."""

import json

import pytest
from memorywhale.cli.completions.offers import offers_of
from memorywhale.cli.tree import every_command, path_of

PROFILE = ".claude-memory/GLOBAL_MEMORY.md"


@pytest.fixture
def home(mw, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(mw.box.home))
    for name in ("Dropbox", "OneDrive", "Sync"):
        (mw.box.home / name).mkdir()
    return mw.box.home


def test_every_command_that_prints_data_takes_json():
    without = {
        path_of(each)
        for each in every_command()
        if not hasattr(each.command, "commands") and not any("--json" in p.opts for p in each.command.params)
    }
    assert without == {"mw help", "mw hooks print", "mw tui", "mw turns", "mw-run"}


def test_pausing_answers_in_json(mw):
    assert mw.json("pause") == {"paused": True, "all": True}
    assert mw.json("unpause") == {"paused": False, "all": False}


def test_a_changed_setting_is_read_back(mw):
    assert mw("config", "set", "fixes.hints", "off") == "fixes.hints = false\n"
    assert mw("config", "show", "Fixes").endswith("\nfixes.hints = false\nfixes.snapshots = true\n")
    assert mw.json("config", "show", "fixes") == {"hints": False, "snapshots": True}
    assert mw.json("config", "unset", "fixes.hints") == {"key": "fixes.hints", "value": True}
    assert mw.json("config", "add", "redact.patterns", "-x+")["value"] == ["-x+"]
    assert mw.json("config", "remove", "redact.patterns", "-x+")["value"] == []
    assert mw.json("config", "set", "capture.hosts.db", "off")["value"] == "off"
    assert mw("config", "unset", "capture.hosts.db") == "capture.hosts.db is not set\n"
    assert mw.refusal("config", "set", "keep_days", 60, status=2).endswith("mean 'profile.keep_days'?")


def test_setting_the_folder_takes_the_profile_and_its_agents_along(mw, home):
    mw("profile", "init", "--provider", "dropbox", "--agent", "codex")
    mw("profile", "refresh", "-n", "I like tea")
    for key, value, provider, folder in (
        ("provider", "OneDrive", "onedrive", "OneDrive"),
        ("sync_root", "~/Sync", "custom", "Sync"),
    ):
        mw("config", "set", f"profile.{key}", value)
        assert mw.json("config", "show", "profile.provider") == provider
        for link in (".claude/memorywhale-profile.md", ".codex/AGENTS.md"):
            assert (home / link).resolve() == (home / folder / PROFILE).resolve()
            assert "I like tea" in (home / link).read_text()


def test_a_folder_that_is_not_there_is_refused_and_setting_one_wires_no_agent(mw, home):
    assert "is one of" in mw.refusal("config", "set", "profile.provider", "nonsense", status=2)
    assert "no icloud folder" in mw.refusal("config", "set", "profile.provider", "icloud")
    assert "not a directory" in mw.refusal("config", "set", "profile.sync_root", "~/none")
    mw("config", "set", "profile.sync_root", "~/Sync")
    assert not (home / ".claude").exists()
    assert mw.json("profile", "init")["path"] == str(home / "Sync" / PROFILE)


@pytest.mark.parametrize("answer", ["2", "Dropbox"])
def test_a_folder_is_chosen_by_number_or_name(mw, home, monkeypatch, answer):
    monkeypatch.setattr("memorywhale.cli.profile._ask", lambda *_: answer)
    assert mw.json("profile", "init")["provider"] == "dropbox"


def test_harvest_sees_what_was_said_since_the_last_indexing(mw, home):
    def say(text):
        line = {"type": "user", "sessionId": "s", "cwd": str(home), "timestamp": "2026-03-01T10:00:00Z"}
        line |= {"uuid": text, "message": {"role": "user", "content": text}}
        mw.box.write(".claude/projects/p/s.jsonl", json.dumps(line) + "\n", append=True)

    mw("profile", "init", "--provider", "dropbox")
    say("Hello")
    mw.box.text("mw", "index", env={"MEMORYWHALE_NO_DAEMON": "1"})
    say("I prefer tabs to spaces.")
    assert "I prefer tabs" in mw("profile", "harvest", "--auto")


def test_sessions_by_age_and_machine(mw):
    mw.session(("old", "", 0))
    mw.grow_old(3)
    mw.session(("new", "", 0))
    mw.store.execute("UPDATE sessions SET machine = 'box' WHERE id = 1")
    assert [each["id"] for each in mw.json("list", "--since", "2d")] == [2]
    assert [each["id"] for each in mw.json("list", "--machine", "Box")] == [1]
    assert "not an age" in mw.refusal("list", "--since", "soon", status=2)


def test_a_whyline_command_that_moved_names_its_counterpart(mw):
    assert "`mw why install`" in mw.refusal("why", "install-claude", status=2)


def test_a_hook_left_by_the_rust_tool_denies_no_command(box):
    assert box.text("mw-remember", "--before-hook", "claude", stdin=b'{"tool_name":"Bash"}') == ""


def test_tab_offers_the_demos_own_commands():
    demo = next(each for each in offers_of("mw") if each.path == "mw demo")
    assert {"search", "serve"} < set(demo.arguments.words)
