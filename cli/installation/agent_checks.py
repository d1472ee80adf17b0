"""The Integrations section of `mw doctor`. It reads the clients' files, and runs none of the clients."""

import time
from collections import Counter
from collections.abc import Callable, Iterator

from ...core.errors import MwError, describe
from ...core.process import current_directory
from ...core.wording import counted
from ...hooks.agents.skips import recent_skips
from ...hooks.integrations import trust
from ...hooks.integrations.clients import CLIENTS, NAME
from ...hooks.integrations.operations import PART_NAMES, Integrator, Outcome, Target
from ...hooks.integrations.programs import SERVER_PROGRAM
from ...serve.probe import handshake
from ..call import Call
from .agents import command_for, integrator, sentence
from .findings import Finding, failed, fine, named, warning

_WEEK = 7 * 86_400


def checks(*, quick: bool) -> dict[str, Callable[[Call], Iterator[Finding]]]:
    return ({} if quick else {"mw-mcp": _server}) | {"agents": _clients, "skipped calls": _skips}


def _server(call: Call) -> Iterator[Finding]:
    program = integrator(call).programs.path(SERVER_PROGRAM)
    answer = handshake(program)
    if answer.problem:
        yield failed(f"{program} {answer.problem}", "run it to see its error, or install mw again")
    else:
        yield fine(f"answers, with {counted(len(answer.tools), 'tool')}")


def _clients(call: Call) -> Iterator[Finding]:
    wiring, absent, skills = integrator(call), [], set()
    for client in CLIENTS.values():
        # A skill of the user's own is theirs to edit.
        targets = [
            each for each in wiring.targets(client) if each.part != "skill" or each.path.parent.name == NAME
        ]
        found = list(zip(targets, wiring.inspect(targets), strict=True))
        present = {target.part for target, outcome in found if outcome.state != "missing"}
        if not client.server:
            found = [pair for pair in found if pair[1].state != "missing" and pair[0].path not in skills]
        # A skill in the shared directory is no sign of any one client.
        elif not client.is_detected and not present - {"skill"}:
            absent.append(client.name)
            continue
        for target, outcome in found:
            skills.add(target.path)
            if outcome.state != "missing" or target.part not in present:
                for finding in _findings(wiring, target, outcome):
                    yield named(f"{client.name} {PART_NAMES[target.part].split()[0]}", finding)
    if absent:
        yield fine(f"not detected: {', '.join(absent)}")


def _findings(wiring: Integrator, target: Target, outcome: Outcome) -> list[Finding]:
    command, detail = command_for(target), sentence(outcome)
    match outcome.state:
        case "missing":
            return [fine(f"not wired; `{command}` adds it")]
        case "broken":
            return [failed(detail, command)]
        case "unreadable":
            return [warning(detail, "correct the file")]
        case "foreign":
            return [warning(detail, f"to use ours, remove it there and run `{command}`")]
        case "outdated" | "disabled":
            return [warning(detail, command)]
    try:
        obstacles = trust.obstacles(target, wiring.programs, current_directory())
    except (MwError, OSError) as error:
        return [warning(f"wired, but {describe(error)}", "correct the file")]
    return [warning(f"wired, but {each.detail}", each.fix) for each in obstacles] or [fine(outcome.path)]


def _skips(call: Call) -> Iterator[Finding]:
    since = (time.time() - _WEEK) * 1000
    reasons = Counter((each.client, each.reason) for each in recent_skips(call.data) if each.at > since)
    if not reasons:
        yield fine("none in the last week")
        return
    (client, reason), count = reasons.most_common(1)[0]
    yield fine(
        f"{reasons.total()} logged in the last week, {count} from {client} because {reason}; "
        "`mw doctor --skipped` lists them"
    )
