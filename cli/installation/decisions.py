"""`mw why install`, and the check of it in `mw doctor`."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import MwError
from ...core.odd_paths import require_utf8
from ...core.wording import harmless
from ...hooks.integrations import decisions
from ...hooks.integrations.programs import SERVER_PROGRAM
from ...knowledge.decisions.checkout import Checkout
from ..call import Call
from .agents import integrator
from .findings import Finding, failed, fine, warning

_STATES = {"wired": "already there", "missing": "not there", "foreign": "not ours, so left as it is"}
_VERBS = {"created": "create", "updated": "update", "removed": "remove"}


def install(call: Call, *, hook: bool, revert: bool, dry_run: bool, as_json: bool) -> bool:
    """Returns whether all is as asked."""
    checkout = Checkout(require_utf8(call.caller.cwd))
    items = decisions.items_of(checkout.root, checkout.git.hooks_directory() if hook or revert else None)
    if revert:
        # Someone else's hook may be a binary.
        items = items[:3] + [each for each in items[3:] if _has_reminder(call, each)]
    for item in items:
        # A cloned repository chooses where its links lead.
        if item.part != "hook" and not item.path.resolve().is_relative_to(checkout.root):
            raise MwError(f"{item.path} leads out of the repository; replace the link with a file")
    outcomes = decisions.change(call.data, items, revert=revert, dry_run=dry_run)
    is_done = revert or all(each.state != "foreign" for each in outcomes)
    notes = [] if revert else list(_notes(call, checkout, outcomes))
    if as_json:
        call.print_json({"ok": is_done, "parts": outcomes, "notes": notes, "dry_run": dry_run})
        return is_done
    for each in outcomes:
        done = f"would {_VERBS[each.change]}" if each.change and dry_run else each.change
        path = each.path.removeprefix(f"{checkout.root}/")
        call.print(f"{each.name:<12}  {harmless(path):<27}  {done or _STATES.get(each.state, each.state)}")
    for note in notes:
        call.print(harmless(note))
    return is_done


def check(call: Call) -> Iterator[Finding]:
    if not (checkout := Checkout.around(call.caller.cwd)):
        return
    found = decisions.inspect(call.data, decisions.items_of(checkout.root))
    if all(each.state in ("missing", "unreadable") for each in found):
        yield fine(f"not wired in {checkout.name}; `mw why install` adds them")
        return
    if problem := _path_problem(call):
        yield failed(problem, f"put {integrator(call).programs.directory} first on PATH")
    for each in found:
        if each.problem:
            yield warning(each.problem, "correct the file, then run `mw why install`")
        elif each.state == "foreign":
            yield warning(
                f"{decisions.SERVER} in {each.path} is not ours", "remove it, then run `mw why install`"
            )
        elif each.state != "wired":
            yield warning(f"{each.name} in {each.path}: {each.state}", "mw why install")
    if not problem and all(each.state == "wired" for each in found):
        yield fine(f"wired in {checkout.root}")


def _has_reminder(call: Call, item: decisions.Item) -> bool:
    return decisions.inspect(call.data, [item])[0].state in ("wired", "outdated")


def _notes(call: Call, checkout: Checkout, outcomes: list[decisions.Outcome]) -> Iterator[str]:
    if problem := _path_problem(call):
        yield f"{problem}; put {integrator(call).programs.directory} first on it"
    for hook in outcomes[3:]:
        if hook.state == "foreign":
            yield "the hook is not a plain, executable shell script; add a reminder to it yourself"
        elif not Path(hook.path).is_relative_to(checkout.root) and ".git" not in Path(hook.path).parts:
            yield f"core.hooksPath is {Path(hook.path).parent}, which other repositories may share"
    if any(each.change for each in outcomes[:2]):
        yield "commit .mcp.json and CLAUDE.md to share them; `mw memory pending` lists what agents have saved"
        yield "`mw why install --revert` undoes this; `mw uninstall` leaves repositories as they are"


def _path_problem(call: Call) -> str | None:
    if not (program := shutil.which(SERVER_PROGRAM)):
        return f"{SERVER_PROGRAM} is not on PATH, where .mcp.json expects it"
    return None if integrator(call).programs.includes(program) else f"{program}, first on PATH, is not ours"
