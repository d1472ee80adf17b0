"""mw fact."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from ..core.errors import UsageError
from ..core.ids import Ref
from ..core.wording import counted, harmless
from ..recall.display import Display
from . import arguments
from .call import Call, json_option
from .notes.remembering import origin_of, text_and_ttl
from .options import limit_option
from .printing import indented, print_rows

if TYPE_CHECKING:
    from ..knowledge.facts.explaining import Explanation
    from ..knowledge.facts.recalling import Timeline, Times
    from ..knowledge.facts.records import Fact

_SETTLING = "`mw memory supersede OLD NEW` settles it, and `mw contradictions reject FLAG` keeps both"
_user = click.option("--user", help="Whose facts. Those of no user count for everyone.")
_world = click.option("--world", metavar="PATH", help="Only this world and those below it.")
_valid = click.option("--valid-time", metavar="TIME", help="What was true then.")
_recorded = click.option("--recorded-time", metavar="TIME", help="What was believed then.")


@click.group(invoke_without_command=True, epilog="Example: mw fact add 'I prefer tea'")
@json_option
@click.pass_context
def fact(context: click.Context, as_json: bool) -> None:
    """Keep facts with when they were true, and recall those that hold."""
    arguments.list_by_default(context, recall, as_json)


@fact.command(epilog="Example: mw fact add 'The staging port is 8443' --world work --ground c:12")
@click.argument("words", nargs=-1, metavar="[TEXT] [ttl:AGE]")
@click.option("--text", help="The same as TEXT.")
@click.option("--user", help="Who said it.")
@click.option(
    "--world", default="memory", metavar="PATH", show_default=True, help="A scope, like work/infra."
)
@click.option("--at", metavar="TIME", help="When it was said, if not now.")
@click.option("--valid-from", metavar="TIME", help="When it became true, or will.")
@click.option("--valid-to", metavar="TIME", help="When it stopped being true, or will.")
@click.option("--external", is_flag=True, help="It is evidence from outside, not a belief.")
@click.option("--source", help="Where the evidence is from. Implies --external.")
@click.option("--confidence", type=float, metavar="0..1", help="The default is 1, or 0.7 if external.")
@click.option("--ground", multiple=True, metavar="ID", help="A command or external fact that shows it.")
@click.option("--topic", help="Of the facts on one topic, only the latest holds.")
@click.option("--supersedes", metavar="n:ID", help="The fact that it replaces.")
@click.option("--on-conflict", default="auto", metavar="HOW", help="auto, supersede, contradict or none.")
@click.option("--entity", "entities", multiple=True, metavar="NAME[:TYPE]", help="What it is about.")
@click.option("--alias", "aliases", multiple=True, metavar="ALIAS=NAME", help="Two names of one entity.")
@json_option
@click.pass_obj
def add(call: Call, words: tuple[str, ...], ground: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Save a fact. It may supersede or contradict one about the same thing."""
    from ..knowledge.facts.adding import Statement, add_fact

    text, ttl_ms = text_and_ttl(call, words)
    given["text"] = _once((text,) if text else (), given["text"], "--text")
    given |= {field: _time(call, given[field], field) for field in ("at", "valid_from", "valid_to")}
    given["supersedes"] = None if given["supersedes"] is None else arguments.row(given["supersedes"], "note")
    statement = Statement(
        ttl_ms=ttl_ms, grounds=tuple(Ref.parse(each, "command") for each in ground), **given
    )
    added = add_fact(call.current_store(), statement, origin_of(call))
    if as_json:
        return call.print_json(added)
    state = f" ({added.fact.state})" * (added.fact.state != "active")
    call.print(f"{'added' if added.outcome == 'added' else 'known already as'} {added.fact.ref}{state}")
    return _print_relations(call, added)


@fact.command(epilog="Example: mw fact recall 'what did I prefer' --mode historical --valid-time 2026-01-02")
@click.argument("words", nargs=-1, metavar="[QUERY]")
@click.option("--query", help="The same as QUERY. With none, the latest facts are shown.")
@click.option(
    "--mode", default="strict", help="strict (the default), historical, associative or world_grounded."
)
@_user
@_world
@_valid
@_recorded
@click.option("--at", metavar="TIME", help="Both of those times.")
@limit_option(10, "--k")
@json_option
@click.pass_obj
def recall(call: Call, words: tuple[str, ...], mode: str, limit: int, as_json: bool, **given: Any) -> None:
    """Find the facts that hold, or that held."""
    from ..knowledge.facts import recalling

    query = _once(words, given["query"], "--query")
    scope = recalling.Scope(user=given["user"], world=given["world"])
    found = recalling.recall(call.store(), query, mode, scope=scope, times=_times(call, given), limit=limit)
    if as_json:
        return call.print_json(found)
    _print_facts(call, found.items, "" if found.withheld else "no fact was found")
    for each in found.withheld:
        call.print(f"withheld {each.fact.ref}, {each.reason}:\n{indented(each.fact.text)}")
    return call.print(_SETTLING) if any(each.fact.contradicted_by for each in found.withheld) else None


@fact.command(epilog="Example: mw fact explain n:5")
@click.argument("words", nargs=-1, metavar="[ID]")
@click.option("--id", "given", metavar="ID", help="The same as ID.")
@json_option
@click.pass_obj
def explain(call: Call, words: tuple[str, ...], given: str | None, as_json: bool) -> None:
    """Show a fact with its times, its claim, its evidence and its rivals."""
    from ..knowledge.facts import explaining

    found = explaining.explain(call.store(), arguments.row(_once(words, given, "--id"), "note"))
    if as_json:
        return call.print_json(found)
    shown, display = found.fact, Display(call.caller)
    about = [shown.ref, shown.state, shown.world, shown.zone, shown.user and f"user {shown.user}"]
    call.print(display.paint(harmless(" · ".join(filter(None, about))), "dim"))
    call.print(indented(shown.text))
    claim = shown.claim
    rows = {
        "true": _period(call, shown.valid_from, shown.valid_to),
        "believed": _period(call, shown.recorded_at, shown.superseded_at),
        "confidence": f"{shown.confidence:g}",
        "source": shown.source,
        "claim": claim and f"{claim.subject} | {'not ' * claim.negated}{claim.predicate} | {claim.object}",
        "entities": ", ".join(shown.entities),
    }
    print_rows(call, [(name, value) for name, value in rows.items() if value], "")
    return _print_relations(call, found)


@fact.command(epilog="Example: mw fact timeline --entity 'Alice Chen' --valid-time 2026-01-02")
@click.argument("words", nargs=-1, metavar="[ENTITY]")
@click.option("--entity", help="The same as ENTITY: a name, an alias or an id.")
@_user
@_world
@_valid
@_recorded
@limit_option(50, "--k")
@json_option
@click.pass_obj
def timeline(call: Call, words: tuple[str, ...], limit: int, as_json: bool, **given: Any) -> None:
    """List the facts about an entity, or all facts, in the order in which they became true."""
    from ..knowledge.facts import recalling

    entity = _once(words, given["entity"], "--entity")
    scope = recalling.Scope(user=given["user"], world=given["world"])
    found = recalling.timeline(
        call.store(), entity or None, scope=scope, times=_times(call, given), limit=limit
    )
    return call.print_json(found) if as_json else _print_timeline(call, found)


@fact.command(epilog="Example: mw fact worlds --zone exocortex")
@click.option("--zone", help="Only those with beliefs (endocortex), evidence (exocortex) or both (mixed).")
@limit_option(100, "--k")
@json_option
@click.pass_obj
def worlds(call: Call, zone: str | None, limit: int, as_json: bool) -> None:
    """Show the tree of worlds."""
    from ..knowledge.facts.worlds import tree

    found = tree(call.store(), zone=zone, limit=limit)
    if as_json:
        return call.print_json(found)
    rows = [
        ("  " * each.name.count("/") + each.name, each.zone, counted(each.total, "fact")) for each in found
    ]
    return print_rows(call, rows, "no worlds; `mw fact add TEXT --world NAME` makes one")


@fact.command(epilog="Example: mw fact entities 'Alice Chen'")
@click.argument("words", nargs=-1, metavar="[NAME]")
@click.option("--query", help="The same as NAME.")
@limit_option(20, "--k")
@json_option
@click.pass_obj
def entities(call: Call, words: tuple[str, ...], query: str | None, limit: int, as_json: bool) -> None:
    """Say which entity a name stands for, or list the latest ones."""
    from ..knowledge.facts import entities

    name = _once(words, query, "--query")
    found = entities.resolve(call.store(), name) if name else entities.newest(call.store(), limit)
    if as_json:
        return call.print_json(found)
    if isinstance(found, list):
        listed = [("", each) for each in found]
    else:
        listed = [("resolved", found.entity)] if found.entity else []
        listed += [("candidate", each) for each in found.candidates]
    rows = [
        (label, each.id, each.type, counted(each.mentions, "mention"), " = ".join([each.name, *each.aliases]))
        for label, each in listed
    ]
    return print_rows(call, rows, "that name is new" if name else "no fact names an entity")


def _once(words: tuple[str, ...], value: str | None, flag: str) -> str:
    if words and value is not None:
        raise UsageError(f"{flag} and an argument are both given; put the whole value in quotes")
    return " ".join(words) or value or ""


def _time(call: Call, value: str | None, field: str) -> int | None:
    from ..knowledge.inputs import instant

    zone = call.zone
    return None if value is None else instant(value, f"--{field.replace('_', '-')}", zone)


def _times(call: Call, given: dict[str, Any]) -> "Times":
    from ..knowledge.facts.recalling import Times

    at, valid, recorded = (
        _time(call, given.get(field), field) for field in ("at", "valid_time", "recorded_time")
    )
    return Times(valid=at if valid is None else valid, recorded=at if recorded is None else recorded)


def _period(call: Call, start: Any, end: Any) -> str:
    time = Display(call.caller).time
    return f"{time(start)} to {time(end)}" if end else f"since {time(start)}"


def _print_facts(call: Call, facts: "Iterable[Fact]", when_empty: str) -> None:
    rows = [
        (
            each.ref,
            _period(call, each.valid_from, each.valid_to),
            each.state * (each.state != "active"),
            each.world * (each.world != "memory"),
            each.user or "",
            ",".join(evidence.ref for evidence in each.evidence[:1]),
            each.text,
        )
        for each in facts
    ]
    if rows or when_empty:
        print_rows(call, rows, when_empty)


def _print_timeline(call: Call, found: "Timeline") -> None:
    _print_facts(call, found.entries, "no facts; `mw fact add TEXT` saves one")
    for title, facts in (
        ("true then", found.world_truth_at_time),
        ("believed then", found.agent_belief_at_time),
    ):
        if facts is not None:
            call.print(f"\n{title}:" + " nothing" * (not facts))
            _print_facts(call, facts, "")


def _print_relations(call: Call, found: "Explanation") -> None:
    rows = [("supersedes", each.ref, each.text) for each in found.supersedes]
    rows += [("superseded by", each.ref, each.text) for each in [found.superseded_by] if each]
    rows += [
        (f"contradicts (flag {each.flag})", each.fact.ref, each.fact.text) for each in found.contradictions
    ]
    rows += [("grounded by", each.ref, each.summary) for each in found.fact.evidence]
    if rows:
        print_rows(call, rows, "")
    if found.contradictions:
        call.print(_SETTLING)
