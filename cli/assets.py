"""mw asset."""

from typing import TYPE_CHECKING, Any

import click

from ..core.wording import harmless
from . import arguments
from .call import Call, json_option
from .notes.remembering import origin_of
from .options import Decorator, limit_option, options
from .printing import confirm, print_rows

if TYPE_CHECKING:
    from ..knowledge.assets.access import Actor
    from ..knowledge.assets.loadout import Loadout
    from ..knowledge.assets.records import Asset


def listed(_context: object, _option: object, values: tuple[str, ...]) -> list[str] | None:
    """An option that may be repeated, with commas between its values. None if it is not given."""
    return [each.strip() for each in ",".join(values).split(",") if each.strip()] if values else None


def _names(flag: str, name: str, text: str) -> Decorator:
    return click.option(flag, name, multiple=True, callback=listed, metavar="A,B", help=text)


agents_option = _names("--agents", "agents", "The agents that it is bound to. Replaces the list.")
list_options = options(
    click.option("--all", "everything", is_flag=True, help="Also archived ones, and other projects'."),
    limit_option(50),
)
_person = options(
    click.option("--user", help="Who is asking. The default is whoever owns the store."),
    _names("--teams", "teams", "Their teams."),
    _names("--roles", "roles", "Their roles."),
)
actor_options = options(
    click.option("--framework", help="The agent's framework, such as codex."),
    click.option("--task", help="Its task."),
    _person,
)
_governance = options(
    click.option("--status", help="draft, candidate, approved, deprecated, failed or archived."),
    click.option("--visibility", help="private, project, team, restricted, agent or task."),
    _names("--team-ids", "team_ids", "The teams that see it, if its visibility is team."),
    _names("--labels", "labels", "Words to find it by."),
    click.option("--confidence", type=float, metavar="0..1", help="Raises its place in a loadout."),
    click.option("--expires-at", metavar="TIME", help="When it stops being used."),
    agents_option,
    click.option("--mode", "injection_mode", help="How they get it: direct, summary, tool or reference."),
    click.option("--priority", type=float, metavar="0..1", help="Of their bindings."),
    click.option("--required/--optional", default=None, help="Whether their loadouts need it."),
)
_loadout_options = options(
    actor_options,
    click.option(
        "--budget", type=int, default=2048, metavar="TOKENS", show_default=True, help="64 to 32768."
    ),
    click.option(
        "--include-unbound", is_flag=True, help="Also unbound assets that share a word with the query."
    ),
)


@click.group(
    invoke_without_command=True, epilog="Example: mw asset loadout 'review architecture' --agent reviewer"
)
@json_option
@click.pass_context
def asset(context: click.Context, as_json: bool) -> None:
    """Say which agents may use which content, and put together what each is given."""
    arguments.list_by_default(context, list_assets, as_json)


@asset.command("list", epilog="Example: mw asset list --status candidate")
@click.option("--type", "asset_type", help="Only chat_memory, skill, llm_wiki or code_graph.")
@click.option("--status", help="Only those with this status.")
@list_options
@json_option
@click.pass_obj
def list_assets(call: Call, as_json: bool, **filters: Any) -> None:
    """List this project's assets and skills, newest first."""
    print_assets(call, as_json, "no assets; `mw asset register` adds one", **filters)


@asset.command(
    epilog="Example: mw asset register --type llm_wiki --name Wiki --description 'How it fits together'"
    " --owner alice --source-type docs --content-ref docs/ --status candidate"
)
@click.option("--type", help="chat_memory, skill, llm_wiki or code_graph.")
@click.option("--name", help="A short name.")
@click.option("--description", help="What it holds.")
@click.option("--owner", "owner_id", help="The user who manages it.")
@click.option("--source-type", help="What it was made from, such as docs.")
@click.option("--content-ref", help="Where the content is. It is never opened.")
@click.option("--source-ref", help="Where that came from.")
@click.option("--payload", help="The content itself, for direct bindings.")
@click.option("--id", "asset_id", help="An id of your own. One that exists gets a new version.")
@_governance
@click.option("--input-json", metavar="JSON", help="Any fields, as an object. The options above win.")
@json_option
@click.pass_obj
def register(
    call: Call, input_json: str | None, agents: list[str] | None, as_json: bool, **given: Any
) -> None:
    """Add an asset to the catalogue."""
    from ..knowledge.assets import governing

    fields, binding = _fields(input_json, "--input-json", given)
    zone = call.zone
    made = governing.register(
        call.current_store(), fields, origin_of(call), agents=agents, binding=binding, zone=zone
    )
    print_version(call, made, as_json)


@asset.command(epilog="Example: mw asset govern Wiki --status approved --agents reviewer --mode tool")
@click.argument("name", metavar="ASSET")
@_governance
@click.option("--patch-json", metavar="JSON", help="Any fields, as an object. The options above win.")
@_person
@json_option
@click.pass_obj
def govern(
    call: Call, name: str, patch_json: str | None, agents: list[str] | None, as_json: bool, **given: Any
) -> None:
    """Change an asset, which makes a new version. ASSET is its id, its name or n:ID."""
    from ..knowledge.assets import governing

    actor = actor_of({field: given.pop(field) for field in ("user", "teams", "roles")})
    patch, binding = _fields(patch_json, "--patch-json", given)
    zone, store = call.zone, call.current_store()
    made = governing.govern(
        store, name, patch, origin_of(call), actor=actor, agents=agents, binding=binding, zone=zone
    )
    print_version(call, made, as_json)


@asset.command(epilog="Example: mw asset loadout 'review architecture' --agent reviewer --framework codex")
@click.argument("words", nargs=-1, metavar="[QUERY]")
@click.option("--agent", help="The agent that it is for.")
@_loadout_options
@json_option
@click.pass_obj
def loadout(call: Call, words: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Print the assets that an agent is given, as Markdown within a budget of tokens."""
    chosen, _ = _loadout(call, " ".join(words), given)
    if as_json:
        return call.print_json(chosen)
    call.write(chosen.text.encode())
    others = [each for each in chosen.excluded if not each.required]
    if others:
        more = f" (and {len(others) - 1} more; --json lists them)" * (len(others) > 1)
        call.warn(f"{others[0].asset_id} is left out: {others[0].reason}{more}")
    return None if chosen.selected or chosen.excluded else call.warn("no asset is bound to that agent")


@asset.command(epilog="Example: mw asset manifest reviewer --framework codex --query 'review architecture'")
@click.argument("agent")
@click.option("--query", default="", help="What the agent is to do.")
@_loadout_options
@json_option
@click.pass_obj
def manifest(call: Call, query: str, as_json: bool, **given: Any) -> None:
    """Describe an agent's loadout, with a version that changes when it does. --json gives the document."""
    from ..knowledge.assets.loadout import manifest

    made = manifest(*_loadout(call, query, given))
    if as_json:
        return call.print_json(made)
    used = f"{made.loadout.tokens_used} of {made.loadout.token_budget} tokens"
    call.print(f"manifest {made.manifest_id} · version {made.version} · {used}")
    rows = [
        (
            each.asset_id,
            f"v{each.version}",
            each.type,
            each.binding.injection_mode if each.binding else "",
            each.name,
        )
        for each in made.loadout.selected
    ]
    return print_rows(call, rows, "no asset was selected")


def actor_of(given: dict[str, Any]) -> "Actor":
    from ..knowledge.assets.access import Actor

    groups: dict[str, Any] = {field: tuple(given[field] or ()) for field in ("teams", "roles")}
    return Actor(**given | groups)


def project_of(call: Call) -> str | None:
    from ..knowledge import remembering

    return remembering.project_of(call.store(), origin_of(call))


def print_assets(call: Call, as_json: bool, when_empty: str, **filters: Any) -> None:
    from ..knowledge.assets import catalogue

    found = catalogue.newest(call.store(), project_of(call), **filters)
    if as_json:
        return call.print_json(found)
    rows = [
        (
            each.asset_id,
            each.ref,
            f"v{each.version}",
            each.type,
            each.status + ", expired" * each.expired,
            (each.project or "") * filters["everything"],
            _bound(each),
            f"{each.name}: {each.description}",
        )
        for each in found
    ]
    return print_rows(call, rows, when_empty)


def print_version(call: Call, made: "Asset", as_json: bool) -> None:
    bound = f", bound to {_bound(made)}" * bool(_bound(made))
    line = f"{made.asset_id} is {made.status}{bound}: version {made.version}, {made.ref}"
    confirm(call, made, harmless(line), as_json)


def _bound(shown: "Asset") -> str:
    return ",".join(each.target_id for each in shown.bindings if each.enabled)


def _fields(text: str | None, flag: str, given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those of the asset, and those of its bindings."""
    from ..knowledge.inputs import from_json

    fields = {} if text is None else from_json(text, flag, dict[str, Any], '{"labels": ["docs"]}')
    chosen = {field: value for field, value in given.items() if value is not None}
    binding = {
        field: chosen.pop(field) for field in ("injection_mode", "priority", "required") if field in chosen
    }
    return fields | chosen, binding


def _loadout(call: Call, query: str, given: dict[str, Any]) -> "tuple[Loadout, Actor]":
    from ..knowledge.assets.loadout import loadout

    limits = {field: given.pop(field) for field in ("budget", "include_unbound")}
    actor = actor_of(given)
    chosen = loadout(call.store(), query, actor, project_of(call), **limits)
    for each in (each for each in chosen.excluded if each.required):
        call.warn(f"{each.asset_id} is required and left out: {each.reason}")
    return chosen, actor
