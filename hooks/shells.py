"""How to start a shell so that it reads the user's start-up files and then reports its commands."""

import os

_SCRIPTS = os.path.join(os.path.dirname(__file__), "shell")


def hooked_command(shell: str, token: str, environment: dict[str, str]) -> list[str] | None:
    """The shell's argv, with `environment` adjusted to match. None for a shell we have no hooks for."""
    name = os.path.basename(shell).partition("-")[0]
    if name == "bash":
        environment["MW_TOKEN"] = token
        return [shell, "--rcfile", f"{_SCRIPTS}/rc.bash"]
    if name == "zsh":
        if "ZDOTDIR" in environment:
            environment["MW_ZDOTDIR"] = environment["ZDOTDIR"]
        environment.update(MW_TOKEN=token, ZDOTDIR=f"{_SCRIPTS}/zsh")
        return [shell]
    if name == "fish":
        script = f"{_SCRIPTS}/marks.fish".replace("\\", "\\\\").replace("'", "\\'")
        return [shell, "--init-command", f"set -g _mw_token {token}; source '{script}'"]
    return None
