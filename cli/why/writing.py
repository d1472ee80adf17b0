"""The commands of `mw why` that change something, or use the caller's files."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import click

from ...core.errors import MwError, UsageError
from ...core.odd_paths import require_utf8
from ...core.wording import counted, harmless
from ..call import Call, json_option
from ..consent import dry_run_option, require_consent
from ..mempalace import warn_of_copies
from ..notes.remembering import origin_of
from ..printing import confirm
from ..text_input import read_text
from .files import LARGEST_SUMMARY, edited
from .reading import filter_options, wanted_by

_LARGEST_EXPORT = 1 << 30
_summary_option = click.option(
    "--summary-file",
    "path",
    metavar="FILE",
    help="Its text, or - for standard input. Left out, an editor opens.",
)


@click.command(epilog="Example: mw why save --commit HEAD --summary-file memory.md")
@click.option(
    "--commit", default="HEAD", metavar="REF", help="The commit that it explains. The default is HEAD."
)
@_summary_option
@json_option
@click.pass_obj
def save(call: Call, commit: str, path: str | None, as_json: bool) -> None:
    """Save the reasoning behind a commit.

    The summary's headings are Task, Intent, Summary, Decision and Why, and the lists Alternatives rejected,
    Risks, Follow-ups and Tags. All are optional.
    """
    from ...knowledge.decisions import saving, summary
    from ...knowledge.decisions.checkout import Checkout
    from ...knowledge.decisions.records import Reasoning

    sha = Checkout(require_utf8(call.caller.cwd)).commit(commit).sha
    with _summary(path, summary.render(Reasoning(), for_editing=True)) as text:
        store, checkout = call.current_store(), Checkout(call.caller.cwd)
        saved = saving.save(store, saving.read_summary(store, text), origin_of(call), checkout, revision=sha)
    for warning in saved.warnings:
        call.warn(warning)
    decision = saved.decision
    place = f"{sha[:8]} of {harmless(checkout.name)}, with {counted(len(decision.files), 'file')}"
    confirm(call, decision, f"saved {decision.ref} for commit {place}", as_json)


@click.command(epilog="Example: mw why edit n:5")
@click.argument("name", metavar="ID")
@_summary_option
@json_option
@click.pass_obj
def edit(call: Call, name: str, path: str | None, as_json: bool) -> None:
    """Change a decision in $VISUAL or $EDITOR. The new version supersedes the old."""
    from ...knowledge.decisions import saving, summary
    from ...knowledge.decisions.records import decision_of

    store = call.current_store()
    old = new = decision_of(saving.editable(store, name))
    with _summary(path, draft := summary.render(old, for_editing=True)) as text:
        if text.strip() != draft.strip():
            new = saving.edit(store, old.ref, saving.read_summary(store, text), origin_of(call))
    confirm(
        call, new, f"{new.ref} supersedes {old.ref}" if new.id != old.id else "nothing was changed", as_json
    )


@click.command(epilog="Example: mw why rm n:5 --force")
@click.argument("names", nargs=-1, required=True, metavar="ID...")
@click.option("--force", "--yes", "-f", is_flag=True, help="Do not ask.")
@json_option
@click.pass_obj
def rm(call: Call, names: tuple[str, ...], force: bool, as_json: bool) -> None:
    """Remove decisions, with all their versions, from every file."""
    from ...knowledge.decisions import listing, saving
    from ...knowledge.decisions.records import decision_of
    from ...knowledge.decisions.summary import headline

    store = call.current_store()
    if not force:
        found = [decision_of(listing.named(store, name)) for name in names]
        require_consent(
            "remove " + ", ".join(f'{each.ref} "{harmless(headline(each)[:60])}"' for each in found)
        )
    refs = [f"n:{note_id}" for note_id in saving.remove(store, names)]
    warn_of_copies(call)
    confirm(call, {"removed": refs}, f"removed {', '.join(refs)}", as_json)


@click.command(
    epilog="Examples: mw why export > backup.json, mw why export --repo --format md --output why.md"
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(["json", "md", "markdown"], case_sensitive=False),
    default="json",
    help="The default is json.",
)
@click.option("--output", "-o", metavar="FILE", help="Write to this file.")
@filter_options
@json_option
@click.pass_obj
def export(call: Call, kind: str, output: str | None, as_json: bool, **filters: Any) -> None:
    """Print the active decisions, as JSON that Whyline imports too, or as Markdown."""
    from ...core.files import replace_file
    from ...knowledge.decisions import exchange

    if as_json and kind != "json":
        raise UsageError("--json does not go with --format md")
    wanted = wanted_by(call, **filters)
    content = (exchange.as_json if kind == "json" else exchange.as_markdown)(call.current_store(), wanted)
    if output is None or output == "-":
        call.write(content)
    elif os.path.exists(output) and not os.path.isfile(output):
        raise MwError(f"{output} is not a file; leave --output out to print the export")
    else:
        replace_file(output, content)
        confirm(call, {"path": output}, f"wrote {harmless(output)}", as_json)


@click.command("import", epilog="Example: mw why import backup.json")
@click.argument("path", metavar="FILE")
@click.option("--skip-invalid", is_flag=True, help="Import the good records even if some are not.")
@json_option
@click.pass_obj
def import_decisions(call: Call, path: str, skip_invalid: bool, as_json: bool) -> None:
    """Read a JSON export of ours or Whyline's. Decisions that are here already are skipped."""
    from ...knowledge.decisions.exchange import import_json

    text = read_text(path, _LARGEST_EXPORT)
    done = import_json(call.current_store(), text, origin_of(call), skip_invalid=skip_invalid)
    for problem in done.invalid:
        call.warn(problem)
    line = f"imported {done.imported:,}, skipped {done.skipped:,} already here, {len(done.invalid):,} invalid"
    confirm(call, done, line, as_json)


@click.command(epilog="Examples: mw why install --hook, mw why install --revert")
@click.option("--hook", is_flag=True, help="Also remind you after each commit.")
@dry_run_option
@click.option("--revert", is_flag=True, help="Take it all out again.")
@json_option
@click.pass_context
def install(context: click.Context, **options: bool) -> None:
    """Have Claude Code search and save decisions in this repository."""
    from ..installation import decisions

    context.exit(0 if decisions.install(context.obj, **options) else 1)


def _summary(path: str | None, draft: str) -> AbstractContextManager[str]:
    return edited(draft) if path is None else nullcontext(read_text(path, LARGEST_SUMMARY))


COMMANDS = (save, edit, rm, export, import_decisions, install)
