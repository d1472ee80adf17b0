"""mw recipe."""

import click
import msgspec

from ...core.wording import harmless, harmless_json
from ...recall.display import Display
from .. import arguments
from ..call import Call, json_option
from ..printing import confirm, indented, print_rows


@click.group(invoke_without_command=True, epilog="Example: mw recipe save --run 12 --description rebuild")
@json_option
@click.pass_context
def recipe(context: click.Context, as_json: bool) -> None:
    """Keep a recorded command with what it is for. Nothing is run."""
    arguments.list_by_default(context, list_recipes, as_json)


@recipe.command(epilog="Example: mw recipe save --run 12,19 --description rebuild --criteria 'tests pass'")
@click.option("--run", "runs", multiple=True, required=True, metavar="ID,...", help="Runs of one command.")
@click.option("--description", required=True, help="What it is for.")
@click.option("--criteria", default="", help="How to tell that it worked.")
@click.option("--cwd", help="Where to run it. The default is where the first one ran.")
@json_option
@click.pass_obj
def save(call: Call, runs: tuple[str, ...], cwd: str | None, as_json: bool, **texts: str) -> None:
    """Save a recipe from recorded commands."""
    from ...knowledge import recipes

    directory = cwd and call.path(cwd)
    saved = recipes.save(call.current_store(), arguments.rows(runs, "command"), cwd=directory, **texts)
    confirm(call, saved, f"saved recipe {saved.id}", as_json)


@recipe.command("list", epilog="Example: mw recipe list")
@json_option
@click.pass_obj
def list_recipes(call: Call, as_json: bool) -> None:
    """List recipes, newest first."""
    from ...knowledge import recipes

    found = recipes.newest(call.store())
    if as_json:
        return call.print_json(found)
    rows = [(str(each.id), f"{each.description}: {each.command}") for each in found]
    return print_rows(call, rows, "no recipes; `mw recipe save` makes one")


@recipe.command(epilog="Example: mw recipe show 1")
@click.argument("number")
@json_option
@click.pass_obj
def show(call: Call, number: str, as_json: bool) -> None:
    """Show a recipe and the runs that it came from."""
    from ...knowledge import recipes

    found, display = recipes.recipe(call.store(), arguments.number(number, "a recipe")), Display(call.caller)
    if as_json:
        return call.print_json(found)
    sources = found.run_ids and "from " + ", ".join(f"c:{each}" for each in found.run_ids)
    facts = [f"recipe {found.id}", display.time(found.created_at), display.path(found.cwd), sources]
    call.print(display.paint(" · ".join(filter(None, facts)), "dim"))
    call.print(indented(found.description))
    if found.criteria:
        call.print(indented(f"expected: {found.criteria}"))
    return call.print(display.paint("$ " + harmless(found.command, newline="\n  "), "bold"))


@recipe.command(epilog="Example: mw recipe copy 1")
@click.argument("number")
@json_option
@click.pass_obj
def copy(call: Call, number: str, as_json: bool) -> None:
    """Print a recipe's arguments as JSON. A line typed at a shell is one item."""
    from ...knowledge import recipes

    found = recipes.recipe(call.store(), arguments.number(number, "a recipe"))
    confirm(call, found.args, harmless_json(msgspec.json.encode(found.args).decode()), as_json)


@recipe.command(epilog="Example: mw recipe delete 1")
@click.argument("number")
@json_option
@click.pass_obj
def delete(call: Call, number: str, as_json: bool) -> None:
    """Remove a recipe. Its runs stay."""
    from ...knowledge import recipes

    recipes.delete(call.store(), recipe_id := arguments.number(number, "a recipe"))
    confirm(call, {"removed": recipe_id}, f"removed recipe {recipe_id}", as_json)
