"""mw integrate."""

from typing import Any

import click

from ..core.calls import agent_named
from ..core.config import load_config
from ..core.errors import UsageError
from .call import Call, json_option
from .consent import dry_run_option

_EXAMPLES = """\b
Examples:
  mw integrate claude
  mw integrate codex --all
  mw integrate cursor --capture --dry-run
  mw integrate rho --skill ./SKILL.md"""


@click.command(epilog=_EXAMPLES)
@click.argument("client", required=False)
@click.option("--mcp", is_flag=True, help="The MCP server.")
@click.option("--capture", is_flag=True, help="The hook, which records commands and gives hints.")
@click.option("--skill", is_flag=False, flag_value="", metavar="[FILE]", help="Our skill, or this SKILL.md.")
@click.option("--all", "everything", is_flag=True, help="All three.")
@click.option("--config", metavar="FILE", help="Put the MCP server in this file.")
@click.option("--hooks-file", metavar="FILE", help="Put the hook in this file.")
@click.option("--skills-dir", metavar="DIR", help="Put the skill under this directory.")
@click.option(
    "--http",
    is_flag=False,
    flag_value="",
    metavar="[URL]",
    help="For Rho: reach the MCP server over HTTP.",
)
@click.option("--token", metavar="TOKEN", help="The bearer token for --http.")
@dry_run_option
@click.option("--check", is_flag=True, help="Change nothing, and exit 1 unless it is wired.")
@click.option("--revert", is_flag=True, help="Undo what the same command did.")
@json_option
@click.pass_context
def integrate(
    context: click.Context,
    client: str | None,
    dry_run: bool,
    check: bool,
    revert: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Wire a coding agent to mw. With no CLIENT, show what is detected and wired.

    CLIENT is claude, codex, cursor, gemini, copilot, opencode, pi, rho, hermes, delphin or codewhale, or
    shared for the skill that Codex, OpenCode and Pi all read.
    """
    from .installation import agents
    from .installation.guides import GUIDES

    call: Call = context.obj
    if options["http"] == "":
        options["http"] = f"http://127.0.0.1:{load_config(call.data.config).serve.port}/mcp"
    wanted = agents.Wanted(**options)
    if check and (dry_run or revert):
        raise UsageError("--check goes with neither --dry-run nor --revert")
    if client is None:
        if revert or wanted != agents.Wanted():
            raise UsageError("name a client, as in `mw integrate claude`")
        return agents.show_overview(call, as_json)
    name = agent_named(client).lower()
    if name in GUIDES:
        if revert or wanted != agents.Wanted():
            raise UsageError(f"mw edits nothing for {name}; `mw integrate {name}` says what to do")
        return GUIDES[name](call, as_json)
    targets = agents.chosen_targets(call, name, wanted, revert=revert, writes=not (dry_run or check))
    if check:
        report = agents.check(call, targets)
    else:
        report = agents.change(call, targets, revert=revert, dry_run=dry_run)
    if as_json:
        call.print_json(report)
    else:
        agents.show_report(call, report)
    return context.exit(0 if report.ok else 1)
