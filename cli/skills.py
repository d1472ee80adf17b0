"""mw skill."""

from typing import Any

import click

from ..core.errors import UsageError
from ..core.wording import harmless
from ..recall.display import Display
from . import arguments
from .assets import (
    actor_of,
    actor_options,
    agents_option,
    list_options,
    listed,
    print_assets,
    print_version,
    project_of,
)
from .call import Call, json_option
from .notes.remembering import origin_of
from .options import limit_option
from .printing import indented


@click.group(invoke_without_command=True, epilog="Example: mw skill match 'run the release checklist'")
@json_option
@click.pass_context
def skill(context: click.Context, as_json: bool) -> None:
    """Keep procedures for agents, and find the one that a request calls for."""
    arguments.list_by_default(context, list_skills, as_json)


@skill.command(
    epilog="Example: mw skill create --name 'Release check' --description 'Validate a release'"
    """ --triggers 'release checklist,publish package' --instructions-json '["Run tests"]'"""
)
@click.option("--name", required=True, help="The same name in the same project makes a new version.")
@click.option("--description", required=True, help="What it is for.")
@click.option(
    "--triggers",
    required=True,
    multiple=True,
    callback=listed,
    metavar="A,B",
    help="Phrases that call for it.",
)
@click.option("--instructions-json", required=True, metavar="JSON", help="Its steps, as an array.")
@click.option(
    "--validation-json", default="[]", metavar="JSON", help="How to tell that it worked, as an array."
)
@click.option("--resources-json", default="[]", metavar="JSON", help="An array of objects, each with a path.")
@click.option("--id", "skill_id", help="An id of your own. One that exists gets a new version.")
@agents_option
@click.option("--visibility", help="project (the default), private, team, restricted, agent or task.")
@click.option("--owner", help="The user who manages it. The default is your login name.")
@json_option
@click.pass_obj
def create(call: Call, name: str, description: str, triggers: list[str], as_json: bool, **given: Any) -> None:
    """Save a skill, or a new version of one."""
    from ..knowledge import skills
    from ..knowledge.assets.records import Procedure, Resource
    from ..knowledge.inputs import from_json

    def parsed(field: str, shape: Any, example: str) -> Any:
        return from_json(given.pop(f"{field}_json"), f"--{field}-json", shape, example)

    procedure = Procedure(
        triggers=triggers,
        instructions=parsed("instructions", list[str], '["Run tests", "Build"]'),
        validation=parsed("validation", list[str], '["Tests pass"]'),
        resources=parsed("resources", list[Resource], '[{"path": "docs/release.md"}]'),
    )
    made = skills.create(call.current_store(), name, description, procedure, origin_of(call), **given)
    print_version(call, made, as_json)


@skill.command(epilog="Example: mw skill bind 'Release check' --agents reviewer")
@click.argument("name", metavar="SKILL")
@agents_option
@json_option
@click.pass_obj
def bind(call: Call, name: str, agents: list[str] | None, as_json: bool) -> None:
    """Say which agents a skill is for. SKILL is its id, its name or n:ID."""
    from ..knowledge import skills

    if agents is None:
        raise UsageError("--agents is missing; give names like reviewer,builder, or '' for no binding")
    print_version(call, skills.bind(call.current_store(), name, agents, origin_of(call)), as_json)


@skill.command(epilog="Example: mw skill match 'run the release checklist' --agent reviewer")
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@click.option("--agent", help="Leave out the skills that are bound only to others.")
@actor_options
@limit_option(5)
@json_option
@click.pass_obj
def match(call: Call, words: tuple[str, ...], limit: int, as_json: bool, **given: Any) -> None:
    """Find the skills that a request calls for, best first."""
    from ..knowledge import skills
    from ..knowledge.assets.records import text_of

    found = skills.match(call.store(), " ".join(words), actor_of(given), project_of(call), limit=limit)
    if as_json:
        return call.print_json(found)
    for each in found:
        facts = [
            each.skill.asset_id,
            each.skill.ref,
            f"score {each.score:.2f}",
            *(f'"{t}"' for t in each.fired),
        ]
        call.print(Display(call.caller).paint(harmless(" · ".join(facts)), "dim"))
        call.print(indented(text_of(each.skill)))
    return None if found else call.warn("no skill matches")


@skill.command("list", epilog="Example: mw skill list --all")
@list_options
@json_option
@click.pass_obj
def list_skills(call: Call, as_json: bool, **filters: Any) -> None:
    """List this project's skills, newest first."""
    print_assets(call, as_json, "no skills; `mw skill create` saves one", asset_type="skill", **filters)


@skill.command(epilog="Example: mw skill archive 'Release check'")
@click.argument("name", metavar="SKILL")
@json_option
@click.pass_obj
def archive(call: Call, name: str, as_json: bool) -> None:
    """Retire a skill for good. Its versions are kept."""
    from ..knowledge import skills

    print_version(call, skills.archive(call.current_store(), name, origin_of(call)), as_json)
