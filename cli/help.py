"""mw help, and the pages that --help prints."""

import inspect
import re
from typing import NamedTuple

import click

from ..recall.display import Display
from .app import PROGRAMS
from .call import Call
from .registry import command_in

GROUPS = {
    "Find": "search history last show list timeline compare explain tail play",
    "Browse": "tui picker stats share pet demo",
    "Fix": "fix hint git-fix replay ask",
    "Remember": "remember mark memory why fact recipe case link links unlink feedback "
    "contradictions skill asset",
    "Agents": "integrate context agent handoff recall github profile code",
    "Chats": "index chats chat turns resume transfer usage",
    "Move": "export import push pull hub sync-mempalace",
    "Record": "status pause unpause discard global hooks",
    "Clean up": "rm forget prune retention audit",
    "Set up": "setup doctor config daemon completions uninstall bench help",
}
# A range that only keeps numbers within what the store can hold.
_NO_REAL_BOUND = re.compile(r"(?:; )?[01]<=x<=[0-9]{7,}")
_USUAL_WIDTH, _WIDEST = 80, 100


class Example(NamedTuple):
    line: str
    remark: str


def examples_of(command: click.Command) -> list[Example]:
    """An epilog reads "Examples: mw a, mw b (a remark)"."""
    text = re.sub(r"\A\W*Examples?:", "", command.epilog or "")
    lines = filter(None, map(str.strip, re.split(r"\n|, (?=mw\b)", text)))
    return [Example(*re.findall(r"\A(.*?)(?: \(([^()]*)\))?\Z", line)[0]) for line in lines]


def example_lines(command: click.Command) -> list[str]:
    examples = examples_of(command)
    column = max((len(line) for line, remark in examples if remark), default=0)
    return [f"{line:<{column}}  # {remark}" if remark else line for line, remark in examples]


def summary_of(command: click.Command) -> str:
    """The first sentence of its help."""
    return re.split(r"(?<=[.?]) ", " ".join((command.help or "").split()))[0]


def subcommands_of(command: click.Command) -> dict[str, click.Command]:
    if not isinstance(command, click.Group):
        return {}
    context = click.Context(command)
    found = {name: command.get_command(context, name) for name in command.list_commands(context)}
    return {name: each for name, each in found.items() if each and not each.hidden}


def grouped(mw: click.Group) -> dict[str, list[str]]:
    """Every command's name under its heading. Loads none of them."""
    names = mw.list_commands(click.Context(mw))
    groups = {title: [name for name in line.split() if name in names] for title, line in GROUPS.items()}
    groups["More"] = [name for name in names if not any(name in group for group in groups.values())]
    return {title: group for title, group in groups.items() if group}


def option_rows(context: click.Context) -> list[tuple[str, str]]:
    options = [each for each in context.command.params if isinstance(each, click.Option)]
    rows = [row for option in options if (row := option.get_help_record(context))]
    return [(names, _NO_REAL_BOUND.sub("", text).removesuffix("  []")) for names, text in rows]


class _Page(click.HelpFormatter):
    def __init__(self, call: Call) -> None:
        super().__init__(width=max(min(call.caller.width or _USUAL_WIDTH, _WIDEST), 50) - 1)
        self.display = Display(call.caller)

    def write_heading(self, heading: str) -> None:
        self.write(self.display.paint(f"{heading}:", "bold") + "\n")

    def write_table(self, heading: str, rows: list[tuple[str, str]]) -> None:
        if rows:
            with self.section(heading):
                self.write_dl(rows)

    def write_examples(self, command: click.Command) -> None:
        """Never wrapped, so that they can be copied."""
        if lines := example_lines(command):
            with self.section("Example" + "s" * (len(lines) > 1)):
                self.write("".join(f"  {line}\n" for line in lines))


def print_help(context: click.Context) -> None:
    command, page = context.command, _Page(context.obj)
    command.format_usage(context, page)
    if context.parent is None and isinstance(command, click.Group):
        _write_overview(command, page)
    else:
        page.write_paragraph()
        page.write_text(inspect.cleandoc(command.help or ""))
        page.write_table("Commands", _summaries(subcommands_of(command)))
        page.write_table("Options", option_rows(context))
        page.write_examples(command)
    context.obj.print(page.getvalue().rstrip())


def _write_overview(mw: click.Group, page: _Page) -> None:
    import textwrap

    page.write_text(mw.help or "")
    page.write_paragraph()
    for title, names in (grouped(mw) | {"Programs": list(PROGRAMS)}).items():
        lines = textwrap.wrap(" ".join(names), page.width - 10, break_on_hyphens=False)
        page.write(page.display.paint(f"{title:<10}", "bold") + f"\n{'':<10}".join(lines) + "\n")
    page.write_examples(mw)


def _summaries(commands: dict[str, click.Command]) -> list[tuple[str, str]]:
    return [(name, summary_of(command)) for name, command in commands.items()]


@click.command("help", epilog="Examples: mw help search, mw help why save, mw help mw-run, mw help --all")
@click.argument("names", nargs=-1, metavar="[COMMAND]...")
@click.option("--all", "-a", "everything", is_flag=True, help="List every command with its summary.")
@click.pass_context
def help_command(context: click.Context, names: tuple[str, ...], everything: bool) -> None:
    """Explain a command, or list them all."""
    found = context.find_root()
    if everything and not names:
        return _print_all(found)
    for name in names:
        if found.parent is None and name in PROGRAMS:
            found = click.Context(command_in(*PROGRAMS[name]), info_name=name, obj=context.obj)
        elif isinstance(found.command, click.Group):
            inner = found.command.resolve_command(found, [name])[1] or found.command
            found = click.Context(inner, found, name)
    return print_help(found)


def _print_all(root: click.Context) -> None:
    assert isinstance(root.command, click.Group)
    page, commands = _Page(root.obj), subcommands_of(root.command)
    root.command.format_usage(root, page)
    page.write_table("Options", option_rows(root))
    for title, names in grouped(root.command).items():
        page.write_table(title, _summaries({name: commands[name] for name in names if name in commands}))
    page.write_table("Programs", _summaries({name: command_in(*place) for name, place in PROGRAMS.items()}))
    root.obj.print(page.getvalue().rstrip())
