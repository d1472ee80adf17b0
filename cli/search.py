"""mw search and mw explain."""

import re
from collections import deque
from typing import TYPE_CHECKING, Any

import click

from ..core.errors import UsageError, did_you_mean
from ..core.ids import Ref
from .call import Call, ForwardedCall, json_option, start_of
from .embeddings import top_up
from .hits import print_hit
from .options import limit_option, options

if TYPE_CHECKING:
    from ..store.database import Store


class _LiteralWords(click.Command):
    """Whatever is not one of our options is a word to search for, `--force` and `-rf` too."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ours = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        takes_value = {name: not param.is_flag for param in ours for name in param.opts}
        options, words, rest = [], [], deque(args)
        while rest:
            argument = rest.popleft()
            if argument == "--":
                words += rest
                break
            if argument in ("-C", "--context") and not (rest and rest[0].isdigit()):
                words.append(argument)  # as in `make -C build`
            elif takes_value.get(argument):
                if not rest:
                    raise UsageError(f"{argument} needs a value")
                options += (argument, rest.popleft())
            elif argument in takes_value or takes_value.get(re.sub("=.*|(?<=^-C)[0-9]+$", "", argument)):
                options.append(argument)
            else:
                words.append(argument)
        return super().parse_args(ctx, [*options, "--", *words])


_shared_options = options(
    json_option,
    click.option(
        "--ranking",
        type=click.Choice(["default", "bayesian"], case_sensitive=False),
        default="default",
        help="Combine the signals as a weighted mean, or as log-odds.",
    ),
    click.option("--project", metavar="NAME", help="Only this project."),
)


@click.command(
    cls=_LiteralWords,
    epilog="Examples: mw search linker error --since 2d, mw search 'why did we drop redis?'",
)
@click.argument("words", nargs=-1)
@limit_option(20)
@click.option("--cwd", metavar="DIR", help="Only in this directory and below it.")
@click.option("--since", metavar="AGE", help="Only the last 90m, 12h, 2d, 8w or 1y.")
@click.option("--failed", is_flag=True, help="Only commands that failed.")
@click.option(
    "--mode",
    type=click.Choice(["evidence", "lessons", "recipes", "failures"], case_sensitive=False),
    help="All but notes; notes; notes with fix: in them; or failed commands.",
)
@click.option(
    "--source", "engines", multiple=True, metavar="ENGINE", help="Only this agent. May be repeated."
)
@click.option(
    "--content",
    type=click.Choice(["conversations", "memories", "all"], case_sensitive=False),
    help="Only conversations; only agents' saved memories; or those too.",
)
@click.option(
    "--match",
    "method",
    type=click.Choice(["keyword", "semantic", "hybrid"], case_sensitive=False),
    default="keyword",
    help="By words; by meaning, after `mw index --embeddings`; or both.",
)
@click.option(
    "-C",
    "--context",
    type=click.IntRange(0, 200),
    default=0,
    metavar="N",
    help="Show this many lines around each match.",
)
@click.option("--exact", is_flag=True, help="Find this very text, in this letter case. Reads the store.")
@click.option("--regex", is_flag=True, help="Find a regular expression (RE2). Reads the store.")
@click.option("--use-feedback", is_flag=True, help="Reorder the hits by `mw feedback`.")
@click.option("--explain", is_flag=True, help="Show the signals behind each score.")
@click.option(
    "--machine",
    "machines",
    multiple=True,
    metavar="NAME",
    help="What was recorded on this machine, asking it over ssh; or `all`. May be repeated.",
)
@_shared_options
@click.pass_obj
def search(call: Call, words: tuple[str, ...], exact: bool, regex: bool, as_json: bool, **given: Any) -> None:
    """Find commands, output, notes and conversations that hold every word, or else the nearest matches.

    A question in plain language finds the conversation that answers it. "Double quotes" make a phrase.
    Filters go among the words: tag:NAME, source:command|session|note|conversation, agent:NAME,
    after:YYYY-MM-DD, before:YYYY-MM-DD, limit:N and ranking:bayesian.
    """

    from ..recall.history import far_machine
    from ..recall.search import Scope, sources_of
    from ..recall.search import search as find
    from ..recall.search.query import Query, is_filter, parse

    if exact and regex:
        raise UsageError("--exact and --regex cannot be used together")
    cwd, machines = given.pop("cwd"), given.pop("machines")
    scope = Scope(
        cwd=None if cwd is None else call.path(cwd),
        after=start_of(given.pop("since")),
        agents=_engines(call, given.pop("engines")),
        sources=sources_of(given.pop("content")),
        **{name: given.pop(name) for name in ("failed", "mode", "project")},
    )
    if given["method"] != "keyword":
        # In the user's own process, so that the daemon does not hold the model.
        call.stay_here()
    if not (words or machines) and scope == Scope():
        raise UsageError("give words to search for, or a filter such as --failed")
    zone, query = call.zone, " ".join(words)
    asked = Query([], scope, given.pop("limit"), given.pop("ranking"))
    if exact or regex:
        # In the user's own process, where Ctrl-C stops it.
        call.stay_here()
        # Only an argument of its own is a filter here, and never the only one.
        filters = [word for word in words if is_filter(word)] if not all(map(is_filter, words)) else []
        asked = parse(" ".join(filters), asked, zone)
        query = " ".join(word for word in words if word not in filters)
    else:
        call.expect(parse(query, asked, zone).limit * (1000 + 400 * given["context"]))
    given |= {"scope": asked.scope, "limit": asked.limit, "ranking": asked.ranking}
    given["matching"] = "exact" if exact else "regex" if regex else "words"
    if machines:
        return _search_machines(call, machines, query, given, as_json)
    hits = find(store_to_search(call, given["method"]), query, zone=zone, **given)
    if as_json:
        return call.print_json(hits)
    if not hits:
        call.warn("nothing found")
    _point_out_misspelled_option(
        call, [word for word in words if not any(word in hit.snippet for hit in hits)]
    )
    for hit in hits:
        print_hit(call, hit, far_machine(call.store(), hit.id) or "")
    return None


def _point_out_misspelled_option(call: Call, unfound: list[str]) -> None:
    ours = [name for param in search.params for name in param.opts]
    for word in (word for word in unfound if re.fullmatch("--[a-z-]{3,20}", word) and word not in ours):
        if advice := did_you_mean(word, [name for name in ours if name[:3] == word[:3]]):
            call.warn(f"{word} was searched for as text{advice}")


@click.command(cls=_LiteralWords, epilog="Example: mw explain c:12 linker error")
@click.argument("memory", metavar="ID")
@click.argument("words", nargs=-1)
@click.option("--machine", metavar="NAME", help="Only this machine.")
@_shared_options
@click.pass_obj
def explain(
    call: Call, memory: str, words: tuple[str, ...], ranking: Any, as_json: bool, **place: str | None
) -> None:
    """Show the signals that make up a memory's score for a query."""
    from ..recall.search import Scope
    from ..recall.search import explain as explained

    ref, zone = Ref.parse(memory, "command"), call.zone
    scope = Scope(project=place["project"], machine=place["machine"])
    hit = explained(store_to_search(call), ref, " ".join(words), scope=scope, ranking=ranking, zone=zone)
    return call.print_json(hit) if as_json else print_hit(call, hit)


def _search_machines(
    call: Call, machines: tuple[str, ...], query: str, given: dict[str, Any], as_json: bool
) -> None:
    call.stay_here()
    from ..sync.ssh.machines import plan
    from ..sync.ssh.searching import Question, Search, search_machines

    caller, names = call.caller, [name.strip() for each in machines for name in each.split(",")]
    planned = plan(call.store(), names)
    if None in planned.labels and not planned.remote:
        call.warn("no other machine is known; `mw config set machines.NAME HOST` adds one")
    question = Question(Search(query=query, **given), None, caller.home, caller.zone, caller.utc_offset)
    found = search_machines(
        lambda: store_to_search(call, given["method"]), planned, question, call.zone, call.warn
    )
    if as_json:
        return call.print_json([each.fields() for each in found])
    if not found:
        call.warn("nothing found" if None in planned.labels else "nothing found that was recorded there")
    for each in found:
        print_hit(call, each.hit, each.machine, each.remote)
    return None


def _engines(call: Call, given: tuple[str, ...]) -> tuple[str, ...]:
    names = [name for each in given for name in each.lower().replace(",", " ").split()]
    if given and not names:
        raise UsageError("--source needs an agent's name")
    if not names:
        return ()
    from ..chats.roots import engines_named
    from ..sources.registry import READERS
    from ..store.conversations import has_engine

    # An imported conversation can be from any.
    known = [name for name in names if name in READERS or has_engine(call.store(), name)]
    return (*known, *engines_named(name for name in names if name not in known))


def store_to_search(call: Call, method: str = "keyword") -> "Store":
    """Current, unless that would take minutes, as when an upgrade has everything indexed again."""
    from ..recall.search.unindexed import is_behind
    from ..store import passages

    store = call.store()
    if not isinstance(call, ForwardedCall) and is_behind(store):
        passages.index_briefly(store)
    if is_behind(store):
        call.warn("the store is still being indexed, so some matches may be missing")
    else:
        call.current_store()
    if method != "keyword":
        top_up(call, method)
    return store
