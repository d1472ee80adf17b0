"""mw contradictions."""

from typing import TYPE_CHECKING

import click

from ...core.errors import MwError, UsageError
from ...core.ids import Ref
from ...recall.display import Display
from .. import arguments
from ..call import Call, json_option
from ..printing import confirm

if TYPE_CHECKING:
    from ...knowledge.contradictions import Flag


@click.command(
    epilog="Examples: mw contradictions n:5 n:9, mw contradictions list, mw contradictions confirm 1"
)
@click.argument("words", nargs=-1, metavar="ID ID | list | confirm FLAG | reject FLAG")
@json_option
@click.pass_obj
def contradictions(call: Call, words: tuple[str, ...], as_json: bool) -> None:
    """Flag two memories that seem to disagree, or review the flags. A flag changes no ranking."""
    from ...knowledge import contradictions

    asked = [word.lower() for word in words]
    if asked in ([], ["list"]):
        _print(call, contradictions.flags(call.store()), as_json)
        return
    call.stay_here()
    match asked:
        case ["confirm" | "reject" as verb, number]:
            status = "confirmed" if verb == "confirm" else "rejected"
            flag = contradictions.review(call.store(), arguments.number(number, "a flag"), status)
            confirm(call, flag, f"flag {flag.id} is {status}", as_json)
        case [one, other]:
            pair = arguments.memory(one), arguments.memory(other)
            if not (flag := contradictions.check(call.current_store(), *pair)):
                raise MwError(f"nothing was flagged: {pair[0]} and {pair[1]} show no sign of disagreeing")
            call.print_json(flag) if as_json else _print_flag(call, flag)
        case _:
            raise UsageError("contradictions takes two ids, `list`, `confirm FLAG` or `reject FLAG`")


def _print(call: Call, flags: "list[Flag]", as_json: bool) -> None:
    if as_json:
        return call.print_json(flags)
    for flag in flags:
        _print_flag(call, flag)
    return None if flags else call.warn("no flags; `mw contradictions ID ID` checks a pair")


def _print_flag(call: Call, flag: "Flag") -> None:
    display = Display(call.caller)
    call.print(
        display.paint(f"flag {flag.id} · {flag.status} · score {flag.score:.2f} · {flag.reason}", "dim")
    )
    for memory_id, summary in ((flag.left_id, flag.left), (flag.right_id, flag.right)):
        start = f"  {Ref.of(memory_id)}  "
        call.print(start + display.fit(summary, len(start)))
