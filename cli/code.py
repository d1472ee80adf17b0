"""mw code."""

from typing import TYPE_CHECKING

import click

from ..core.wording import counted, harmless, some_of
from ..recall.display import Display
from .call import Call, json_option
from .options import Decorator, limit_option, options
from .printing import confirm, print_rows

if TYPE_CHECKING:
    from ..knowledge.code.calls import Calls, CallSite
    from ..knowledge.code.graph import Answer, Symbol

_REASONS = {
    "scope": "by scope",
    "import": "by import",
    "definitions": "defined or overridden elsewhere too",
    "receiver": "receiver of unknown type",
    "undeclared": "no declaration in reach",
    "variable": "a value is called",
    "outside": "built in, or from outside the index",
}


def _query(limit: int) -> Decorator:
    root = click.option("--root", default=".", metavar="DIR", help="Ask this directory's graph.")
    return options(root, limit_option(limit), json_option, click.pass_obj)


@click.group(epilog="Examples: mw code index, mw code callers Store.insert")
def code() -> None:
    """Find definitions and follow calls in Python, JavaScript, TypeScript, Go, Rust and C."""


@code.command(epilog="Example: mw code index ~/src/shop")
@click.argument("directory", required=False)
@click.option("--remove", is_flag=True, help="Delete the directory's graph.")
@json_option
@click.pass_obj
def index(call: Call, directory: str | None, remove: bool, as_json: bool) -> None:
    """Read what has changed in DIRECTORY. The default is this repository."""
    from ..knowledge.code import indexing

    call.stay_here()
    root = indexing.root_for(call.caller.cwd, directory)
    shown = Display(call.caller).path(root)
    if remove:
        indexing.remove(call.store(), root)
        return confirm(call, {"removed": root}, f"removed the graph of {shown}", as_json)
    done = indexing.index(call.store(), root)
    line = f"{shown}: {counted(done.symbols, 'symbol')} in {counted(done.files, 'file')}"
    confirm(call, done, f"{line}; {done.parsed:,} read, {done.removed:,} removed", as_json)
    if (broken := done.with_syntax_errors) and not as_json:
        call.warn(f"could parse only part of {counted(len(broken), 'file')}{some_of(broken)}")
    if (skipped := [f"{path}: {reason}" for path, reason in done.skipped.items()]) and not as_json:
        call.warn(f"skipped {counted(len(skipped), 'file')}{some_of(skipped)}")
    return None


@code.command(epilog="Example: mw code search createMemory")
@click.argument("text")
@_query(20)
def search(call: Call, text: str, root: str, limit: int, as_json: bool) -> None:
    """List the definitions with TEXT in their name or path."""
    from ..knowledge.code import graph

    found = graph.search(call.store(), call.path(root), text, limit)
    if as_json:
        return call.print_json(found)
    print_rows(
        call, [(_place(each), each.kind, each.qualified) for each in found.symbols], "no such definition"
    )
    return _warn(call, found, [])


@code.command(epilog="Example: mw code callers store/database.py:Store.insert")
@click.argument("symbol")
@_query(100)
def callers(call: Call, symbol: str, root: str, limit: int, as_json: bool) -> None:
    """List the calls to SYMBOL, which is NAME, Class.NAME, FILE:NAME or FILE:LINE."""
    from ..knowledge.code import calls

    _print_calls(call, calls.callers(call.store(), call.path(root), symbol, limit), as_json)


@code.command(epilog="Example: mw code callees main")
@click.argument("symbol")
@_query(100)
def callees(call: Call, symbol: str, root: str, limit: int, as_json: bool) -> None:
    """List the calls that SYMBOL makes."""
    from ..knowledge.code import calls

    _print_calls(call, calls.callees(call.store(), call.path(root), symbol, limit), as_json)


@code.command(epilog="Example: mw code impact parse --depth 2")
@click.argument("symbol")
@click.option(
    "--depth", type=click.IntRange(0), default=5, metavar="N", show_default=True, help="Calls away."
)
@click.option("--ambiguous", is_flag=True, help="Go on through uncertain calls too.")
@_query(100)
def impact(
    call: Call, symbol: str, depth: int, ambiguous: bool, root: str, limit: int, as_json: bool
) -> None:
    """List what calls SYMBOL, what calls that, and so on."""
    from ..knowledge.code import calls

    found = calls.impact(call.store(), call.path(root), symbol, depth=depth, limit=limit, ambiguous=ambiguous)
    if as_json:
        return call.print_json(found)
    rows = [
        (
            str(each.depth),
            each.resolution,
            _place(each.symbol),
            f"{each.symbol.qualified} -> {each.via.qualified}",
        )
        if each.via
        else ("0", "", _place(each.symbol), each.symbol.qualified)
        for each in found.affected
    ]
    print_rows(call, rows, "")
    return _warn(call, found, [each.symbol for each in found.affected])


def _print_calls(call: Call, found: "Calls", as_json: bool) -> None:
    if as_json:
        return call.print_json(found)
    rows = [(each.resolution, f"{each.caller.path}:{each.line}", _described(each)) for each in found.calls]
    print_rows(call, rows, "no calls were found")
    if len(found.symbols) > 1:
        places = harmless(some_of(list(map(_place, found.symbols))))
        call.warn(f"that names {len(found.symbols):,} definitions{places}; FILE:LINE picks one")
    return _warn(
        call, found, [symbol for each in found.calls for symbol in (each.caller, each.callee) if symbol]
    )


def _described(site: "CallSite") -> str:
    start, reason = f"{site.caller.qualified} -> ", _REASONS[site.reason]
    if site.callee:
        return f"{start}{site.callee.qualified} ({_place(site.callee)}, {reason})"
    if not site.candidates:
        return f"{start}{site.name} ({reason})"
    first, more = site.candidates[0], f" or {site.candidate_count - 1:,} more" * (site.candidate_count > 1)
    return f"{start}{site.name}? ({reason}; may be {first.qualified} at {_place(first)}{more})"


def _place(symbol: "Symbol") -> str:
    return f"{symbol.path}:{symbol.line}"


def _warn(call: Call, found: "Answer", others: "list[Symbol]") -> None:
    if stale := sorted({each.path for each in (*found.symbols, *others) if each.stale}):
        call.warn(f"{counted(len(stale), 'file')} changed{some_of(stale)}; run `mw code index`")
    if found.truncated:
        call.warn("there are more; --limit N shows them")
