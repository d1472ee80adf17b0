"""mw completions."""

import click

from ...core.errors import UsageError
from ...core.wording import harmless
from ..call import Call, json_option


@click.command(
    epilog="Examples: mw completions --install (for the shells that you use), mw completions fish > mw.fish"
)
@click.argument("shell", required=False, type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.option("--install", is_flag=True, help="Write them where the shell finds them by itself.")
@click.option("--uninstall", is_flag=True, help="Remove them, for every shell.")
@json_option
@click.pass_obj
def completions(call: Call, shell: str | None, install: bool, uninstall: bool, as_json: bool) -> None:
    """Print or install Tab completion for mw and its other programs."""
    from ...hooks import wiring
    from ..tree import programs
    from . import installing
    from .scripts import script

    if uninstall and (install or shell):
        raise UsageError("--uninstall is for every shell, and takes nothing else")
    if uninstall:
        report = installing.apply(installing.removal(call.data)) or ["none are installed"]
    elif install:
        shells = [shell] if shell else sorted({*wiring.shells_in_use(), *installing.installed_shells()})
        report = installing.install(installing.installation(call.data, shells), shells)
    elif shell:
        text = "\n".join(script(shell, program) for program in programs()).rstrip()
        return call.print_json({"shell": shell, "script": text}) if as_json else call.print(text)
    else:
        raise UsageError("name bash, zsh or fish to print its completions, or give --install")
    if as_json:
        return call.print_json({"messages": report})
    return call.print(harmless("\n".join(report), newline="\n"))
