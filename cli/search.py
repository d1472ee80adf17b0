"""mw search."""

import re

import click

from .call import POSITIVE, Call, json_option
from .display import Display, harmless


class _LiteralWords(click.Command):
    """Whatever is not one of our options is a word to search for, `--force` and `-rf` too."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options, words, rest = [], [], iter(args)
        for argument in rest:
            if argument == "--":
                words += rest
            elif argument == "--limit":
                options += (argument, next(rest, ""))
            elif argument in ("--json", *ctx.help_option_names) or argument.startswith("--limit="):
                options.append(argument)
            else:
                words.append(argument)
        return super().parse_args(ctx, [*options, "--", *words])


@click.command(cls=_LiteralWords, epilog="Example: mw search linker error")
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--limit", type=POSITIVE, default=20, metavar="N", show_default=True, help="Show at most this many."
)
@json_option
@click.pass_obj
def search(call: Call, words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Find commands, output and notes that hold every word."""
    from ..recall.search import search as find

    call.expect(limit * 1000)
    store, display, query = call.current_store(), Display(call.caller), " ".join(words)
    hits = find(store, query, limit=limit)
    if as_json:
        return call.print_json(hits)
    if not hits:
        call.warn("nothing found")
    for hit in hits:
        _print_hit(call, display, hit, query)
    return None


def _print_hit(call: Call, display: Display, hit, query: str) -> None:
    def marked(line: str) -> str:
        if not call.caller.colour:
            return line
        words = "|".join(map(re.escape, sorted(query.split(), key=len, reverse=True)))
        return re.sub(f"(?i){words}", lambda found: display.paint(found[0], "match"), line)

    outcome = display.outcome(hit.status, hit.exit_code) if hit.command is not None else "session"
    place = display.paint(f"{display.time(hit.created_at)}  {display.path(hit.cwd)}", "dim")
    call.print(f"{display.paint(hit.ref, 'bold')}  {outcome}  {place}")
    if hit.command is not None:
        call.print(f"  $ {marked(display.fit(hit.command[:1000], 4))}")
    if hit.snippet != hit.command:
        for line in hit.snippet.split("\n"):
            call.print(f"    {marked(harmless(line))}")


COMMANDS = [search]
