"""What a step does to the world, judged by its program and arguments."""

import os
import re
from enum import Enum
from functools import lru_cache
from itertools import takewhile

from .steps import Step, steps_of


class Role(Enum):
    LOOKS = "changes nothing"
    MOVES = "changes the directory"
    CHECKS = "runs tests, a linter or a one-liner"
    OPENS = "opens files in an editor or a coding agent"
    WRITES = "writes the files that it names"
    SETS = "changes its own shell only"
    RECORDS = "changes only what git knows"
    INSTALLS = "may change the whole machine"
    CHANGES = "changes files or processes"
    RUNS = "may do anything"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PROGRAMS = {
    Role.LOOKS: _words(
        "[ [[ : ack ag apt-cache awk base64 basename bat btop cal case cat clear cmp column comm command"
        " cut date delta df diff dig dirname dirs dmesg dpkg-query du echo egrep exit eza false fd fg bg"
        " file find for free fzf getent grep groups head help hexdump history host hostname htop id info"
        " jobs journalctl jq l la ldd less ll locate logout ls lsb_release lsblk lscpu lsof lsusb man"
        " md5sum more mw mw-remember nc netstat nl nm nproc nslookup nvidia-smi objdump od open pgrep ping"
        " pkg-config printenv printf ps pwd read readelf readlink realpath reset rg sed seq sha256sum"
        " sleep sort ss stat strings tail test tldr top tput tr tree true type uname uniq uptime w wait"
        " watch wc whereis which who whoami xxd yq"
    ),
    Role.MOVES: _words("cd j popd pushd z"),
    Role.CHECKS: _words(
        "basedpyright bats ctest eslint flake8 gdb jest lldb mocha mypy nox phpunit py.test pylint pyright"
        " pytest rspec shellcheck strace tox unittest valgrind vitest"
    ),
    Role.OPENS: _words(
        "aider claude code codex copilot cursor cursor-agent emacs emacsclient gedit gemini hx kak micro nano"
        " nvim opencode pi subl sudoedit vi vim zed"
    ),
    Role.WRITES: _words("dos2unix patch tee truncate"),
    Role.SETS: _words(
        ". alias deactivate declare eval export hash nvm rehash set source ulimit umask unalias unset"
    ),
    Role.INSTALLS: _words(
        "apk apt apt-get asdf brew conda corepack dnf dpkg gem kill killall fuser launchctl ldconfig mamba"
        " micromamba mise modprobe mount pacman pip pipx pkill port pyenv rustup service snap ssh-add"
        " ssh-copy-id ssh-keygen ssh-keyscan sysctl systemctl update-alternatives usermod xcode-select"
        " yum zypper"
    ),
    Role.CHANGES: _words(
        "autoreconf chgrp chmod chown cmake configure cp createdb direnv ensurepip gunzip install ln mkdir mv"
        " rm rmdir rsync scp tar touch unlink unzip venv virtualenv wget"
    ),
}
_ROLE_OF_PROGRAM = {program: role for role, programs in _PROGRAMS.items() for program in programs}
# Programs whose first operand says what they do.
_WITH_SUBCOMMANDS = _words(
    "apk apt apt-get asdf aws az brew bun bundle cargo composer conda deno direnv dnf docker docker-compose"
    " dotnet gcloud gem gh git go gradle gradlew helm just kubectl make mamba micromamba mise mvn ninja npm"
    " nvm pdm pip pipenv pipx pnpm podman poetry pyenv rustup snap systemctl terraform uv yarn yum zypper"
)
_SUBCOMMANDS = {
    Role.LOOKS: _words(
        "annotate blame cat-file check-ignore describe diff doc doctor explain freeze grep help history"
        " images info inspect is-active list log logs ls ls-files ls-remote ls-tree metadata outdated policy"
        " ps reflog rev-list rev-parse search shortlog show stats status top tree version versions view"
        " which why"
    ),
    Role.CHECKS: _words("audit bench check clippy lint t test tests typecheck vet"),
    Role.CHANGES: _words(
        "add allow ci clean dedupe distclean down download fetch fix generate get i init install link lock"
        " login mod network prune pull rebuild remove restart rm start stop sync tidy uninstall up update"
        " upgrade venv volume"
    ),
}
_GIT_RECORDS = _words("add branch commit config fetch gc init push remote tag")
# With no more words than these, or with one of the flags, git only lists.
_GIT_LISTS = {"branch": 1, "config": 2, "remote": 1, "tag": 1}
_LISTING_WORDS = _words("--get --get-all --list -l get-url list ls show")
_ASKING_FLAGS = _words("--help --version -version --dry-run")
INTERPRETERS = _words("bash deno fish ipython irb lua node perl php python R ruby sh zsh")
_IN_PLACE = re.compile(r"-[a-zA-Z]*i.*|--in-place.*")


def subcommand(step: Step) -> str:
    """The operand that says what a tool such as git or npm is to do."""
    if step.program not in _WITH_SUBCOMMANDS:
        return ""
    words = iter(step.arguments)
    for word in words:
        if word in ("-C", "-c", "-f", "-o", "--prefix"):
            next(words, None)
        elif not word.startswith(("-", "+")) and "=" not in word and not word.isdecimal():
            is_group = word in ("compose", "pip") or (
                word == "run" and step.program in ("npm", "pnpm", "yarn")
            )
            if not is_group:
                return word
    return ""


@lru_cache(512)
def role_of(step: Step) -> Role:
    program, arguments = step.program, step.arguments
    role = _ROLE_OF_PROGRAM.get(program, Role.RUNS if program else Role.LOOKS)
    if program in ("sed", "perl") and any(map(_IN_PLACE.fullmatch, arguments)):
        return Role.WRITES
    if _ASKING_FLAGS.intersection(arguments) or arguments in (("-V",), ("-v",), ("-h",)):
        return Role.LOOKS
    if program == "find" and ("-delete" in arguments or "-exec" in arguments):
        return Role.CHANGES
    if program == "curl":
        saves = any(re.fullmatch(r"-[a-zA-Z]*[oO]|--output", word) for word in arguments)
        role = Role.CHANGES if saves else Role.LOOKS
    elif program == "git":
        role = _role_in_git(step)
    elif program in INTERPRETERS and (not step.operands or arguments[0] in ("-c", "-e", "-p")):
        role = Role.RUNS if "|" in step.text and program.endswith("sh") else Role.CHECKS
    elif verb := subcommand(step):
        by_verb = next((each for each, verbs in _SUBCOMMANDS.items() if verb in verbs), role)
        if program in ("go", "kubectl", "npm", "pip") and _only_asks(step, verb):
            by_verb = Role.LOOKS
        role = role if by_verb == Role.CHANGES and role in (Role.INSTALLS, Role.SETS) else by_verb
    elif program in ("npm", "yarn", "pnpm", "bundle") or (program == "cmake" and "--build" in arguments):
        role = Role.RUNS if program == "cmake" else Role.CHANGES
    elif role == Role.SETS and not arguments and program not in ("deactivate", "rehash"):
        role = Role.LOOKS
    return Role.WRITES if role == Role.LOOKS and step.writes else role


def _only_asks(step: Step, verb: str) -> bool:
    if verb == "config":
        return "set" not in step.arguments and "delete" not in step.arguments
    return (step.program, verb) in (("kubectl", "get"), ("go", "env")) and "-w" not in step.arguments


def _role_in_git(step: Step) -> Role:
    verb = subcommand(step)
    lists = verb in (*_GIT_LISTS, "stash", "worktree") and not _LISTING_WORDS.isdisjoint(step.arguments)
    if lists or len(step.operands) <= _GIT_LISTS.get(verb, 0) or verb in _SUBCOMMANDS[Role.LOOKS]:
        return Role.LOOKS
    only_branches = step.arguments[:2] in (("checkout", "-b"), ("switch", "-c")) and len(step.operands) == 2
    return Role.RECORDS if verb in _GIT_RECORDS or only_branches else Role.CHANGES


@lru_cache(512)
def main_step(line: str) -> Step | None:
    """The step that the line was typed for: the last one that does more than look."""
    steps = steps_of(line)
    for passed_over in ((Role.LOOKS, Role.MOVES, Role.SETS), (Role.MOVES,), ()):
        for step in reversed(steps):
            if role_of(step) not in passed_over:
                return step
    return None


def directory_of(line: str, cwd: str) -> str:
    """Where the main step runs, after any `cd` before it."""
    for step in takewhile(lambda step: step != main_step(line), steps_of(line)) if "cd " in line else ():
        # Some agents report the directory that the command ended in.
        if step.program == "cd" and step.operands and not cwd.endswith(f"/{step.operands[0].rstrip('/')}"):
            named = os.path.expanduser(step.operands[0].replace("\0", ""))
            cwd = os.path.normpath(os.path.join(cwd, named))
    return cwd
