"""What `mw setup` offers and `mw uninstall` undoes. A new piece of wiring joins OFFERS and REMOVALS."""

from collections.abc import Callable
from typing import NamedTuple

from ...core.amounts import parse_size
from ...core.config import load_config
from ...core.config_edit import set_value
from ...core.errors import MwError, describe
from ...core.paths import DataDir
from ...core.settings import daemon_allowed
from ...daemon import lifetime
from ...daemon.managed import own_launcher
from ...daemon.managers import service_of
from ...hooks import picker_key, wiring
from ...hooks.integrations import trust
from ...hooks.integrations.ledger import ledger_path
from ...hooks.integrations.operations import PART_NAMES, Integrator, Target, detected_clients
from ...ipc.journal import journal_of, recordings
from ...knowledge.profile import agents as profile_agents
from ..completions import installing as completions
from . import store_file
from .agents import sentence

_USUAL_QUOTA = "2GB"
_FEATURES: dict[wiring.Feature, str] = {
    "global": "always-on recording",
    "hooks": "the shell hooks",
    "picker": "the picker",
}


class Change(NamedTuple):
    # Each line reads after "would".
    preview: list[str]
    # Returns what it did, in sentences.
    make: Callable[[], list[str]]
    question: str = ""
    # Whether Enter alone means yes. Never for something that deletes.
    suggested: bool = True


class Wishes(NamedTuple):
    quota: str | None


def _offer_recording(data: DataDir, _wishes: Wishes) -> Change | str:
    if wiring.is_on(data, "global") and not wiring.problems(data):
        return "every new terminal is recorded already"

    def record() -> list[str]:
        return [
            *wiring.switch(data, "global", on=True),
            "new terminals are recorded; `mw global off` ends that",
        ]

    preview = wiring.preview(data, "global", on=True) or [f"write the shells' scripts to {data.shell}"]
    return Change(preview, record, "Record every new terminal?")


def _offer_picker(data: DataDir, _wishes: Wishes) -> Change | str:
    if (current := picker_key.status(data)).key:
        return "; ".join(filter(None, (current.summary, current.advice)))
    if not (key := picker_key.free_key()):
        return "not offered, since its keys are all bound; `mw picker on --replace` takes ctrl-r"

    def bind() -> list[str]:
        return [
            *picker_key.turn_on(data, key),
            f"{key} opens the picker in new shells; `mw picker off` ends that",
        ]

    preview = [f"leave ctrl-r alone, which {path} binds" for path in picker_key.files_binding("ctrl-r")]
    preview += [f"bind {key} in new shells", *wiring.preview(data, "picker", on=True)]
    return Change(preview, bind, f"Find earlier commands with {key}?")


def _offer_service(data: DataDir, _wishes: Wishes) -> Change | str:
    service = service_of(data)
    if not daemon_allowed():
        return "not offered, since MEMORYWHALE_NO_DAEMON=1 is set"
    if obstacle := service.obstacle():
        return f"not offered, since {obstacle}; the daemon starts by itself"
    if service.runs_this_mw():
        return f"installed already, as {service.definition}"

    def install() -> list[str]:
        service.install()
        return [f"wrote {service.definition}"]

    preview = [f"write {service.definition}, so that {service.manager} keeps the daemon running"]
    return Change(preview, install, "Install the service?")


def _offer_agents(data: DataDir, _wishes: Wishes) -> Change | str:
    agents, groups, preview, problems = Integrator(data, own_launcher()), [], [], []
    if not (clients := detected_clients()):
        return "no coding agent was detected; `mw integrate` lists them"
    for client in clients:
        targets = [Target(client, part, client.path(part)) for part in client.parts]
        targets = [target for target in targets if target.part != "skill" or "skill" in client.usual]
        try:
            outcomes = agents.change(targets, dry_run=True)
        except (MwError, OSError) as error:
            problems.append(f"leave {client.title} alone: {describe(error)}")
            continue
        problems += [f"leave this alone: {sentence(each)}" for each in outcomes if each.state == "foreign"]
        # What the user has turned off stays so.
        wanted = [
            (target, outcome)
            for target, outcome in zip(targets, outcomes, strict=True)
            if outcome.state in ("missing", "outdated", "broken")
        ]
        groups += [[target for target, _ in wanted]] * bool(wanted)
        preview += [sentence(outcome, planned=True) for _, outcome in wanted]
    if not groups:
        return "; ".join(f"mw would {each}" for each in problems) or "the detected agents are wired already"

    def wire() -> list[str]:
        done = [outcome for targets in groups for outcome in agents.change(targets)]
        steps = [step for each in done if (step := trust.STEPS.get((each.client, each.part)))]
        return [*map(sentence, done), *steps, "restart the agents to load the change"]

    names = ", ".join(targets[0].client.title for targets in groups)
    return Change(preview + problems, wire, f"Record commands and offer the memory in {names}?")


def _offer_completions(data: DataDir, _wishes: Wishes) -> Change | str:
    shells = wiring.shells_in_use()
    if not (edits := completions.installation(data, shells)):
        return "installed already"
    return Change(
        completions.preview(edits),
        lambda: completions.install(edits, shells),
        "Complete mw's commands with Tab?",
    )


def _offer_quota(data: DataDir, wishes: Wishes) -> Change | str:
    quota = wishes.quota or _USUAL_QUOTA
    if not wishes.quota:
        if current := load_config(data.config).retention.max_size:
            return f"set already, to {current}"
        if store_file.size(data) > parse_size(quota):
            return f"not offered, since {quota} would delete recordings at once; --quota SIZE sets one"

    def limit() -> list[str]:
        set_value(data.config, "retention.max_size", quota)
        return [f"set retention.max_size to {quota}"]

    preview = [f"set retention.max_size in {data.config}: past {quota}, the oldest recordings are deleted"]
    return Change(preview, limit, f"Keep the store under {quota}?", suggested=False)


def _remove_wiring(data: DataDir) -> Change | None:
    features: list[wiring.Feature] = [feature for feature in _FEATURES if wiring.is_on(data, feature)]
    # A block outlives a data directory that was deleted by hand.
    shells = [shell for shell in wiring.SHELLS if wiring.is_wired(data, shell)]
    if not features and not shells:
        return None

    def remove() -> list[str]:
        edits = [edit for feature in features or _FEATURES for edit in wiring.switch(data, feature, on=False)]
        return [f"turned off {_FEATURES[feature]}" for feature in features] + edits

    # While several features are on, no preview has an edit: another still needs the block.
    edits = [edit for feature in _FEATURES for edit in wiring.preview(data, feature, on=False)]
    edits = edits or [
        f"remove the block from {file.path}"
        for shell in shells
        for file in wiring.start_up_files(data, shell, every=True)
        if file.has_block
    ]
    return Change(
        [*(f"turn off {_FEATURES[feature]}" for feature in features), *dict.fromkeys(edits)], remove
    )


def _remove_agents(data: DataDir) -> Change | None:
    agents = Integrator(data, own_launcher())
    if not (targets := agents.wired_targets()):
        return None
    found = agents.inspect(targets)
    preview = [
        f"remove the {PART_NAMES[each.part]} from {each.path}"
        for each in found
        if each.state not in ("missing", "foreign")
    ]

    def remove() -> list[str]:
        done, problems = [], []
        # One by one, so that a file that cannot be edited keeps no other wired.
        for target in reversed(targets):
            try:
                done += [sentence(each) for each in agents.change([target], revert=True) if each.change]
            except (MwError, OSError) as error:
                problems.append(describe(error))
        if problems:
            raise MwError("; ".join(dict.fromkeys(problems)))
        return done[::-1]

    return Change(list(dict.fromkeys(preview)) or [f"delete {ledger_path(data)}"], remove)


def _remove_completions(data: DataDir) -> Change | None:
    edits = completions.removal(data)
    return Change(completions.preview(edits), lambda: completions.apply(edits)) if edits else None


def _remove_profile(_data: DataDir) -> Change | None:
    if not (paths := profile_agents.wired()):
        return None

    def remove() -> list[str]:
        for path in paths:
            profile_agents.unwire(path)
        return [f"took the profile out of {path}" for path in paths]

    return Change([f"take the profile out of {path}" for path in paths], remove)


def _remove_service(data: DataDir) -> Change | None:
    service = service_of(data)

    def remove() -> list[str]:
        service.uninstall()
        return [f"removed {service.definition}"]

    return Change([f"remove {service.definition}"], remove) if service.is_installed() else None


def _stop_daemon(data: DataDir) -> Change | None:
    def stop() -> list[str]:
        lifetime.stop(data)
        return ["stopped the daemon"]

    return Change(["stop the daemon"], stop) if lifetime.is_locked(data) else None


def what_stays(data: DataDir) -> list[str]:
    notes = [f"the recordings stay in {data.root}; --purge deletes them"] if store_file.size(data) else []
    if any(journal_of(data, uid).is_alive() for uid in recordings(data)):
        notes.append("terminals that are open now go on recording until they are closed")
    return notes


# Each returns a change, or says why there is none.
OFFERS: dict[str, Callable[[DataDir, Wishes], Change | str]] = {
    "recording": _offer_recording,
    "picker": _offer_picker,
    "service": _offer_service,
    "agents": _offer_agents,
    "completions": _offer_completions,
    "quota": _offer_quota,
}
REMOVALS: dict[str, Callable[[DataDir], Change | None]] = {
    "completions": _remove_completions,
    "recording": _remove_wiring,
    "profile": _remove_profile,
    "agents": _remove_agents,
    "service": _remove_service,
    "daemon": _stop_daemon,
}
