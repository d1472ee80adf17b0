"""mw doctor."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from ..core.errors import UsageError
from ..core.records import moment
from ..core.wording import harmless
from ..recall.display import Display
from .call import Call, json_option

if TYPE_CHECKING:
    from .installation.findings import Finding

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.group(
    invoke_without_command=True,
    subcommand_metavar="[capture]",
    epilog="Examples: mw doctor, mw doctor --skipped",
)
@click.option(
    "--quick", is_flag=True, help="Do not test the MCP server, and scan only the start of the store."
)
@click.option("--skipped", is_flag=True, help="List the agents' hook calls that stored nothing, and why.")
@json_option
@click.pass_context
def doctor(context: click.Context, quick: bool, skipped: bool, as_json: bool) -> None:
    """Check the installation, changing nothing. Each failed check names its fix."""
    if context.invoked_subcommand is not None:
        if skipped:
            raise UsageError(f"--skipped does not go with {context.invoked_subcommand}")
    elif skipped:
        _list_skips(context.obj, as_json)
    else:
        from .installation.checks import examine

        _report(context, examine(context.obj, quick=quick), as_json)


@doctor.command(epilog="Example: mw doctor capture")
@json_option
@click.pass_context
def capture(context: click.Context, as_json: bool) -> None:
    """Record and find one command in a real shell, in a temporary directory. Then read your wiring."""
    from .installation.checks import examine_capture
    from .installation.probe import probe

    findings = [*probe(), *examine_capture(context.obj)]
    _report(context, findings, as_json or bool(context.parent and context.parent.params["as_json"]))


def show_findings(call: Call, findings: "Iterable[Finding]") -> None:
    display, section = Display(call.caller), ""
    for finding in findings:
        if finding.section != section:
            call.print(f"\n{display.paint(section := finding.section, 'bold')}")
        status = display.paint(finding.status.ljust(7), _COLOURS[finding.status])
        call.print(f"{status}  {finding.check:<15}  {harmless(finding.detail)}")
        if finding.fix:
            call.print(f"{'fix:':>24}  {harmless(finding.fix)}")


def all_passed(findings: "Iterable[Finding]") -> bool:
    return all(finding.status != "failed" for finding in findings)


def _list_skips(call: Call, as_json: bool) -> None:
    from ..hooks.agents.skips import recent_skips

    display = Display(call.caller)
    skips = [(moment(each.at), each) for each in recent_skips(call.data)]
    if as_json:
        call.print_json([each._asdict() | {"at": at} for at, each in skips])
    elif not skips:
        call.print("no hook call has been skipped")
    else:
        for at, each in skips:
            call.print(f"{display.time(at)}  {harmless(each.client):<9}  {harmless(each.reason)}")


def _report(context: click.Context, found: "Iterable[Finding]", as_json: bool) -> None:
    findings = list(found)
    if as_json:
        context.obj.print_json({"ok": all_passed(findings), "checks": findings})
    else:
        show_findings(context.obj, findings)
    context.exit(0 if all_passed(findings) else 1)
