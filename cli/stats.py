"""`mw stats` and `mw pet`."""

import time
from itertools import count
from typing import TYPE_CHECKING

import click

from ..core.errors import UsageError
from ..core.wording import counted, harmless
from ..recall.display import Display
from .call import Call, json_option

if TYPE_CHECKING:
    from ..recall.stats import Habit, Pet, Stats

_BARS, _LONGEST_BAR, _NAME_WIDTH = "·▁▂▃▄▅▆▇█", 20, 22
_FRAME_SECONDS, _FRAMES_BETWEEN_READS = 0.25, 10
# Each mood's eye, mouth, what rises above it in turn, and what is said of it.
_MOODS = {
    "hungry": ("o", "O ", ("     ", "  ?  "), "is hungry. Run `mw` and type a few commands."),
    "well-fed": ("^", "\\_", ("  .  ", "  :  ", " .:. ", ".':'."), "is well-fed."),
    "content": ("o", "\\_", ("     ", "  .  ", "  :  ", "  .  "), "is content."),
    "sleepy": (
        "-",
        "__",
        ("z    ", "z z  ", "z z Z", "     "),
        "is sleepy. It has had nothing for over a week.",
    ),
}
_WHALE = r"""
     {above}
    .--------.    {tail}
   /  {eye}       `.__/ /
  |{mouth}             .'
   `-.________..-'
{sea}"""


@click.command(epilog="Examples: mw stats, mw stats --json")
@json_option
@click.pass_obj
def stats(call: Call, as_json: bool) -> None:
    """Show how much is remembered, what you run most, and how often hints have helped."""
    from ..recall import stats as counting

    found = counting.stats(call.current_store(), call.zone)
    if as_json:
        call.print_json(found)
    elif found.memories or found.conversations:
        call.print("\n".join(_report(Display(call.caller), found)))
    else:
        call.print(
            "Nothing is remembered yet. `mw` records a terminal, and `mw demo stats` shows an example."
        )


@click.command(epilog="Examples: mw pet, mw pet --watch")
@click.option("--watch", is_flag=True, help="Keep it swimming until Ctrl-C.")
@json_option
@click.pass_obj
def pet(call: Call, watch: bool, as_json: bool) -> None:
    """Show the whale, whose mood follows how recently something was remembered."""
    from ..recall import stats as counting

    if watch and (as_json or not call.caller.width):
        raise UsageError("--watch needs a terminal, and takes no --json")
    if watch:
        call.stay_here()
    whale, display = counting.pet(call.current_store()), Display(call.caller)
    if as_json:
        call.print_json(whale)
    elif not watch:
        call.print(_picture(display, whale, -1))
    else:
        _watch(call, display, whale)


def _watch(call: Call, display: Display, whale: "Pet") -> None:
    from ..recall import stats as counting

    # On the other screen, so that a recorded terminal keeps none of the frames.
    click.echo("\x1b[?1049h\x1b[?25l", nl=False)
    try:
        for frame in count(1):
            click.echo("\x1b[H" + _picture(display, whale, frame).replace("\n", "\x1b[K\n") + "\x1b[J")
            time.sleep(_FRAME_SECONDS)
            if frame % _FRAMES_BETWEEN_READS == 0:
                whale = counting.pet(call.current_store())
    except KeyboardInterrupt:
        pass
    finally:
        click.echo("\x1b[?25h\x1b[?1049l", nl=False)


def _picture(display: Display, whale: "Pet", frame: int) -> str:
    eye, mouth, above, words = _MOODS[whale.mood]
    drawing = _WHALE.format(
        above=above[frame % len(above)],
        tail=("\\\\//", "\\\\_/")[frame // 2 % 2],
        eye=eye,
        mouth=mouth,
        sea=("~ ~~ " * 6)[frame % 5 :][:24].rstrip(),
    )
    facts = [
        f"{whale.memories:,} {'memory' if whale.memories == 1 else 'memories'}",
        counted(whale.links, "link"),
    ]
    facts += [f"last fed {display.time(whale.latest)}"] if whale.latest else []
    return f"{drawing[1:]}\n\nYour whale {words}\n{display.paint(' · '.join(facts), 'dim')}"


def _report(display: Display, found: "Stats") -> list[str]:
    sizes = {"session": found.sessions, "conversation": found.conversations, "note": found.notes}
    kept = [f"{counted(found.commands, 'command')} ({found.errors:,} failed)"]
    rows = {"Memory": " · ".join(kept + [counted(size, noun) for noun, size in sizes.items()])}
    if found.latest != "none":
        rows["Latest"] = display.time(found.latest)
    if days := found.activity:
        most = max(1, *(day.runs for day in days))
        bars = "".join(_BARS[-(-day.runs * (len(_BARS) - 1) // most)] for day in days)
        rows["Activity"] = f"{display.paint(bars, 'green')}  {days[0].day:%b %d} to {days[-1].day:%b %d}"
        rows["Activity"] += f", up to {most:,} a day"
    if found.errors_examined:
        rows["Fixes"] = (
            f"learned for {found.fixes_learned} of the latest {counted(found.errors_examined, 'error')}"
        )
    if (hints := found.recall).hints_shown:
        among = f" of the latest {hints.examined:,}" * (hints.examined < hints.hints_shown)
        rows["Hints"] = (
            f"{hints.hints_shown:,} shown · {hints.followed:,}{among} followed · {hints.worked:,} helped"
        )
    rows["Store"] = display.path(found.db)
    lines = [f"{display.paint(label.ljust(9), 'bold')} {text}" for label, text in rows.items()]
    among = f" of the latest {found.commands_examined:,}" * (found.commands_examined < found.commands)
    lines += _ranking(display, f"Most used{among}", found.most_used, failures=False)
    return lines + _ranking(display, f"Most failing{among}", found.most_failing, failures=True)


def _ranking(display: Display, heading: str, habits: "list[Habit]", *, failures: bool) -> list[str]:
    lines, sizes = [], [habit.failed if failures else habit.runs for habit in habits]
    for habit, size in zip(habits, sizes, strict=True):
        bar = display.paint("█" * -(-size * _LONGEST_BAR // sizes[0]), "red" if failures else "green")
        name = harmless(habit.command)[:_NAME_WIDTH].ljust(_NAME_WIDTH)
        lines.append(f"  {name} {bar} {size:,}" + f" of {habit.runs:,}" * failures)
    return lines and ["", display.paint(heading, "bold"), *lines]
