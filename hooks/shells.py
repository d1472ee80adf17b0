"""How to start a shell so that it reads the user's start-up files and then reports its commands."""

import os

SCRIPTS = os.path.join(os.path.dirname(__file__), "shell")


def hooked_command(shell: str, environment: dict[str, str]) -> list[str] | None:
    """The shell's argv, with `environment` adjusted to match. None for a shell we have no hooks for."""
    name = os.path.basename(shell).partition("-")[0]
    if name == "bash":
        return [shell, "--rcfile", f"{SCRIPTS}/rc.bash"]
    if name == "zsh":
        if "ZDOTDIR" in environment:
            environment["MW_ZDOTDIR"] = environment["ZDOTDIR"]
        environment["ZDOTDIR"] = f"{SCRIPTS}/zsh"
        return [shell]
    if name == "fish":
        return [shell, "--init-command", f"source {fish_quote(f'{SCRIPTS}/marks.fish')}"]
    return None


def fish_quote(text: str) -> str:
    return "'{}'".format(text.replace("\\", "\\\\").replace("'", "\\'"))
