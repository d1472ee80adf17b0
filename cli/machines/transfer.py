"""mw push and mw pull."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

import click

from ...core.amounts import size_in_words
from ...core.errors import MwError, UsageError
from ...core.wording import counted, harmless, some_of
from ..call import Call, json_option
from ..consent import agrees, dry_run_option, yes_option
from ..progress import progress_bar
from .reading import may_ask

if TYPE_CHECKING:
    from ...sync.changes import Selection, Summary
    from ...sync.ssh.machines import Machine
    from ...sync.ssh.transfer import Audience, Outcome

_PREFIX = "project:"
_NOUNS = {"run": "command", "tombstone": "removal", "feedback": "feedback mark", "usage": "usage record"}
_project_option = click.option(
    "--project", "projects", multiple=True, metavar="NAME", help="The same as project:NAME."
)


@click.command(epilog="Examples: mw push box --dry-run, mw push ann@box.example project:shop")
@click.argument("host")
@click.argument("words", nargs=-1, metavar="[project:NAME]...")
@_project_option
@yes_option
@dry_run_option
@json_option
@click.pass_obj
def push(
    call: Call,
    host: str,
    words: tuple[str, ...],
    projects: tuple[str, ...],
    yes: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Send another machine what it lacks, over ssh. Asks before the first time."""
    from ...sync.ssh import transfer

    machine, selection = _machine(call, host), _selection(words, projects)

    def is_agreed(summary: "Summary") -> bool:
        if yes or not summary.total:
            return yes
        preview = f"send {harmless(machine.name)} {_in_words(summary)}"
        scope = "all of your memory" if selection.projects is None else "the same projects"
        question = (
            f"This will {preview}, with commands' output.\nLater pushes of {scope} will not ask. Go on?"
        )
        if not agrees(question, preview):
            raise MwError("nothing was sent")
        return True

    audience = _audience(call, "pushing")
    outcome = transfer.push(
        call.current_store(), machine, selection, audience, agrees=is_agreed, dry_run=dry_run
    )
    _print(call, outcome, "would send" if dry_run else "sent", "to", as_json)


@click.command(epilog="Examples: mw pull box, mw pull box project:shop, mw pull box '~/.zsh_history'")
@click.argument("host")
@click.argument("words", nargs=-1, metavar="[project:NAME... | PATH]")
@_project_option
@click.option("--format", "format_name", metavar="NAME", help="What PATH is, when its content does not tell.")
@click.option("--yes", is_flag=True, expose_value=False, help="Accepted and not needed: nothing leaves.")
@dry_run_option
@json_option
@click.pass_obj
def pull(
    call: Call,
    host: str,
    words: tuple[str, ...],
    projects: tuple[str, ...],
    format_name: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Merge in what another machine has, over ssh. A PATH there is anything that `mw import` reads."""
    from ...sync.ssh import transfer
    from ...sync.ssh.connection import NotInstalledError

    machine = _machine(call, host)
    if paths := [word for word in words if not word.lower().startswith(_PREFIX)]:
        if len(words) > 1 or projects or not paths[0]:
            raise UsageError("pull takes project:NAME, or one PATH")
        return _pull_file(call, machine, paths[0], format_name, dry_run, as_json)
    if format_name:
        raise UsageError("--format needs a PATH")
    selection = _selection(words, projects)
    try:
        outcome = transfer.pull(
            call.current_store(), machine, selection, _audience(call, "pulling"), dry_run=dry_run
        )
    except NotInstalledError as error:
        if not error.database or selection.projects:
            raise
        return _pull_file(call, machine, error.database, None, dry_run, as_json)
    return _print(call, outcome, "would take" if dry_run else "took", "from", as_json)


def _pull_file(
    call: Call, machine: "Machine", path: str, format_name: str | None, dry_run: bool, as_json: bool
) -> None:
    from ...ingest.saving import index_all
    from ...sync.imports import import_path
    from ...sync.ssh.fetching import fetched
    from ...sync.ssh.machines import label_of
    from ..importing import print_report

    store, named = call.current_store(), harmless(f"{machine.name}:{path}")
    with fetched(call.data, machine, path, call.warn, may_ask=may_ask()) as (copy, host_name):
        origin = label_of(store, machine) or host_name
        try:
            with progress_bar("importing") as progress:
                report = import_path(
                    store, copy, format_name=format_name, dry_run=dry_run, machine=origin, progress=progress
                )
                index_all(store)
        except MwError as error:
            raise MwError(str(error).replace(copy, named)) from error
    report.path = named
    for warning in report.warnings:
        call.warn(warning.replace(copy, named))
    return call.print_json(report) if as_json else print_report(call, report)


def _machine(call: Call, host: str) -> "Machine":
    from ...sync.ssh.machines import ALL, machine_named

    if host.lower() == ALL:
        raise UsageError("name one host; only search takes `all`")
    return machine_named(call.store(), host)


def _selection(words: tuple[str, ...], projects: tuple[str, ...]) -> "Selection":
    from ...sync.changes import Selection

    for word in words:
        if not word.lower().startswith(_PREFIX):
            raise UsageError(f"{word[:60]!r} is not project:NAME")
    names = {name.strip() for name in (*projects, *(word[len(_PREFIX) :] for word in words))}
    if "" in names:
        raise UsageError("a project needs a name")
    return Selection(tuple(sorted(names)) or None)


def _audience(call: Call, label: str) -> "Audience":
    from ...sync.ssh.transfer import Audience

    return Audience(call.warn, partial(progress_bar, label), may_ask())


def _print(call: Call, outcome: "Outcome", verb: str, direction: str, as_json: bool) -> None:
    if as_json:
        return call.print_json(outcome)
    host, merged = harmless(outcome.host), outcome.merged
    if not outcome.sent.total:
        return call.print(f"nothing new to {'send' if direction == 'to' else 'take'} {direction} {host}")
    call.print(f"{verb} {direction} {host}: {_in_words(outcome.sent)}")
    counts = {"added": merged.added, "updated": merged.updated, "removed": merged.removed}
    counts |= {"already known": merged.known, "waiting for what they refer to": merged.waiting}
    lines = [(sum(by_kind.values()), words) for words, by_kind in counts.items()]
    for number, words in lines + [
        (number, f"skipped: {reason}") for reason, number in merged.skipped.items()
    ]:
        if number:
            call.print(f"{number:>9,}  {harmless(words)}")
    return None


def _in_words(summary: "Summary") -> str:
    kinds = [
        counted(number, _NOUNS.get(kind, kind)) for kind, number in Counter(summary.by_kind).most_common()
    ]
    by_project = Counter(summary.by_project).most_common()
    projects = [f"{number:,} in {name or 'no project'}" for name, number in by_project]
    return harmless(f"{', '.join(kinds)}; {size_in_words(summary.bytes)}{some_of(projects)}")
