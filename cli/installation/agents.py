"""From the options of `mw integrate` to files, and from what happened to sentences."""

import os
import shlex
from typing import NamedTuple

import msgspec

from ...core.errors import UsageError, did_you_mean
from ...core.process import current_directory
from ...core.wording import harmless
from ...daemon.managed import own_launcher
from ...hooks.integrations import trust
from ...hooks.integrations.clients import CLIENTS, NAME, Client, absolute
from ...hooks.integrations.ledger import Part
from ...hooks.integrations.operations import (
    PART_NAMES,
    Integrator,
    Outcome,
    Target,
    authorization_path,
    endpoint_at,
)
from ...hooks.integrations.own_files import read_skill
from ...serve.web.tokens import chosen_token
from ..call import Call
from .guides import GUIDES

_FLAGS: dict[Part, str] = {"mcp": "--mcp", "hook": "--capture", "skill": "--skill"}
_PLACE_FLAGS: dict[Part, str] = {"mcp": "--config", "hook": "--hooks-file", "skill": "--skills-dir"}
_STATES = {
    "wired": "is wired in {}",
    "missing": "is not in {}",
    "outdated": "in {} belongs to another version, installation or data directory of mw",
    "broken": "in {} starts a program that has gone",
    "disabled": "is turned off in {}",
    "foreign": "in {} is not ours, or has been edited",
}
_CHANGES = {
    "added": ("add", "to"),
    "updated": ("update", "in"),
    "removed": ("remove", "from"),
}


class Wanted(NamedTuple):
    mcp: bool = False
    capture: bool = False
    # Empty for our own.
    skill: str | None = None
    everything: bool = False
    config: str | None = None
    hooks_file: str | None = None
    skills_dir: str | None = None
    http: str | None = None
    token: str | None = None


class Report(msgspec.Struct):
    ok: bool
    parts: list[Outcome]
    notes: list[str]
    dry_run: bool = False


def integrator(call: Call) -> Integrator:
    return Integrator(call.data, own_launcher())


def chosen_targets(call: Call, name: str, wanted: Wanted, *, revert: bool, writes: bool) -> list[Target]:
    if name not in CLIENTS:
        raise UsageError(
            f"there is no client {name[:40]!r}; choose from {', '.join([*CLIENTS, *GUIDES])}"
            + did_you_mean(name, [*CLIENTS, *GUIDES])
        )
    client = CLIENTS[name]
    places: dict[Part, str | None] = {
        "mcp": wanted.config,
        "hook": wanted.hooks_file,
        "skill": wanted.skills_dir,
    }
    parts = _chosen_parts(client, wanted, places)
    if wanted.token is not None and wanted.http is None:
        raise UsageError("--token goes with --http")
    if wanted.http is not None and (name != "rho" or "mcp" not in parts):
        raise UsageError("--http is for Rho's MCP server")
    endpoint = None if wanted.http is None or revert else endpoint_at(wanted.http, wanted.token)
    if endpoint and not endpoint.token:
        # mw-serve wants its token on this machine too. Looking must not make one.
        endpoint = endpoint._replace(token=chosen_token(call.data) if writes else "unwritten")
    skill_name, skill = read_skill(absolute(wanted.skill)) if wanted.skill else (NAME, None)
    targets = []
    for part in parts:
        path = absolute(place) if (place := places[part]) else client.path(part)
        if part == "skill":
            path = (path if place else path.parent.parent) / skill_name / "SKILL.md"
        targets.append(Target(client, part, path, endpoint, skill))
    if revert and wanted.everything and not any(places.values()):
        return integrator(call).targets(client)
    return targets


def _chosen_parts(client: Client, wanted: Wanted, places: dict[Part, str | None]) -> list[Part]:
    named = {"mcp": wanted.mcp, "hook": wanted.capture, "skill": wanted.skill is not None}
    parts: list[Part] = [part for part in PART_NAMES if named[part]]
    for part in PART_NAMES:
        if (named[part] or places[part]) and part not in client.parts:
            raise UsageError(f"mw has no {PART_NAMES[part]} for {client.name}")
    parts = list(client.parts) if wanted.everything else parts or list(client.usual)
    for part, place in places.items():
        if place == "":
            raise UsageError(f"{_PLACE_FLAGS[part]} is empty")
        if place and part not in parts:
            raise UsageError(f"{_PLACE_FLAGS[part]} goes with {_FLAGS[part]}")
    return parts


def check(call: Call, targets: list[Target]) -> Report:
    wiring = integrator(call)
    outcomes = wiring.inspect(targets)
    notes = [
        f"{PART_NAMES[target.part]}: {detail}; {fix}"
        for target, outcome in zip(targets, outcomes, strict=True)
        if outcome.state == "wired"
        for detail, fix in trust.obstacles(target, wiring.programs, current_directory())
    ]
    return Report(all(outcome.state == "wired" for outcome in outcomes), outcomes, notes)


def change(call: Call, targets: list[Target], *, revert: bool = False, dry_run: bool = False) -> Report:
    outcomes = integrator(call).change(targets, revert=revert, dry_run=dry_run)
    for outcome in outcomes:
        if outcome.state == "foreign" and not revert:
            outcome.problem = f"{sentence(outcome)}, so it was left alone; remove it there to use ours"
    notes = [] if revert else _next_steps(call, targets, outcomes)
    if revert and any(
        (each.client, each.part) == ("codex", "hook") and each.change and os.path.exists(each.path)
        for each in outcomes
        if not dry_run
    ):
        notes.append("Codex asks again for approval of any hook that came after ours in the list")
    if not dry_run:
        notes += _other_parts(call, targets, revert)
    return Report(not any(outcome.problem for outcome in outcomes), outcomes, notes, dry_run)


def _next_steps(call: Call, targets: list[Target], outcomes: list[Outcome]) -> list[str]:
    client, changed = targets[0].client, [outcome.part for outcome in outcomes if outcome.change]
    notes = [step for part in changed if (step := trust.STEPS.get((client.name, part)))]
    if any(target.endpoint and target.endpoint.token for target in targets):
        path = shlex.quote(str(authorization_path(call.data)))
        notes.append(f'before starting Rho: export MEMORYWHALE_AUTHORIZATION="$(cat {path})"')
    return notes + [f"restart {client.title} to load the change"] * bool(changed)


def _other_parts(call: Call, targets: list[Target], revert: bool) -> list[str]:
    """What a command that covers only some of a client's parts has left as it was."""
    client, covered, notes = targets[0].client, {target.part for target in targets}, []
    if covered == {"skill"}:
        return []
    others = [Target(client, part, client.path(part)) for part in client.parts if part not in covered]
    for target, outcome in zip(others, integrator(call).inspect(others), strict=True):
        name, command = PART_NAMES[target.part], command_for(target)
        if revert and outcome.state not in ("missing", "foreign", "unreadable"):
            notes.append(f"the {name} stays; `{command} --revert` removes it")
        elif not revert and outcome.state == "missing" and target.part != "skill":
            purpose = "records commands and gives hints" if target.part == "hook" else "lets the agent search"
            notes.append(f"`{command}` adds the {name}, which {purpose}")
    return notes


def command_for(target: Target) -> str:
    words = ["mw", "integrate", target.client.name, _FLAGS[target.part]]
    if target.path != target.client.path(target.part):
        place = target.path.parent.parent if target.part == "skill" else target.path
        words += _PLACE_FLAGS[target.part], str(place)
    return shlex.join(words)


def sentence(outcome: Outcome, *, planned: bool = False) -> str:
    name = PART_NAMES[outcome.part]
    if outcome.change:
        verb, preposition = _CHANGES[outcome.change]
        return f"{verb if planned else outcome.change} the {name} {preposition} {outcome.path}"
    return outcome.problem or f"the {name} {_STATES[outcome.state].format(outcome.path)}"


def show_report(call: Call, report: Report) -> None:
    for outcome in report.parts:
        line = harmless(sentence(outcome, planned=report.dry_run))
        if outcome.problem:
            call.warn(line)
        else:
            call.print(f"would {line}" if report.dry_run and outcome.change else line)
    for note in report.notes:
        call.print(harmless(note))


def show_overview(call: Call, as_json: bool) -> None:
    wiring = integrator(call)
    found = [(client, wiring.inspect(wiring.targets(client))) for client in CLIENTS.values()]
    if as_json:
        call.print_json(
            [
                {"client": client.name, "detected": client.is_detected, "parts": parts}
                for client, parts in found
            ]
        )
        return
    rows = [["CLIENT", "DETECTED", "MCP", "HOOK", "SKILL"]]
    for client, outcomes in found:
        rows.append([client.name, "yes" if client.is_detected else "no"])
        for part in PART_NAMES:
            states = [each.state for each in outcomes if each.part == part]
            rows[-1].append(next((each for each in states if each != "missing"), "no" if states else "-"))
    for row in rows:
        call.print("".join(cell.ljust(12) for cell in row).rstrip())
    call.print("\n`mw integrate CLIENT` wires one, and `mw doctor` looks for what keeps it from working.")
