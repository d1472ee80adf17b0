"""mw why install, and its check."""

import json
import os

import pytest
from desk import git, repository
from memorywhale.hooks.integrations.decisions import TOOL_NAMES
from recorded import mw

THEIRS = {
    ".mcp.json": '{\r\n\t"mcpServers": {"db": {"command": "db"}}\r\n}',
    "CLAUDE.md": "\ufeff# Shop\nNo final line break",
    ".claude/settings.local.json": '{"permissions": {"allow": ["Bash(ls)"]}}\n',
    "githooks/post-commit": "#!/usr/bin/env bash\necho theirs\nexit 0\n",
}


@pytest.fixture(autouse=True)
def own_home(direct, monkeypatch):
    """Git reads the user's config."""
    monkeypatch.setenv("HOME", str(direct.home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


def files(root):
    found = (path for path in root.rglob("*") if ".git" not in path.parts or "hooks" in path.parts)
    return {path: (path.is_file() and path.read_bytes(), path.stat().st_mode) for path in found}


def install(box, root, *options):
    answer = mw(box, "why", "install", "--json", *options, cwd=str(root))
    return answer.errors or [each["change"] for each in json.loads(answer.output)["parts"]]


@pytest.mark.parametrize("existing", [{"a": ""}, THEIRS])
def test_it_repeats_and_reverts_to_the_byte(direct, existing):
    root = repository(direct, existing)
    if existing is THEIRS:
        git(root, "config", "core.hooksPath", "githooks")
        (root / "githooks/post-commit").chmod(0o755)
    before, changes = files(root), ["updated" if existing is THEIRS else "created"] * 4
    assert (install(direct, root, "--hook", "--dry-run"), files(root)) == (changes, before)
    assert install(direct, root, "--hook") == changes
    assert install(direct, root, "--hook") == [None] * 4
    entry = json.loads((root / ".mcp.json").read_text())["mcpServers"]["memorywhale-why"]
    assert direct.text(entry["command"], *entry["args"], "--list-tools").split() == list(TOOL_NAMES)
    commit = ("git", "-c", "user.name=t", "-c", "user.email=t@t", "commit", "--allow-empty", "-qm", "x")
    said = direct.call(*commit, cwd=root).stderr
    assert (b"mw why save" in said, b"theirs" in said) == (True, existing is THEIRS)
    assert install(direct, root, "--revert") == ["removed"] * 4
    assert files(root) == before


def test_what_cannot_be_edited_is_left_alone(direct):
    root = repository(direct, {".claude/settings.local.json": "{oops"})
    before = files(root)
    assert ("cannot read" in install(direct, root), files(root)) == (True, before)
    (root / ".claude/settings.local.json").unlink()
    os.symlink(direct.home / ".bashrc", root / "CLAUDE.md")
    assert "leads out of the repository" in install(direct, root)
    (root / "CLAUDE.md").unlink()
    direct.write(root / ".git/hooks/post-commit", "#!/usr/bin/python3\n").chmod(0o755)
    assert install(direct, root, "--hook") == ["created"] * 3 + [None]


def test_the_doctor_checks_it(direct):
    def findings():
        checks = json.loads(direct.call("mw", "doctor", "--quick", "--json", cwd=root).stdout)["checks"]
        return [(each["status"], each["fix"]) for each in checks if each["check"] == "decisions"]

    install(direct, root := repository(direct, {"a": ""}))
    assert findings() == [("ok", None)]
    (root / "CLAUDE.md").unlink()
    assert findings() == [("warning", "mw why install")]
