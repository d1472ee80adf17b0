"""mw context, agent, handoff and github context."""

from typing import TYPE_CHECKING

import click
import msgspec

from ...core.errors import UsageError
from ...core.ids import Ref
from ...core.wording import harmless
from ..arguments import parse_refs
from ..call import Call, json_option
from ..options import limit_option
from .options import budget_option, current_session

if TYPE_CHECKING:
    from ...recall.evidence.digest import Digest


@click.command(epilog="Examples: mw context project:demo, mw context --last-error")
@click.argument("named", required=False, metavar="[project:NAME]")
@click.option("--project", metavar="NAME", help="The same as project:NAME.")
@click.option("--machine", metavar="NAME", help="Only failures from this machine.")
@click.option(
    "--agent", "agent_name", metavar="NAME", help="Only this agent's failures. People are `terminal`."
)
@click.option("--last-error", is_flag=True, help="Only the last failure, in depth.")
@limit_option(8, most=1000, help="At most this many each of failures, lessons and sessions.")
@budget_option(4000)
@json_option
@click.pass_obj
def context(
    call: Call,
    named: str | None,
    project: str | None,
    machine: str | None,
    agent_name: str | None,
    last_error: bool,
    limit: int,
    budget: int,
    as_json: bool,
) -> None:
    """Print recent failures, their fixes and lessons, for an agent."""
    from ...recall.evidence import briefs, failures

    if named is not None and project is not None:
        raise UsageError("the project is given twice")
    store = call.current_store()
    scope = failures.Scope(project if named is None else named, machine, agent_name)
    if last_error:
        failure = failures.last_failure(store, scope, terminal=call.caller.session)
        return _print(call, briefs.failure_digest(store, failure, budget=budget), as_json)
    return _print(call, briefs.context(store, scope, limit=limit, budget=budget), as_json)


@click.command(epilog="Example: mw agent 3 > session.md")
@click.argument("words", nargs=-1, metavar="[SESSION]")
@budget_option(32_000)
@json_option
@click.pass_obj
def agent(call: Call, words: tuple[str, ...], budget: int, as_json: bool) -> None:
    """Print a session as Markdown for an agent. The default is this terminal's, or else the newest."""
    from ...recall.evidence import briefs

    store = call.current_store()
    ref, *others = parse_refs(words) if words else [Ref("session", current_session(call, store))]
    if others:
        raise UsageError("agent takes one id; `mw handoff` takes several")
    _print(call, briefs.transcript(store, ref, budget=budget), as_json)


@click.command(epilog="Example: mw handoff --ids c:12,s:3 --output handoff.md")
@click.option("--ids", required=True, multiple=True, metavar="ID,ID", help="A bare number is a command's.")
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["markdown", "json"], case_sensitive=False),
    default="markdown",
    show_default=True,
    help="Of the file.",
)
@click.option("-o", "--output", required=True, metavar="FILE", help="A file that does not exist yet.")
@budget_option(32_000)
@json_option
@click.pass_obj
def handoff(
    call: Call, ids: tuple[str, ...], file_format: str, output: str, budget: int, as_json: bool
) -> None:
    """Write commands and sessions to a file for someone else."""
    from ...recall.evidence import handoff as writing

    refs = [Ref.parse(word, "command") for word in " ".join(ids).replace(",", " ").split()]
    if not refs:
        raise UsageError("--ids needs ids, such as c:12,s:3")
    if output in ("", "-"):
        raise UsageError("--output needs a file name")
    digest, record = writing.handoff(call.current_store(), refs, budget=budget)
    encoded = msgspec.json.format(msgspec.json.encode(record)) + b"\n"
    writing.save_new(output, encoded if file_format == "json" else digest.text.encode())
    if as_json:
        facts = {name: value for name, value in msgspec.structs.asdict(digest).items() if name != "text"}
        return call.print_json({"path": output, "format": file_format} | facts)
    is_cut = digest.sections_left_out or digest.lines_left_out
    return call.print(f"wrote {harmless(output)}" + "; a larger --budget would hold more" * bool(is_cut))


@click.group(epilog="Example: mw github context 42", no_args_is_help=False)
def github() -> None:
    """Read from GitHub through your own `gh`."""


@github.command("context", epilog="Example: mw github context 42 --repo cli/cli")
@click.argument("pr")
@click.option("-R", "--repo", metavar="OWNER/REPO", help="The default is this directory's.")
@click.option(
    "--timeout",
    type=click.IntRange(1, 3600),
    default=30,
    metavar="SECONDS",
    show_default=True,
    help="For gh.",
)
@budget_option(8000)
@json_option
@click.pass_obj
def github_context(call: Call, pr: str, repo: str | None, timeout: int, budget: int, as_json: bool) -> None:
    """Print a pull request with its checks and reviews. PR is a number, URL or branch. Nothing is saved."""
    from ...recall.evidence.github import pull_request_digest

    _print(call, pull_request_digest(call.data, pr, repository=repo, seconds=timeout, budget=budget), as_json)


def _print(call: Call, digest: "Digest", as_json: bool) -> None:
    if as_json:
        call.print_json(digest)
    else:
        call.write(digest.text.encode())
