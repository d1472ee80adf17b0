"""A case as Markdown, in which nothing that was written or recorded can act as markup."""

import re
from typing import TYPE_CHECKING

from ...core.wording import harmless
from ...ipc.messages import Caller
from ...recall.display import Display

if TYPE_CHECKING:
    from ...knowledge.cases import CaseFile

# Markup anywhere, and markup at the start of a line.
_MARKUP = re.compile(r"[\\`*_\[\]<>#|&~]|^[-+=]|(?<=\d)[.)](?=\s|$)")


def case_markdown(case: "CaseFile") -> str:
    blocks = [f"# Case {case.id}: {_prose(' '.join(case.title.split()))}"]
    blocks.append(f"Status: {case.status}. Created {case.created_at:%Y-%m-%d %H:%M} UTC.")
    blocks += [f"## {heading}\n\n{_prose(text)}" for heading, text in case.sections()]
    blocks.append("## Commands")
    for run in case.commands:
        facts = [f"{run.started_at:%Y-%m-%d %H:%M} UTC", run.cwd and f"in {_prose(harmless(run.cwd))}"]
        blocks.append(f"### c:{run.id}, {Display(Caller()).outcome(run.status, run.exit_code)}")
        blocks += [" ".join(filter(None, facts)), fenced(f"$ {run.command}\n{run.output}")]
    return "\n\n".join(blocks)


def _prose(text: str) -> str:
    return "\n".join(_MARKUP.sub(r"\\\g<0>", harmless(line).strip()) for line in text.split("\n"))


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return "\n".join((f"{fence}text", harmless(text.rstrip("\n"), newline="\n"), fence))
