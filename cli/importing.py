"""mw import."""

import os
import shlex
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from ..core.errors import MwError, UsageError
from ..core.wording import counted, harmless
from ..recall.display import Display
from .call import Call, json_option
from .consent import dry_run_option
from .progress import progress_bar

if TYPE_CHECKING:
    from ..sync.imports import Report


@click.command(
    "import", epilog="Examples: mw import, mw import ~/.zsh_history, mw import --dry-run demo.cast"
)
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--format", "format_name", metavar="NAME", help="What it is, when its content does not tell.")
@dry_run_option
@json_option
@click.pass_obj
def import_(
    call: Call, paths: tuple[str, ...], format_name: str | None, dry_run: bool, as_json: bool
) -> None:
    """Bring in shell history, recordings, bundles and other tools' memory. No PATH lists what is here."""
    from ..ingest.saving import index_all
    from ..sync.imports import import_path

    if not paths:
        if format_name:
            raise UsageError("--format needs a PATH")
        _list_usual(call, as_json)
        return
    store, reports, problems = call.current_store(), [], []
    for path in paths:
        try:
            with progress_bar(harmless(os.path.basename(path))) as progress:
                report = import_path(store, path, format_name=format_name, dry_run=dry_run, progress=progress)
                index_all(store)
        except UsageError:
            raise
        except MwError as error:
            problems.append(harmless(str(error)))
            continue
        reports.append(report)
        for warning in report.warnings:
            call.warn(warning)
        if not as_json:
            print_report(call, report)
    if as_json:
        call.print_json(reports)
    for problem in problems[:-1]:
        call.warn(problem)
    if problems:
        raise MwError(problems[-1])


def print_report(call: Call, report: "Report") -> None:
    verb = "would add" if report.dry_run else "added"
    added = f"{verb} {_amounts(report.added)}" if +report.added else "nothing new"
    call.print(f"{Display(call.caller).path(report.path)} ({report.format}): {added}")
    lines = [(report.known.total(), "already here"), (report.redacted, "with secrets masked")]
    lines += [
        (report.updated.total(), "with a later state"),
        (report.removed.total(), "removed, as they were there"),
    ]
    lines += [(number, f"skipped: {reason}") for reason, number in report.skipped.most_common()]
    for number, words in lines:
        if number:
            call.print(f"{number:>9,}  {harmless(words)}")


def _amounts(counts: Counter[str]) -> str:
    return ", ".join(
        counted(1, noun.removesuffix("s")) if number == 1 else f"{number:,} {noun}"
        for noun, number in (+counts).items()
    )


def _list_usual(call: Call, as_json: bool) -> None:
    import apsw

    from ..core.amounts import size_in_words
    from ..sync.imports import Probe, formats, recognise

    found = {}
    for path in (path for each in formats() for path in each.usual_paths(call.caller.home)):
        with suppress(OSError, MwError, apsw.Error):
            if its_format := recognise(probe := Probe(path)):
                found.setdefault(probe.path, {"path": path, "format": its_format.name, "bytes": probe.size})
    if as_json:
        call.print_json(list(found.values()))
        return
    for each in found.values():
        size = size_in_words(each["bytes"])
        call.print(f"{each['format']:<12} {size:>9}  {Display(call.caller).path(each['path'])}")
    if found:
        command = harmless(shlex.join(each["path"] for each in found.values()))
        call.print(f"nothing was imported; to bring it all in: mw import {command}")
    else:
        call.print("nothing to import was found in the usual places; name a file: mw import PATH")
