"""The things that we put into a client's files. Each can find itself, install itself and leave."""

import os
from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple

from ...core.errors import MwError
from ...core.paths import DATA_DIR_VARIABLE
from .clients import NAME, Format, Hook, Server
from .drafts import Draft, Settings
from .formats.editor import Editor, Keys, value_at
from .formats.json_text import JsonEditor
from .ledger import digest
from .programs import HOOK_PROGRAM, SERVER_PROGRAM, Programs, is_hook_line, program_in

# "outdated" is ours, but not what we would write now. "broken" starts a program that has gone.
State = Literal["wired", "missing", "outdated", "broken", "disabled", "foreign"]
_AUTHORIZATION = {"Authorization": "MEMORYWHALE_AUTHORIZATION"}


class Endpoint(NamedTuple):
    """An MCP server that is reached over HTTP."""

    url: str
    token: str | None = None
    is_unencrypted_remote: bool = False


class Piece(ABC):
    @abstractmethod
    def state(self, draft: Draft) -> State: ...

    @abstractmethod
    def install(self, draft: Draft) -> None: ...

    @abstractmethod
    def remove(self, draft: Draft) -> None: ...


def settings_in(draft: Draft, kind: Format) -> Settings:
    return Settings(draft, editor_for(kind))


def editor_for(kind: Format) -> Editor:
    if kind == "toml":
        from .formats.toml_text import TomlEditor

        return TomlEditor()
    if kind == "yaml":
        from .formats.yaml_text import YamlEditor

        return YamlEditor()
    return JsonEditor(comments=kind == "jsonc")


def has_gone(program: str | None) -> bool:
    return program is not None and os.path.isabs(program) and not os.access(program, os.X_OK)


class ServerEntry(Piece):
    """Only the keys that start the server are ours. Whatever the user added to the entry stays."""

    def __init__(self, server: Server, programs: Programs, endpoint: Endpoint | None = None) -> None:
        self._server, self._programs, self._endpoint = server, programs, endpoint
        self._keys = (*server.table, NAME)

    def state(self, draft: Draft) -> State:
        servers = settings_in(draft, self._server.format).expect(self._server.table, dict)
        if NAME not in servers:
            return "missing"
        entry = servers[NAME]
        program, url = self._program(entry), value_at(entry, ("url",))
        if not (self._programs.includes(program) if program else digest(str(url)) in draft.record.written):
            return "foreign"
        if has_gone(program):
            return "broken"
        if entry.get("enabled") is False or entry.get("disabled") is True:
            return "disabled"
        if url and not self._endpoint:
            return "wired"
        is_current = all(
            (value_at(entry, keys) or None) == (value or None) for keys, value in self._wanted().items()
        )
        return "wired" if is_current else "outdated"

    def install(self, draft: Draft) -> None:
        settings, wanted = settings_in(draft, self._server.format), self._wanted()
        draft.record.written = [digest(self._endpoint.url)] if self._endpoint else []
        if settings.get(*self._keys) is None:
            entry = dict(self._server.fixed)
            for keys, value in wanted.items():
                if value is not None:
                    entry[str(keys[0])] = value if len(keys) == 1 else {keys[1]: value}
            settings.insert(self._keys, entry)
            return
        for keys, value in wanted.items():
            if value is None:
                settings.remove((*self._keys, *keys))
            else:
                settings.put((*self._keys, *keys), value)
        for key, off in (("enabled", False), ("disabled", True)):
            if settings.get(*self._keys, key) is off:
                settings.put((*self._keys, key), not off)

    def remove(self, draft: Draft) -> None:
        settings = settings_in(draft, self._server.format)
        settings.withdraw(self._keys)
        # OpenCode adds this to any file of its own that it reads.
        if draft.record.created and list(settings.data) == ["$schema"]:
            settings.remove(("$schema",))
        settings.drop_if_blank()

    def _program(self, entry: Any) -> str | None:
        command, arguments = value_at(entry, ("command",)), value_at(entry, ("args",))
        if isinstance(command, str):
            command = [command, *(arguments if isinstance(arguments, list) else [])]
        return program_in(command, SERVER_PROGRAM)

    def _wanted(self) -> dict[Keys, Any]:
        """None is for a key that must not be there."""
        wanted: dict[Keys, Any] = {}
        if endpoint := self._endpoint:
            wanted = {
                ("transport",): "streamable_http",
                ("url",): endpoint.url,
                ("allow_insecure_http",): endpoint.is_unencrypted_remote or None,
                ("headers_from_env",): _AUTHORIZATION if endpoint.token else None,
            }
            wanted.update({(key,): None for key in ("command", "args", "cwd", "env")})
            return wanted
        arguments, environment = self._programs.server()
        if "transport" in self._server.fixed:
            wanted = {("transport",): "stdio"}
            wanted.update({(key,): None for key in ("url", "allow_insecure_http", "headers_from_env")})
        if self._server.command_is_list:
            wanted[("command",)] = arguments
        else:
            wanted[("command",)], wanted[("args",)] = arguments[0], arguments[1:]
        wanted[self._server.environment, DATA_DIR_VARIABLE] = environment.get(DATA_DIR_VARIABLE)
        return wanted


class HookEntries(Piece):
    """They go last, and only their command is ever updated: Codex's trust hangs on place and content."""

    def __init__(self, client: str, hook: Hook, programs: Programs) -> None:
        self._client, self._hook, self._programs = client, hook, programs

    def state(self, draft: Draft) -> State:
        settings = self._settings(draft)
        found = [self.find(settings, keys) for keys in self._hook.lists]
        commands = [settings.get(*keys, self._hook.command) for each in found for keys in each]
        if not commands:
            return "foreign" if self._id_is_taken(settings) else "missing"
        if any(has_gone(program_in(command, HOOK_PROGRAM)) for command in commands):
            return "broken"
        return "wired" if all(found) and all(each == self._command() for each in commands) else "outdated"

    def install(self, draft: Draft) -> None:
        settings, hook = self._settings(draft), self._hook
        if hook.version and settings.get("version") is None:
            settings.insert(("version",), hook.version)
            draft.record.made.append(("version",))
        for keys in hook.lists:
            for handler in (found := self.find(settings, keys)):
                settings.put((*handler, hook.command), self._command())
            if not found:
                entry = hook.handler | {hook.command: self._command()}
                entry = {"matcher": hook.group, "hooks": [entry]} if hook.group else entry
                settings.insert((*keys, len(settings.expect(keys, list))), entry)

    def remove(self, draft: Draft) -> None:
        settings = self._settings(draft)
        for keys in reversed(self._hook.lists):
            for handler in reversed(self.find(settings, keys)):
                is_alone = self._hook.group and len(settings.get(*handler[:-1])) == 1
                settings.withdraw(handler[:-2] if is_alone else handler)
        # Hooks that the user has added since need the version too.
        others = settings.get(self._hook.lists[0][0]) or {}
        if ("version",) in draft.record.made and not (
            any(others.values()) if isinstance(others, dict) else others
        ):
            draft.record.made.remove(("version",))
            settings.withdraw(("version",))
        settings.drop_if_blank()

    def find(self, settings: Settings, keys: Keys) -> list[Keys]:
        """Our handlers in one list."""
        places: list[Keys] = [(*keys, n) for n in range(len(settings.expect(keys, list)))]
        if self._hook.group:
            groups = [(*place, "hooks") for place in places]
            places = [(*group, n) for group in groups for n in range(len(settings.expect(group, list)))]
        return [place for place in places if self._is_ours(settings.get(*place))]

    def _is_ours(self, handler: Any) -> bool:
        command = value_at(handler, (self._hook.command,))
        if not self._hook.command_is_list:
            return is_hook_line(command, self._client)
        is_named = value_at(handler, ("id",)) == self._hook.handler["id"]
        return is_named and self._programs.includes(program_in(command, HOOK_PROGRAM) or "")

    def _id_is_taken(self, settings: Settings) -> bool:
        handlers, name = settings.expect(self._hook.lists[0], list), self._hook.handler.get("id")
        return name is not None and any(value_at(each, ("id",)) == name for each in handlers)

    def _command(self) -> str | list[str]:
        write = self._programs.hook_arguments if self._hook.command_is_list else self._programs.hook_line
        return write(self._client)

    def _settings(self, draft: Draft) -> Settings:
        settings = settings_in(draft, self._hook.format)
        if self._hook.version and settings.get("version") not in (None, self._hook.version):
            raise MwError(f"cannot read {draft.path}: its version is not {self._hook.version}")
        return settings
