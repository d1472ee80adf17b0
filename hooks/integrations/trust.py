"""What keeps a client from running a hook that is wired, as far as its files tell."""

import json
import os
from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from .clients import NAME, Format, Hook, absolute
from .drafts import Draft, Settings
from .operations import Target
from .pieces import HookEntries, settings_in
from .programs import Programs

_REVIEW = "start `codex` and approve the hook under “Hooks need review”, or in /hooks"
_TRUST_FOLDER = "start `gemini` there and trust the folder"
# Told when a hook or server is installed.
STEPS = {
    ("claude", "hook"): "Claude Code runs hooks in a folder once you have accepted its trust dialog there",
    ("codex", "hook"): f"Codex skips a new or changed hook without a word: {_REVIEW}",
    ("gemini", "hook"): f"Gemini CLI runs no hook in an untrusted folder: {_TRUST_FOLDER}",
    ("gemini", "mcp"): f"Gemini CLI starts no MCP server in an untrusted folder: {_TRUST_FOLDER}",
}


class Obstacle(NamedTuple):
    detail: str
    fix: str


def obstacles(target: Target, programs: Programs, cwd: str) -> list[Obstacle]:
    finder = _FINDERS.get((target.client.name, target.part))
    return list(finder(target, programs, cwd)) if finder else []


def _claude(target: Target, _programs: Programs, _cwd: str) -> Iterator[Obstacle]:
    if _read(target.path, "json").get("disableAllHooks") is True:
        yield Obstacle("all hooks are turned off", f"remove disableAllHooks from {target.path}")


def _codex(target: Target, programs: Programs, _cwd: str) -> Iterator[Obstacle]:
    hook, path = target.client.hook, target.client.path("mcp")
    assert isinstance(hook, Hook)
    # A file that was wired under another CODEX_HOME has its approvals beside it.
    if _read(beside := target.path.with_name(path.name), "toml").get("hooks", "state"):
        path = beside
    config, hooks = _read(path, "toml"), _read(target.path, "json")
    if config.get("features", "hooks") is False:
        yield Obstacle("all hooks are turned off", f"remove hooks = false from [features] in {path}")
    for keys in HookEntries("codex", hook, programs).find(hooks, hook.lists[0]):
        # Codex resolves the links in CODEX_HOME.
        files = (target.path, target.path.parent.resolve() / target.path.name)
        names = [f"{file}:post_tool_use:{keys[2]}:{keys[4]}" for file in files]
        wanted = codex_hash(hooks.get(*keys[:3], "matcher"), hooks.get(*keys))
        approved = [config.get("hooks", "state", name, "trusted_hash") for name in names]
        if any(config.get("hooks", "state", name, "enabled") is False for name in names):
            yield Obstacle("it is turned off in Codex", "turn it on in Codex's /hooks")
        elif not any(approved):
            yield Obstacle("Codex skips it until you approve it", _REVIEW)
        # How other keys enter the hash is not known.
        elif wanted not in approved and set(hooks.get(*keys)) == {"type", "command", "timeout"}:
            yield Obstacle("Codex skips it, since it has changed since you approved it", _REVIEW)


def codex_hash(matcher: str, handler: dict[str, object]) -> str:
    identity = {"event_name": "post_tool_use", "matcher": matcher, "hooks": [{"async": False} | handler]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode(errors='replace')).hexdigest()}"


def _gemini(target: Target, _programs: Programs, cwd: str) -> Iterator[Obstacle]:
    settings = _read(target.path, "jsonc")
    if target.part == "hook" and (
        settings.get("hooksConfig", "enabled") is False
        or NAME in settings.expect(("hooksConfig", "disabled"), list)
    ):
        yield Obstacle("it is turned off in Gemini CLI", f"see hooksConfig in {target.path}")
    forced = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")
    if forced == "false":
        yield Obstacle("Gemini CLI is told to trust no folder", "unset GEMINI_CLI_TRUST_WORKSPACE")
    elif forced == "true" or settings.get("security", "folderTrust", "enabled") is False:
        return
    elif not _gemini_trusts(target, cwd):
        yield Obstacle(f"Gemini CLI skips it in {cwd}, which is not a trusted folder", _TRUST_FOLDER)


def _gemini_trusts(target: Target, cwd: str) -> bool:
    """The longest rule that covers the folder decides."""
    file = (
        os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or target.client.directory / "trustedFolders.json"
    )
    rules = _read(absolute(file), "jsonc").data
    for folder in sorted(rules, key=len, reverse=True):
        covered = Path(folder).parent if rules[folder] == "TRUST_PARENT" else Path(folder)
        if Path(cwd).resolve().is_relative_to(covered.resolve()):
            return rules[folder] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


def _read(path: Path, kind: Format) -> Settings:
    return settings_in(Draft(path, None), kind)


_FINDERS: dict[tuple[str, str], Callable[[Target, Programs, str], Iterator[Obstacle]]] = {
    ("claude", "hook"): _claude,
    ("codex", "hook"): _codex,
    ("gemini", "hook"): _gemini,
    ("gemini", "mcp"): _gemini,
}
