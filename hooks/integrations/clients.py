"""The clients, as data: where each keeps its settings, and the shape of its entries."""

import os
import shutil
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .ledger import Part

NAME = "memorywhale"
HOOK_SECONDS = 5
Format = Literal["json", "jsonc", "toml", "yaml"]


class Server(NamedTuple):
    file: str
    format: Format = "json"
    table: tuple[str, ...] = ("mcpServers",)
    fixed: dict[str, Any] = {}  # noqa: RUF012
    environment: str = "env"
    # Otherwise `command` is the program alone, and `args` has the rest.
    command_is_list: bool = False


class Hook(NamedTuple):
    file: str
    format: Format
    # Each is a list of handlers, or of groups of them.
    lists: tuple[tuple[str, ...], ...]
    handler: dict[str, Any]
    # The matcher of a group. Without one, the handlers stand in the list itself.
    group: str | None = None
    command: str = "command"
    command_is_list: bool = False
    version: int | None = None


class Bridge(NamedTuple):
    """A plugin of ours, for a client that has no command hooks."""

    file: str
    source: str


class Client(NamedTuple):
    name: str
    title: str
    home: str
    variable: str = ""
    # What `mw integrate NAME` wires.
    usual: tuple[Part, ...] = ("mcp", "hook")
    server: Server | None = None
    hook: Hook | Bridge | None = None
    skills: str | None = "skills"
    # Left out where unrelated programs have the same name.
    programs: tuple[str, ...] = ()

    @property
    def parts(self) -> tuple[Part, ...]:
        offered: dict[Part, object] = {"mcp": self.server, "hook": self.hook, "skill": self.skills}
        return tuple(part for part in offered if offered[part])

    @property
    def directory(self) -> Path:
        if chosen := os.environ.get(self.variable):
            return absolute(chosen) / (".gemini" if self.name == "gemini" else "")
        base = os.environ.get("XDG_CONFIG_HOME", "")
        return absolute(self.home.replace("~/.config", base) if os.path.isabs(base) else self.home)

    @property
    def is_detected(self) -> bool:
        return self.directory.is_dir() or any(map(shutil.which, self.programs))

    def path(self, part: Part) -> Path:
        if part == "skill":
            return absolute(self.directory / os.path.expanduser(self.skills or "")) / NAME / "SKILL.md"
        described = self.server if part == "mcp" else self.hook
        assert described
        if described.file == ".claude.json" and not os.environ.get(self.variable):
            return Path.home() / described.file
        path = self.directory / described.file
        # OpenCode reads both.
        commented = path.with_suffix(".jsonc")
        is_commented = path.name == "opencode.json" and commented.exists() and not path.exists()
        return commented if is_commented else path


def absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _events(*names: str) -> tuple[tuple[str, ...], ...]:
    return tuple(("hooks", name) for name in names)


_EVERYTHING: tuple[Part, ...] = ("mcp", "hook", "skill")
_SHARED_SKILLS = "~/.agents/skills"
_HANDLER = {"type": "command", "timeout": HOOK_SECONDS}

CLIENTS = {
    client.name: client
    for client in (
        Client(
            "claude",
            "Claude Code",
            "~/.claude",
            "CLAUDE_CONFIG_DIR",
            _EVERYTHING,
            Server(".claude.json", fixed={"type": "stdio"}),
            Hook("settings.json", "json", _events("PostToolUse", "PostToolUseFailure"), _HANDLER, "Bash"),
            programs=("claude",),
        ),
        Client(
            "codex",
            "Codex",
            "~/.codex",
            "CODEX_HOME",
            ("mcp",),
            Server("config.toml", "toml", ("mcp_servers",)),
            Hook("hooks.json", "json", _events("PostToolUse"), _HANDLER, "Bash"),
            _SHARED_SKILLS,
            programs=("codex",),
        ),
        Client(
            "cursor",
            "Cursor",
            "~/.cursor",
            usual=("mcp",),
            server=Server("mcp.json", "jsonc", fixed={"type": "stdio"}),
            hook=Hook(
                "hooks.json",
                "jsonc",
                _events("postToolUse", "postToolUseFailure"),
                _HANDLER | {"matcher": "Shell"},
                version=1,
            ),
            programs=("cursor", "cursor-agent"),
        ),
        Client(
            "gemini",
            "Gemini CLI",
            "~/.gemini",
            "GEMINI_CLI_HOME",
            ("mcp",),
            Server("settings.json", "jsonc"),
            Hook(
                "settings.json",
                "jsonc",
                _events("AfterTool"),
                {"name": NAME, "type": "command", "timeout": HOOK_SECONDS * 1000},
                "^run_shell_command$",
            ),
            programs=("gemini",),
        ),
        Client(
            "copilot",
            "Copilot CLI",
            "~/.copilot",
            "COPILOT_HOME",
            server=Server("mcp-config.json", fixed={"type": "local", "tools": ["*"]}),
            hook=Hook(
                f"hooks/{NAME}.json",
                "json",
                _events("postToolUse"),
                {"type": "command", "matcher": "bash", "timeoutSec": HOOK_SECONDS},
                command="bash",
                version=1,
            ),
        ),
        Client(
            "opencode",
            "OpenCode",
            "~/.config/opencode",
            "OPENCODE_CONFIG_DIR",
            server=Server("opencode.json", "jsonc", ("mcp",), {"type": "local"}, "environment", True),
            hook=Bridge(f"plugins/{NAME}.js", "opencode.js"),
            programs=("opencode",),
            skills=_SHARED_SKILLS,
        ),
        Client(
            "pi",
            "Pi",
            "~/.pi/agent",
            "PI_CODING_AGENT_DIR",
            server=Server("mcp.json", fixed={"exposure": "direct"}),
            hook=Bridge(f"extensions/{NAME}.ts", "pi.js"),
            skills=_SHARED_SKILLS,
        ),
        Client(
            "rho",
            "Rho",
            "~/.rho",
            "RHO_HOME",
            _EVERYTHING,
            Server("config.toml", "toml", ("mcp", "servers"), {"transport": "stdio"}),
            Hook(
                "hooks.toml",
                "toml",
                (("hook",),),
                {
                    "id": f"{NAME}-record",
                    "on": "after_tool_use",
                    "tools": ["bash", "powershell"],
                    "timeout": f"{HOOK_SECONDS}s",
                },
                command_is_list=True,
                version=1,
            ),
            programs=("rho",),
        ),
        Client(
            "hermes",
            "Hermes Agent",
            "~/.hermes",
            "HERMES_HOME",
            ("mcp",),
            Server("config.yaml", "yaml", ("mcp_servers",)),
            skills=None,
        ),
        Client("shared", "Codex, OpenCode and Pi", "~/.agents", usual=("skill",)),
    )
}
