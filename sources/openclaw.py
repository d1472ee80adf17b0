"""OpenClaw: Pi's format in `agents/<agent>/sessions/`, where a retired session's file gets a suffix."""

import re
from collections.abc import Iterator, Mapping

from ..core.calls import AgentCall
from .jsonl import read_lines
from .pi import Entry, Session
from .reader import Reader, homes
from .records import Record, Tally

_METADATA = re.compile(r"\A(?:.{1,60} \(untrusted[^)\n]*\):\n```json\n(?s:.*?)\n```\s*)+")
_EXIT_NOTICE = re.compile(r"(?:\n\n|\A)\(?Command exited with code (\d{1,3})\)?\Z")


class OpenClaw(Reader):
    engine = "openclaw"
    # Not `.jsonl.deleted.*`: the user has deleted those.
    patterns = ("*/sessions/*.jsonl", "*/sessions/*.jsonl.reset.*", "*/sessions/*.jsonl.full.bak")

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        former = homes(environment, "CLAWDBOT_STATE_DIR", f"{home}/.openclaw", f"{home}/.clawdbot")
        return [f"{state}/agents" for state in homes(environment, "OPENCLAW_STATE_DIR", *former)]

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        return read_lines(_Session(self.engine, path, tally), cursor)


class _Session(Session):
    def typed(self, text: str) -> str:
        return super().typed(_METADATA.sub("", text))

    def ended(self, call: AgentCall, result: Entry, text: str) -> AgentCall | None:
        status, output = result.detail("status", str), result.detail("aggregated", str)
        call = call._replace(cwd=result.detail("cwd", str) or call.cwd)
        if status == "running":
            return call
        if status in ("completed", "failed"):
            return call._replace(
                stdout=_EXIT_NOTICE.sub("", text) if output is None else output,
                exit_code=result.detail("exitCode", int),
                failed=status == "failed",
                interrupted=bool(result.detail("timedOut", bool)),
                duration_ms=result.detail("durationMs", int),
            )
        # Some versions report a failed command as an error of the tool.
        problem = result.detail("error", str) or text
        if notice := _EXIT_NOTICE.search(problem):
            return call._replace(stdout=problem[: notice.start()], exit_code=int(notice[1]))
        return None if status or call.failed else call._replace(stdout=text)
