"""Commands that throw work away, which are never offered just because they came before a success."""

import re
from itertools import pairwise

from ...ingest.attempts.roles import Role, role_of, subcommand
from ...ingest.attempts.steps import Step

# Whatever the error, these lose more than it can be about.
_DRASTIC = re.compile(
    r"git .*(?:reset .*--hard|clean |stash (?:drop|clear)|branch .*-D|(?:checkout|switch) .*(?:-f|--force)\b"
    r"|push .*(?:(?<!\S)[-+]f\b|--force|--delete|--mirror|(?<!\S)[+:]\w))"
    r"|(?:docker|docker-compose|podman) .*(?:prune .*--volumes|volume (?:rm|prune)|down .*(?:-v|--volumes))"
    r"|(?:kubectl|helm|terraform) .*\b(?:delete|uninstall|destroy)\b|rsync .*--delete|chmod .*-R .*777"
    r"|kill (?:.* )?\d+ |(?:dropdb|dd|shred|mkfs\S*) "
    r"|(?i:.*\b(?:drop (?:table|database|schema)|flushall|db:(?:drop|reset))\b)"
)
# These act on other machines or for other people.
_OUTWARD = re.compile(
    r"(?:ssh|scp|terraform|ansible-playbook|twine|reboot|shutdown) |gh (?!auth)|(?:git|docker) push "
    r"|(?:.*[ /:_-])?(?:deploy|publish|prod|production)\b"
)
# What tools make again by themselves.
_REBUILT = re.compile(
    r"(?i)(?:^|/)[._]?(?:build|dist|target|out|obj|node_modules|venv|next|tox|CMakeFiles)(?:/|$)"
    r"|cache|[.-]lock\b|\.(?:o|a|so|pyc|class|pid|sock|egg-info|tsbuildinfo)/?$"
)


def is_reckless(step: Step, error_line: str) -> bool:
    """Removing or reverting a file is a remedy if the error names it, or if it is only a product."""
    if _DRASTIC.match(_spelt(step)):
        return True
    return any(not (_REBUILT.search(path) or _is_named(path, error_line)) for path in _discarded(step))


def reaches_out(step: Step) -> bool:
    return role_of(step) not in (Role.SETS, Role.WRITES, Role.INSTALLS) and bool(_OUTWARD.match(_spelt(step)))


def swaps_the_code(step: Step) -> bool:
    """On another branch, or with the work put aside, an error is only out of sight."""
    if step.program != "git" or _discarded(step) or {"pop", "apply"} & {*step.arguments}:
        return False
    return subcommand(step) in ("bisect", "checkout", "stash", "switch")


def _spelt(step: Step) -> str:
    return " ".join([step.program, *step.arguments, ""])


def _discarded(step: Step) -> list[str]:
    if step.program in ("rm", "unlink"):
        return step.operands or ["*"]
    if step.program == "find" and {"-delete", "rm"} & {*step.arguments}:
        return [name for flag, name in pairwise(step.arguments) if flag == "-name"] or ["*"]
    verb = subcommand(step) if step.program == "git" else ""
    paths = step.operands[step.operands.index(verb) + 1 :] if verb in step.operands else []
    if verb == "checkout":
        # A branch may have a dot too, but seldom an ending.
        return [path for path in paths if re.search(r"\.[a-zA-Z]*$|/$", path) or "--" in step.arguments]
    return paths if verb == "restore" and "--staged" not in step.arguments else []


def _is_named(path: str, error_line: str) -> bool:
    """As the error's subject. Removing the file that it lies in, as in `a.py:3`, mends nothing."""
    name = path.rstrip("/").rpartition("/")[2]
    spellings = {re.escape(each) for each in (name, name.removesuffix(".py")) if re.search(r"\w", each)}
    return any(re.search(rf"(?<![\w.-]){each}(?![\w/-]|\.\w|:[:\d])", error_line) for each in spellings)
