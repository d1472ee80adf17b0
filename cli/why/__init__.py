"""mw why."""

import os

import click

from ...core.errors import UsageError
from . import reading, writing

# Whyline's commands that have another place here.
_ELSEWHERE = {
    "doctor": "`mw doctor` checks this repository's wiring",
    "init": "the first save makes the store, and `mw why install` wires this repository",
    "install-claude": "`mw why install` wires this repository",
    "mcp": "the server is `mw-mcp --tools decisions`",
}


class _Group(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Only the first word can be a command, as the launcher also assumes."""
        if not args:
            args = ["--help"]
        elif args[0] not in (*self.commands, "-h", "--help"):
            exists = os.path.lexists(os.path.join(ctx.obj.caller.cwd, args[0]))
            if not exists and args[0] in _ELSEWHERE:
                raise UsageError(f"no such command {args[0]!r}; {_ELSEWHERE[args[0]]}")
            is_a_file = exists or not args[0].isalpha()
            # A word may also name a file that was deleted, but then no other word follows.
            if not is_a_file and args[1:] and not args[1].startswith("-"):
                raise click.exceptions.NoSuchCommand(args[0], ctx=ctx)
            args = [reading.trace.name or "", *args]
        return super().parse_args(ctx, args)


@click.group(
    cls=_Group,
    subcommand_metavar="FILE[:LINE] | COMMAND",
    epilog="Examples: mw why src/app.py:42, mw why save --commit HEAD --summary-file memory.md",
)
def why() -> None:
    """Why is this line as it is? Shows its commit, the decision, and the work that led to it.

    Lines can be a range, as in app.py:40-60. --json and --limit N follow the file. Write ./list for a file
    with the name of a command.
    """


for _command in (*reading.COMMANDS, *writing.COMMANDS):
    why.add_command(_command)
why.add_command(writing.rm, "delete")
