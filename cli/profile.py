"""mw profile."""

import os
from typing import TYPE_CHECKING

import click

from ..core.errors import MwError, UsageError
from ..core.wording import counted, harmless
from ..recall.display import Display
from .call import Call, json_option
from .consent import dry_run_option
from .printing import print_rows

if TYPE_CHECKING:
    from ..knowledge.profile.folder import Update

_model_option = click.option("--model", "model_name", metavar="ID", help="In place of profile.model.")
_no_model_option = click.option("--no-model", is_flag=True, help="Send nothing, even if there is a key.")
_STATES = {"import": "imports it", "link": "is a link to it", "copy": "holds a copy"}
_STATES |= {"outdated": "is out of date; `mw profile sync` renews it", "absent": "does not load it"}


@click.group(epilog="Example: mw profile refresh --notes 'I prefer uv to pip'")
def profile() -> None:
    """Keep one file about you in a cloud folder, for every agent on every machine."""


@profile.command(epilog="Example: mw profile init --provider dropbox --agent codex")
@click.option("--provider", metavar="NAME", help="onedrive, icloud, gdrive, dropbox or custom.")
@click.option("--sync-root", metavar="PATH", help="The synced folder, if it is not detected.")
@click.option(
    "--agent",
    "wanted",
    multiple=True,
    type=click.Choice(["claude", "codex", "gemini"], case_sensitive=False),
    help="Load it in this agent as well as in Claude Code.",
)
@click.option("--force", is_flag=True, help="Change to another folder. No profile is ever replaced.")
@json_option
@click.pass_obj
def init(
    call: Call,
    provider: str | None,
    sync_root: str | None,
    wanted: tuple[str, ...],
    force: bool,
    as_json: bool,
) -> None:
    """Make or adopt GLOBAL_MEMORY.md, and have Claude Code load it. Safe to repeat."""
    from ..knowledge.profile import updating

    name, root = chosen_folder(call, provider, sync_root)
    report_merges(call, updating.initialise(call.store(), name, root, ["claude", *wanted], force))
    click.get_current_context().invoke(status, as_json=as_json)


@profile.command(epilog="Example: mw profile refresh --section constraints -n 'Never force-push'")
@click.option("-n", "--notes", help="The notes. With neither this nor --file, standard input.")
@click.option("-f", "--file", "path", metavar="PATH", help="A file of notes.")
@click.option("--section", default="", metavar="TITLE", help="File them as given, under this heading.")
@_model_option
@_no_model_option
@dry_run_option
@json_option
@click.pass_obj
def refresh(
    call: Call,
    notes: str | None,
    path: str | None,
    section: str,
    model_name: str | None,
    no_model: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """File notes in the profile. If ANTHROPIC_API_KEY is set, both are sent, redacted, to Anthropic."""
    from ..knowledge.profile import updating

    updating.folder_of(call.data).current()
    text, model = _notes_from(notes, path), _model_for(call, model_name, no_model or bool(section))
    if model and text.strip():
        call.warn(f"sending the notes and the profile, redacted, to {model}")
    update = updating.refresh(
        call.store(), text, call.caller.cwd, section=section, model_name=model, dry_run=dry_run
    )
    _report(call, update, dry_run, as_json)


@profile.command(epilog="Example: mw profile harvest --all --dry-run")
@click.option("--project", metavar="PATH", help="A project's directory or name. The default is this one.")
@click.option("--session", metavar="PATH|ID", help="One conversation. The default is the newest unread one.")
@click.option("--all", "everything", is_flag=True, help="Every unread conversation.")
@click.option("--auto", is_flag=True, help="Do not ask, and print nothing if nothing is proposed.")
@click.option("--force", is_flag=True, help="Read turns that were harvested before.")
@_model_option
@_no_model_option
@dry_run_option
@json_option
@click.pass_obj
def harvest(
    call: Call,
    project: str | None,
    session: str | None,
    everything: bool,
    auto: bool,
    force: bool,
    model_name: str | None,
    no_model: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Propose entries from what you told agents. With ANTHROPIC_API_KEY, that is sent to Anthropic."""
    from ..knowledge.profile import harvesting, updating

    updating.folder_of(call.data).current()
    model, store = _model_for(call, model_name, no_model), call.current_store()
    chosen = harvesting.unharvested(
        store, call.caller.cwd, project=project, session=session, everything=everything, force=force
    )
    turns = counted(sum(len(each.turn_ids) for each in chosen), "turn")
    amount = f"{turns} of {counted(len(chosen), 'conversation')}"
    if model and chosen and not auto:
        action = f"send {amount} and the profile, redacted, to {harmless(model)}"
        answer = _ask(f"This will {action}. Go on? [y/N] ", f"this would {action}; pass --auto or --no-model")
        if answer.lower() not in ("y", "yes"):
            raise MwError("nothing was sent")
    done = harvesting.harvest(store, chosen, model_name=model, dry_run=dry_run)
    for warning in done.warnings:
        call.warn(warning)
    if as_json:
        return call.print_json(done)
    for each in done.proposals:
        call.print(f"{f'n:{each.id}' if each.id else 'would propose'}  {harmless(each.text)}")
    if any(each.id and each.state == "pending" for each in done.proposals):
        call.print("`mw memory approve ID` puts one in the profile, and `mw memory reject ID` drops it")
    elif not done.proposals and not auto:
        call.print(f"nothing to propose in {amount}" if chosen else "nothing new; --force reads it again")
    return None


@profile.command(epilog="Example: mw profile sync")
@dry_run_option
@json_option
@click.pass_obj
def sync(call: Call, dry_run: bool, as_json: bool) -> None:
    """Merge conflicted copies and overwritten edits, and renew the agents' copies."""
    from ..knowledge.profile import updating

    _report(call, updating.sync(call.store(), dry_run=dry_run), dry_run, as_json)


@profile.command(epilog="Example: mw profile show")
@json_option
@click.pass_obj
def show(call: Call, as_json: bool) -> None:
    """Print the profile, after merging what other machines wrote."""
    from ..knowledge.profile import updating

    report_merges(call, update := updating.sync(call.store()))
    text = updating.folder_of(call.data).current().text
    return call.print_json({"path": update.path, "text": text}) if as_json else _print_text(call, text)


@profile.command(epilog="Example: mw profile diff")
@click.option("--backup", metavar="NAME", help="A file in backups/. The default is the newest.")
@json_option
@click.pass_obj
def diff(call: Call, backup: str | None, as_json: bool) -> None:
    """Show what has changed since a backup."""
    from ..knowledge.profile import reports

    found = reports.compare(call.data, backup)
    if as_json:
        return call.print_json(found)
    if not found.diff:
        call.warn(f"no change since {found.backup}" if found.backup else "there is no backup yet")
    return _print_text(call, found.diff)


@profile.command(epilog="Example: mw profile status")
@json_option
@click.pass_obj
def status(call: Call, as_json: bool) -> None:
    """Show where the profile is, who loads it and what waits."""
    from ..knowledge.profile import reports

    found, path = reports.status(call.store()), Display(call.caller).path
    if as_json:
        return call.print_json(found)
    due = {"conflicted copies": len(found.conflicted_copies), "overwritten writes": found.overwritten_writes}
    due["approved proposals"] = found.unfiled_proposals
    waiting = ", ".join(f"{name}: {count}" for name, count in due.items() if count)
    rows = [
        ("provider", f"{found.provider}, at {path(found.sync_root)}"),
        ("profile", path(found.path) + " is missing" * (not found.exists)),
        *((each.agent, f"{path(each.path)} {_STATES[each.state]}") for each in found.agents),
        ("kept", f"{counted(found.backups, 'backup')}, {counted(found.session_logs, 'log')} of notes"),
        ("review", counted(found.pending_proposals, "proposal")),
        ("to merge", f"{waiting}; `mw profile sync` does it" if waiting else "nothing"),
        ("model", found.model if found.has_key else "none, since ANTHROPIC_API_KEY is not set"),
    ]
    for name, value in rows:
        call.print(f"{name:<10}{harmless(value)}")
    return None


@profile.command("providers", epilog="Example: mw profile providers")
@json_option
@click.pass_obj
def list_providers(call: Call, as_json: bool) -> None:
    """List the cloud folders, and say which were found."""
    from ..knowledge.profile import providers, updating

    settings, path = updating.settings(call.data), Display(call.caller).path
    found = providers.providers(settings.provider or "custom" * bool(settings.sync_root), settings.sync_root)
    if as_json:
        return call.print_json(found)
    rows = [(each.name, each.title, "active" * each.active, path(each.path) or "not found") for each in found]
    return print_rows(call, rows, "")


@profile.command(epilog="Example: mw profile prune --keep-days 7 --dry-run")
@click.option("--keep-days", type=click.IntRange(0), metavar="N", help="The default is profile.keep_days.")
@dry_run_option
@json_option
@click.pass_obj
def prune(call: Call, keep_days: int | None, dry_run: bool, as_json: bool) -> None:
    """Delete old backups."""
    from ..knowledge.profile import reports

    done = reports.prune(call.data, keep_days, dry_run=dry_run)
    if as_json:
        return call.print_json(done)
    amount = f"{counted(len(done.backups), 'backup')} and {counted(len(done.versions), 'version')}"
    call.print(
        f"{'would delete' if dry_run else 'deleted'} {amount} older than {counted(done.keep_days, 'day')}"
    )
    return _print_text(call, "".join(f"  {name}\n" for name in done.backups))


def chosen_folder(call: Call, provider: str | None, sync_root: str | None) -> tuple[str, str]:
    from ..knowledge.profile import providers, updating

    named, settings = provider and providers.provider_named(provider), updating.settings(call.data)
    if sync_root is not None:
        if not sync_root.strip():
            raise UsageError("--sync-root is empty; name the synced folder")
        return named.name if named else "custom", sync_root
    if settings.sync_root and (not named or named.name == settings.provider):
        return settings.provider, settings.sync_root
    found = {each.name: each.path for each in ([named] if named else providers.providers()) if each.path}
    if not found:
        kind = named.name if named else "cloud"
        raise MwError(f"no {kind} folder was found; name it with `mw profile init --sync-root PATH`")
    if len(found) == 1:
        return found.popitem()
    numbered = {str(number): name for number, name in enumerate(found, 1)}
    menu = "".join(f"  {number}  {name:<9} {harmless(found[name])}\n" for number, name in numbered.items())
    choice = _ask(
        f"{menu}Which one? ", f"several folders were found ({', '.join(found)}); choose with --provider"
    )
    if not choice or (choice.isdigit() and choice not in numbered):
        raise MwError("no folder was chosen")
    return chosen_folder(call, numbered.get(choice, choice), None)


def _ask(question: str, otherwise: str) -> str:
    if not (os.isatty(0) and os.isatty(2)):
        raise MwError(otherwise)
    os.write(2, question.encode())
    return os.read(0, 256).decode(errors="replace").strip()


def _model_for(call: Call, named: str | None, declined: bool) -> str | None:
    from ..knowledge.profile import model, updating

    if named and declined:
        raise UsageError("--model cannot go with --no-model or --section")
    if named and not model.has_key():
        raise MwError(f"--model needs a key in {model.KEY_VARIABLE}")
    if declined or not model.has_key():
        return None
    model.require_sdk()
    return named or updating.settings(call.data).model


def _notes_from(notes: str | None, path: str | None) -> str:
    from ..knowledge.writing import LONGEST_TEXT

    if notes is not None and path is not None:
        raise UsageError("give --notes or --file, not both")
    if notes is not None:
        return notes
    if path is None and os.isatty(0):
        raise UsageError("there are no notes; give --notes, --file or standard input")
    is_input = path in (None, "-")
    with open(0 if is_input else str(path), encoding="utf-8-sig", closefd=not is_input) as source:
        try:
            text = source.read(LONGEST_TEXT + 1)
        except UnicodeDecodeError:
            text = "\0"
    if "\0" in text:
        raise UsageError("the notes are not UTF-8 text; save them as UTF-8")
    return text


def _report(call: Call, update: "Update", dry_run: bool, as_json: bool) -> None:
    if not dry_run:
        report_merges(call, update)
    if as_json:
        return call.print_json(update)
    path = Display(call.caller).path
    _print_text(call, update.diff)
    if not update.changed:
        return call.print("no change")
    return call.print(f"{'would update' if dry_run else 'updated'} {path(update.path)}")


def report_merges(call: Call, update: "Update") -> None:
    merged = [f"merged {name}, which is now in backups/" for name in update.merged_copies]
    recovered = ["merged edits that another version of the file had replaced"] * bool(update.recovered)
    for line in (*merged, *recovered, *update.warnings):
        call.warn(line)


def _print_text(call: Call, text: str) -> None:
    call.write(harmless(text, newline="\n", tab="\t").encode())
