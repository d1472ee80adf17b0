"""mw doctor."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from .call import Call, json_option
from .display import Display, harmless

if TYPE_CHECKING:
    from .installation.findings import Finding

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.group(invoke_without_command=True, subcommand_metavar="[capture]")
@json_option
@click.pass_context
def doctor(context: click.Context, as_json: bool) -> None:
    """Check the installation, changing nothing. Each failed check names its fix."""
    if context.invoked_subcommand is None:
        from .installation.checks import examine

        _report(context, examine(context.obj), as_json)


@doctor.command()
@json_option
@click.pass_context
def capture(context: click.Context, as_json: bool) -> None:
    """Record one command in a real shell and find it again, all in a temporary directory."""
    from .installation.probe import probe

    _report(context, probe(), as_json or bool(context.parent and context.parent.params["as_json"]))


def show_findings(call: Call, findings: "Iterable[Finding]") -> None:
    display = Display(call.caller)
    for finding in findings:
        status = display.paint(finding.status.ljust(7), _COLOURS[finding.status])
        call.print(f"{status}  {finding.check:<14}  {harmless(finding.detail)}")
        if finding.fix:
            call.print(f"{'fix:':>23}  {harmless(finding.fix)}")


def all_passed(findings: "Iterable[Finding]") -> bool:
    return all(finding.status != "failed" for finding in findings)


def _report(context: click.Context, found: "Iterable[Finding]", as_json: bool) -> None:
    findings = list(found)
    if as_json:
        context.obj.print_json({"ok": all_passed(findings), "checks": findings})
    else:
        show_findings(context.obj, findings)
    context.exit(0 if all_passed(findings) else 1)
