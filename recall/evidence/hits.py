"""A search's hits as a digest."""

from collections.abc import Mapping

from ...core.wording import harmless
from ...store.database import Store
from ..history import far_machine
from ..search import Hit
from .digest import Digest, Draft
from .sections import outcome, when

MORE = "`read_output` takes an id, and reads the whole of one."
_LONGEST_COMMAND = 300


def hits_digest(
    store: Store, hits: list[Hit], *, budget: int, machines: Mapping[str, str] | None = None
) -> Digest:
    """When not all fits, every hit keeps its command and snippet before any keeps its directory.

    `machines` says where each hit was recorded that is in another machine's store, by its `ref`.
    """
    draft = Draft(store.data, budget)
    for order, hit in enumerate(hits):
        section, rank = draft.section(_heading(hit), hit.ref), order / 8
        command = draft.redacted(hit.command or "", command=True)
        draft.quote(
            section, "command", command[:_LONGEST_COMMAND] + "…" * (len(command) > _LONGEST_COMMAND), rank
        )
        draft.quote(section, "directory", hit.cwd, rank + 3)
        machine = machines[hit.ref] if machines and hit.ref in machines else far_machine(store, hit.id)
        draft.quote(section, "from another machine", machine, rank + 1)
        draft.quote(section, "agent", None if hit.agent == "terminal" else hit.agent, rank + 3)
        draft.quote(section, "conversation", hit.conversation, rank + 1)
        draft.quote(section, "text", None if hit.snippet == hit.command else hit.snippet, rank)
        draft.quote(section, "loose match", hit.loose, rank)
        for each in hit.explanation.signals if hit.explanation else ():
            share = f"{each.value:.2f} at weight {each.weight:.2f} gives {each.contribution:+.3f}"
            draft.quote(section, each.name, f"{share}: {each.reason}", 4 + order)
        if hit.feedback and hit.feedback.net:
            draft.quote(
                section, "feedback", f"net {hit.feedback.net:+d}, nudge {hit.feedback.nudge:+.2f}", rank
            )
    return draft.finish("Search hits, best first", MORE if hits else "Nothing was found.")


def _heading(hit: Hit) -> str:
    facts = [hit.ref, hit.source, f"{hit.score:.0%}", when(hit.created_at)]
    if hit.source == "command":
        facts.append(outcome(hit.exit_code, hit.status))
    if hit.role:
        facts.append(hit.role)
    if hit.count > 1:
        facts.append(f"{hit.count}{'+' * hit.count_is_partial} times")
    # Another machine's words must not start a line.
    return harmless(", ".join(facts))
