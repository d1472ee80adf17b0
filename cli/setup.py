"""mw setup and mw uninstall."""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal

import click
import msgspec

from ..core.errors import MwError, UsageError, describe, did_you_mean
from ..core.wording import harmless
from ..recall.display import Display
from .call import Call, json_option
from .consent import dry_run_option, yes_option
from .doctor import all_passed, show_findings

if TYPE_CHECKING:
    from .installation.steps import Change


class _Step(msgspec.Struct):
    name: str
    status: Literal["planned", "done", "declined", "skipped", "failed"]
    messages: list[str]


class _Walk:
    """Goes through steps, telling of each. One that fails does not keep the others from their turn."""

    def __init__(self, call: Call, as_json: bool, previews: bool) -> None:
        self._call, self._as_json, self._previews = call, as_json, previews
        self.steps: dict[str, _Step] = {}

    @property
    def ok(self) -> bool:
        return all(step.status != "failed" for step in self.steps.values())

    def plan(self, name: str, planner: "Callable[[], Change | str | None]") -> "Change | None":
        try:
            change = planner()
        except (MwError, OSError) as error:
            return self.note(_Step(name, "failed", [describe(error)]))
        if isinstance(change, str):
            return self.note(_Step(name, "skipped", [change]))
        if change and self._previews:
            self.note(_Step(name, "planned", [f"would {line}" for line in change.preview]))
        return change

    def make(self, name: str, change: "Change") -> None:
        try:
            self.note(_Step(name, "done", change.make()))
        except (MwError, OSError) as error:
            self.note(_Step(name, "failed", [describe(error)]))

    def note(self, step: _Step) -> None:
        self.steps[step.name] = step
        label = Display(self._call.caller).paint(f"{step.name}:", "bold")
        for message in step.messages:
            if step.status == "failed":
                self._call.warn(f"{step.name}: {message}")
            else:
                self.say(message, f"{label} ")

    def say(self, message: str, label: str = "") -> None:
        if not self._as_json:
            self._call.print(label + harmless(message, newline="\n"))


@click.command(epilog="Examples: mw setup, mw setup --yes --quota 5GB --skip service")
@yes_option
@dry_run_option
@click.option("--quota", metavar="SIZE", help="The disk quota to offer, in place of 2GB.")
@click.option(
    "--skip",
    multiple=True,
    metavar="STEP",
    help="Leave out recording, picker, service, agents, completions or quota.",
)
@json_option
@click.pass_context
def setup(
    context: click.Context, yes: bool, dry_run: bool, quota: str | None, skip: tuple[str, ...], as_json: bool
) -> None:
    """Offer always-on recording, the picker, the service, agents' wiring, Tab completion and a quota."""
    from ..core.config import Retention
    from .installation.checks import rust_store
    from .installation.probe import probe
    from .installation.steps import OFFERS, Wishes

    call: Call = context.obj
    if unknown := set(skip) - set(OFFERS):
        raise UsageError(
            f"there is no step {min(unknown)!r}; the steps are {', '.join(OFFERS)}"
            + did_you_mean(min(unknown), OFFERS)
        )
    try:
        Retention(max_size=quota or "")
    except ValueError as error:
        raise UsageError(f"--quota: {error}") from error
    _require_an_answer(yes or dry_run, as_json)
    # With no question to answer, a preview would only say everything twice.
    walk = _Walk(call, as_json, previews=dry_run or not yes)
    for name in (name for name in OFFERS if name not in skip):
        change = walk.plan(name, partial(OFFERS[name], call.data, Wishes(quota)))
        if change and not dry_run:
            if yes or _ask(change.question, change.suggested):
                walk.make(name, change)
            else:
                walk.note(_Step(name, "declined", []))
    for finding in rust_store(call):
        walk.note(_Step("import", "skipped", [finding.detail]))
    proof = [] if dry_run else list(probe())
    ok = walk.ok and all_passed(proof)
    if as_json:
        call.print_json({"ok": ok, "steps": list(walk.steps.values()), "checks": proof})
    elif proof:
        call.print("\nOne capture, in a temporary directory:")
        show_findings(call, proof)
    context.exit(0 if ok else 1)


@click.command(epilog="Examples: mw uninstall --dry-run, mw uninstall --purge (the recordings too)")
@click.option("--purge", is_flag=True, help="Also delete the recordings and the config.")
@yes_option
@dry_run_option
@json_option
@click.pass_context
def uninstall(context: click.Context, purge: bool, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Take mw out of your shells and coding agents, and remove the service. The recordings stay."""
    from .installation.purge import deletion
    from .installation.steps import REMOVALS, what_stays

    call: Call = context.obj
    _require_an_answer(yes or dry_run, as_json)
    walk = _Walk(call, as_json, previews=True)
    removals = REMOVALS | {"data": deletion} if purge else REMOVALS
    planned = {name: walk.plan(name, partial(removal, call.data)) for name, removal in removals.items()}
    changes = {name: change for name, change in planned.items() if change}
    if not changes:
        walk.say("there is nothing to undo")
    elif not dry_run:
        if not yes and not _ask("Delete for good?" if "data" in changes else "Go ahead?", False):
            raise MwError("nothing was changed")
        for name, change in changes.items():
            # Wiring that is still in place would record again, and may need its files.
            if name == "data" and not walk.ok:
                walk.note(_Step(name, "skipped", ["kept, since a step has failed"]))
            else:
                walk.make(name, change)
    for note in () if purge else what_stays(call.data):
        walk.say(note)
    if as_json:
        call.print_json({"ok": walk.ok, "steps": list(walk.steps.values())})
    context.exit(0 if walk.ok else 1)


def _require_an_answer(given: bool, as_json: bool) -> None:
    if not given and (as_json or not os.isatty(0) or not os.isatty(1)):
        cause = "--json asks no questions" if as_json else "there is no terminal to ask on"
        raise UsageError(f"{cause}; --dry-run shows the steps, and --yes takes them")


def _ask(question: str, suggested: bool) -> bool:
    try:
        return click.confirm(question, default=suggested)
    except click.Abort:
        click.echo()
        raise KeyboardInterrupt from None
