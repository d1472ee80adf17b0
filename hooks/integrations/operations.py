"""Wiring a client, looking at how it is wired, and undoing that."""

import ipaddress
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

import msgspec

from ...core.errors import MwError, UsageError, describe
from ...core.paths import DataDir
from .clients import CLIENTS, NAME, Bridge, Client, Hook
from .ledger import Part, Placement, read_ledger
from .own_files import OUR_SKILL, BridgeFile, OwnFile
from .pieces import Endpoint, HookEntries, Piece, ServerEntry, State
from .programs import Programs
from .workspace import Workspace, transact

PART_NAMES: dict[Part, str] = {"mcp": "MCP server", "hook": "hook", "skill": "skill"}


class Target(NamedTuple):
    """One part of one client, in one file."""

    client: Client
    part: Part
    path: Path
    endpoint: Endpoint | None = None
    # The text of a skill that is not ours.
    skill: str | None = None

    @property
    def placement(self) -> Placement:
        return Placement(self.client.name, self.part, str(self.path))


class Outcome(msgspec.Struct):
    client: str
    part: Part
    path: str
    # As it was found.
    state: State | Literal["unreadable"]
    change: Literal["added", "updated", "removed"] | None = None
    problem: str | None = None


class Integrator:
    def __init__(self, data: DataDir, launcher: str) -> None:
        self.data, self.programs = data, Programs.beside(launcher, data)

    def targets(self, client: Client) -> list[Target]:
        """Its usual files, and any others that we have wired for it."""
        placed = [each for each in read_ledger(self.data).placements if each.client == client.name]
        targets = [Target(client, part, client.path(part)) for part in client.parts]
        others = [Target(client, each.part, Path(each.path)) for each in placed]
        return targets + [target for target in others if target not in targets]

    def wired_targets(self) -> list[Target]:
        """All that there is to revert. What belongs to another data directory is not among it."""
        placed = read_ledger(self.data).placements
        targets = [target for client in CLIENTS.values() for target in self.targets(client)]
        return [
            target
            for target, outcome in zip(targets, self.inspect(targets), strict=True)
            if target.placement in placed or outcome.state in ("wired", "broken")
        ]

    def inspect(self, targets: list[Target]) -> list[Outcome]:
        workspace, outcomes = Workspace(self.data), []
        for target in targets:
            try:
                outcomes.append(_outcome(target, self._piece(target).state(workspace.draft(target.path))))
            except (MwError, OSError) as error:
                outcomes.append(_outcome(target, "unreadable"))
                outcomes[-1].problem = describe(error)
        return outcomes

    def change(self, targets: list[Target], *, revert: bool = False, dry_run: bool = False) -> list[Outcome]:
        def plan(workspace: Workspace) -> list[Outcome]:
            if revert:
                return [self._change(workspace, target, revert) for target in reversed(targets)][::-1]
            return [self._change(workspace, target, revert) for target in targets]

        if not dry_run:
            return transact(self.data, [target.path for target in targets], plan)
        outcomes = plan(workspace := Workspace(self.data))
        workspace.changed()
        return outcomes

    def _change(self, workspace: Workspace, target: Target, revert: bool) -> Outcome:
        piece, draft, placed = self._piece(target), workspace.draft(target.path), workspace.ledger.placements
        outcome, before = _outcome(target, piece.state(draft)), draft.text
        had_endpoint = bool(draft.record.written)
        if revert or outcome.state == "foreign":
            # Several clients share one directory of skills.
            placed[:] = [each for each in placed if (each.part, each.path) != (target.part, str(target.path))]
        if outcome.state == "foreign":
            return outcome
        if not revert:
            piece.install(draft)
            placed += [target.placement] * (target.placement not in placed)
        elif outcome.state != "missing":
            piece.remove(draft)
        if draft.text != before:
            outcome.change = "removed" if revert else "added" if outcome.state == "missing" else "updated"
        if (target.client.name, target.part) == ("rho", "mcp"):
            token = target.endpoint and not revert and target.endpoint.token
            # The Rust tool keeps its token in the same file.
            if token or had_endpoint:
                workspace.draft(authorization_path(self.data)).text = f"Bearer {token}" if token else None
        return outcome

    def _piece(self, target: Target) -> Piece:
        client = target.client
        if target.part == "mcp" and client.server:
            return ServerEntry(client.server, self.programs, target.endpoint)
        if target.part == "hook" and isinstance(client.hook, Bridge):
            return BridgeFile(client.name, client.hook, self.programs)
        if target.part == "hook" and isinstance(client.hook, Hook):
            return HookEntries(client.name, client.hook, self.programs)
        if target.skill is None and target.path.parent.name != NAME:
            # The user's own skill, whose source we no longer have.
            return OwnFile(None)
        return OwnFile(target.skill or OUR_SKILL.read_text())


def detected_clients() -> list[Client]:
    return [client for client in CLIENTS.values() if client.server and client.is_detected]


def authorization_path(data: DataDir) -> Path:
    return Path(data.root, "mcp-authorization")


def endpoint_at(url: str, token: str | None) -> Endpoint:
    try:
        address = urlsplit(url := url.strip())
        host, _ = address.hostname, address.port
    except ValueError as error:
        raise UsageError("--http takes a URL such as http://127.0.0.1:7071/mcp") from error
    if address.scheme not in ("http", "https") or not host or not re.fullmatch("[!-~]+", url):
        raise UsageError("--http takes a URL such as http://127.0.0.1:7071/mcp")
    if "@" in address.netloc:
        raise UsageError("the URL must not hold a name or password; --token takes the secret")
    if token is not None and not re.fullmatch("[!-~]+", token := token.strip()):
        raise UsageError("--token takes the token alone: visible ASCII characters, without spaces")
    is_local = host == "localhost"
    with suppress(ValueError):
        is_local = ipaddress.ip_address(host).is_loopback
    if not is_local and not token:
        raise UsageError(f"{host} is not this machine, so it needs --token")
    return Endpoint(url, token, not is_local and address.scheme == "http")


def _outcome(target: Target, state: State | Literal["unreadable"]) -> Outcome:
    return Outcome(target.client.name, target.part, str(target.path), state)
