"""How a search hit looks on a terminal."""

import re
from typing import TYPE_CHECKING

from ..core.ids import far_id
from ..core.wording import harmless
from ..recall.display import Display, age
from .call import Call

if TYPE_CHECKING:
    from ..recall.search import Hit


def print_hit(call: Call, hit: "Hit", machine: str = "", remote: str | None = None) -> None:
    display = Display(call.caller)
    words = "|".join(map(re.escape, sorted(filter(None, hit.matched), key=len, reverse=True)))

    def marked(line: str) -> str:
        if not (call.caller.colour and words):
            return line
        return re.sub(f"(?i){words}", lambda found: display.paint(found[0], "match"), line)

    outcome = hit.source if hit.command is None else display.outcome(harmless(hit.status), hit.exit_code)
    outcome = (
        f"{outcome}  {harmless(hit.agent or '')} {harmless(hit.role or '')}" if hit.conversation else outcome
    )
    agent = hit.agent != "terminal" and not hit.conversation and harmless(hit.agent or "")
    facts = [machine and f"on {harmless(machine)}", age(hit.created_at), display.path(hit.cwd), agent]
    facts.append(hit.count > 1 and f"{hit.count}{'+' * hit.count_is_partial} times")
    facts.append(hit.source == "note" and hit.status != "active" and harmless(hit.status))
    ref = far_id(hit.ref, remote)
    call.print(
        f"{display.paint(ref, 'bold')}  {outcome}  {display.paint('  '.join(filter(None, facts)), 'dim')}"
    )
    if hit.command is not None:
        call.print(f"  $ {marked(display.fit(hit.command[:1000], 4))}")
    if hit.snippet and hit.snippet != hit.command:
        for line in hit.snippet.split("\n"):
            call.print(f"    {marked(harmless(line))}")
    if hit.loose:
        call.print(display.paint(f"  loose match: {harmless(hit.loose)}", "yellow"))
    if hit.conversation:
        call.print(display.paint(f"  read on: mw chat {far_id(hit.id, remote)}", "dim"))
    elif remote:
        call.print(display.paint(f"  read on: mw show {ref}", "dim"))
    for line in _explanation(hit):
        call.print(display.paint(f"  {harmless(line)}", "dim"))


def _explanation(hit: "Hit") -> list[str]:
    if hit.explanation is None:
        return []
    signals, is_bayesian = hit.explanation.signals, hit.explanation.ranking == "bayesian"
    total = sum(signal.contribution for signal in signals)
    how = f"sigmoid({total:+.4f}), a posterior_proxy" if is_bayesian else "the weighted mean"
    lines = [f"score {hit.score:.3f} = {how}"]
    for each in signals:
        value = f"logit({each.value:.2f})" if is_bayesian else f"{each.value:.2f}"
        lines.append(f"  {each.name:<14}{each.weight:.2f} * {value}  {each.contribution:+.4f}  {each.reason}")
    if hit.feedback:
        lines.append(f"feedback: net {hit.feedback.net:+d}, nudge {hit.feedback.nudge:+.2f}")
    return lines
