"""Tab completion, in the real shells."""

import os
import re

import pytest
from commandline import Mw
from memorywhale.cli.completions import installing

# What is typed, and what a Tab makes of it.
CASES = [
    ("mw hist", "mw history"),
    ("mw why sav", "mw why save"),
    ("mw history --fa", "mw history --failed"),
    ("mw search word --fa", "mw search word --failed"),
    ("mw why --js", "mw why --json"),
    ("mw usage --by mod", "mw usage --by model"),
    ("mw usage --by=mod", "mw usage --by=model"),
    ("mw chats --limit 3 --source code", "mw chats --limit 3 --source codex"),
    ("mw config set retention.max_s", "mw config set retention.max_size"),
    ("mw help sync-", "mw help sync-mempalace"),
    ("mw import zeb", "mw import zebra file"),
    ("mw why zeb", "mw why zebra file"),
    ("mw why save --summary-file zeb", "mw why save --summary-file zebra file"),
    ("mw chats --cwd z", "mw chats --cwd zoo"),
    ("mw search zeb", "mw search zeb"),
    ("mw-run --no", "mw-run --notes"),
    ("mw-run whoam", "mw-run whoami"),
]
# Debian's bash-completion does the same for the file of each command.
SET_UP = {
    "bash": (".bashrc", "for f in ~/.local/share/bash-completion/completions/*; do . $f; done\n"),
    "zsh": (
        ".zshrc",
        "fpath=(${fpath:#*/Completion/(A|BS|C|D|M|R|So|X|o)*}); autoload compinit; compinit -uD\n",
    ),
    "fish": (".config/fish/config.fish", "set -g fish_autosuggestion_enabled 0\n"),
}


@pytest.fixture
def mw(direct, monkeypatch):
    monkeypatch.setattr(os, "environ", direct.env)
    return Mw(direct)


def home_files(box):
    return {path: path.read_bytes() for path in box.home.rglob("*") if path.is_file()}


def test_a_tab_completes(mw, shell):
    box = mw.box
    box.write("zebra file", "")
    box.write("zoo/x", "")
    box.write(*SET_UP[shell], append=True)
    for program in ("mw", "mw-run"):
        box.write(f"bin/{program}", '#!/bin/sh\necho "<<${0##*/} $*>>"\n').chmod(0o755)
    mw("completions", "--install", shell)
    terminal = box.shell(shell, recorded=False, env={"PATH": f"{box.home}/bin:{box.env['PATH']}"})
    completed = [re.search(rb"<<(.*?)[/=]?>>", terminal.run(f"{typed}\t"))[1].decode() for typed, _ in CASES]
    assert [got for got, (_, wanted) in zip(completed, CASES, strict=True) if got != wanted] == []


def test_what_is_printed_can_be_sourced(mw, shell):
    path = mw.box.write("printed", mw("completions", shell))
    start, listing = {"bash": ("", "complete"), "fish": ("", "complete -c mw-mcp")}.get(
        shell, ("compdef() { echo $2 };", "")
    )
    assert "mw-mcp" in mw.box.text(shell, "-c", f"{start} source {path}; {listing}")


def test_stale_ones_are_reported_and_removal_leaves_no_trace(mw):
    theirs = mw.box.write(".config/fish/completions/mw-run.fish", "# mine\n")
    before = home_files(mw.box)
    mw("completions", "--install")
    assert theirs.read_text() == "# mine\n"

    def statuses():
        return [finding.status for finding in installing.check(mw.box)]

    assert statuses() == ["ok"]
    script = installing.directory_of("zsh") / "_mw"
    script.write_text(script.read_text().replace("--failed", "--older-name"))
    assert statuses() == ["warning"]
    mw("completions", "--install")
    assert statuses() == ["ok"] and (mw.box.home / ".zshenv").read_text().count("fpath") == 1
    mw("completions", "--uninstall")
    assert home_files(mw.box) == before and statuses() == []
