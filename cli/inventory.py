"""mw retention report and mw audit."""

import os
from typing import TYPE_CHECKING

import click
import msgspec

from ..core.amounts import size_in_words
from ..core.process import current_directory
from ..core.settings import CaptureSettings
from ..core.wording import counted, harmless
from ..recall.display import Display
from .call import Call, json_option

if TYPE_CHECKING:
    from ..core.config import Retention
    from ..recall.inventory import Share, Volume


@click.group(epilog="Example: mw retention report")
def retention() -> None:
    """See what is kept. The limits are set with `mw config set retention.max_size` and `max_age`."""


@retention.command(epilog="Example: mw retention report --json")
@json_option
@click.pass_obj
def report(call: Call, as_json: bool) -> None:
    """List what the store holds, and what `mw prune` could remove. It removes nothing itself."""
    from ..core.config import load_config
    from ..recall import inventory

    limits = load_config(call.data.config).retention
    found, display = inventory.report(call.current_store(), limits), Display(call.caller)
    if as_json:
        return call.print_json(found)
    waiting = f"{found.pending_notes:,} from agents pending review" + " (mw memory pending)" * bool(
        found.pending_notes
    )
    _print_facts(call, _volume_facts(found, limits, display) | {"notes": f"{found.notes:,}, with {waiting}"})
    largest = [(run.output_bytes, f"c:{run.id}", run.command) for run in found.largest]
    _print_table(call, "Largest outputs", largest)
    _print_shares(call, "Projects", found.projects)
    _print_shares(call, "Agents", found.agents)
    candidates = [
        (each.output_bytes, counted(each.runs, "command"), f"{counted(each.sessions, 'session')}: {command}")
        for command, each in found.candidates.items()
        if each.runs or each.sessions
    ]
    return _print_table(call, "Could be removed", candidates)


@click.command(epilog="Example: cd ~/private && mw audit")
@json_option
@click.pass_obj
def audit(call: Call, as_json: bool) -> None:
    """Show what is captured in this directory and why, where it is kept, and how much there is."""
    from ..ingest.exclusions import judge
    from ..ingest.policy import configured
    from ..ingest.redaction.forgotten import Forgotten
    from ..recall import inventory

    data, cwd, settings = call.data, current_directory(), CaptureSettings(terminal=True)
    config = configured(data)[0]
    verdict, store = judge(config.capture, cwd), call.current_store()
    volume, directories = inventory.volume(store), inventory.shares(store, "cwd")
    redacts, paused = bool(settings.fields()["redact"]), os.path.exists(data.pause_flag)
    forgotten = len(Forgotten.load(data.forgotten).traces)
    if settings.problem:
        call.warn(settings.problem)
    if as_json:
        policy = {
            "cwd": cwd,
            "mode": verdict.mode,
            "rule": verdict.reason,
            "paused": paused,
            "redact": redacts,
        }
        policy |= {"field_cap": settings.field_cap, "output_cap": settings.output_cap, "forgotten": forgotten}
        places = {"data_dir": data.root, "store": data.store, "journal": data.journal}
        places |= {"network_filesystem": data.network or None, "limits": config.retention}
        return call.print_json(
            policy | places | msgspec.structs.asdict(volume) | {"directories": directories}
        )
    display = Display(call.caller)
    patterns = counted(len(config.redact.patterns), "pattern")
    redaction = f"on, with {patterns} of your own" if redacts else "off (MEMORYWHALE_NO_REDACT=1)"
    output_cap, field_cap = map(size_in_words, (settings.output_cap, settings.field_cap))
    facts = {
        "directory": display.path(cwd),
        "capture": f"{verdict.mode} ({verdict.reason}){', but paused' * paused}",
        "redaction": f"{redaction}; {counted(forgotten, 'text')} forgotten",
        "caps": f"{output_cap} of output a command, {field_cap} a field",
        "data": display.path(data.root)
        + (f" (on {data.network}, a network filesystem)" if data.network else ""),
        "store": display.path(data.store) + " (this host's own)" * (data.local != data.root),
    }
    _print_facts(call, facts | _volume_facts(volume, config.retention, display))
    for share in directories:
        share.name = share.name and display.path(share.name)
    return _print_shares(call, "Directories", directories)


def _volume_facts(volume: "Volume", limits: "Retention", display: Display) -> dict[str, str]:
    sizes = {"store": volume.store_bytes, "journal": volume.journal_bytes, "log": volume.log_bytes}
    chosen = [f"{name} {value}" for name, value in msgspec.structs.asdict(limits).items() if value]
    counts = f"{counted(volume.sessions, 'session')}, {counted(volume.runs, 'command')}"
    return {
        "kept": f"{counts}, {size_in_words(volume.output_bytes)} of output",
        "from": " to ".join(display.time(each) for each in (volume.oldest, volume.newest) if each),
        "on disk": ", ".join(f"{name} {size_in_words(size)}" for name, size in sizes.items()),
        "limits": ", ".join(chosen) or "none; everything is kept",
        "damaged": ", ".join(map(display.path, volume.damaged_stores)),
    }


def _print_facts(call: Call, facts: dict[str, str]) -> None:
    for name, fact in facts.items():
        if fact:
            call.print(f"{Display(call.caller).paint(name.ljust(10), 'dim')} {harmless(fact)}")


def _print_shares(call: Call, title: str, shares: "list[Share]") -> None:
    rows = [(each.output_bytes, counted(each.runs, "command"), each.name or "(none)") for each in shares]
    _print_table(call, title, rows)


def _print_table(call: Call, title: str, rows: list[tuple[int, str, str]]) -> None:
    if rows:
        display, width = Display(call.caller), max(len(label) for _, label, _ in rows)
        call.print(f"\n{display.paint(title, 'bold')}")
        for size, label, text in rows:
            call.print(f"{size_in_words(size):>10}  {label:<{width}}  {display.fit(text, width + 14)}")
