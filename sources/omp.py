"""Oh My Pi: Pi's format, with profiles, and sub-agents in a folder named after their parent's file."""

import glob
import os
import re
from collections.abc import Iterator, Mapping

from ..core.calls import AgentCall
from .jsonl import read_lines
from .pi import Entry, Session, id_in, is_oh_my_pi
from .reader import Reader, homes
from .records import Record, Tally

_WALL_TIME = re.compile(r"\n\nWall time: [\d.]+ seconds\n?\Z")


class OhMyPi(Reader):
    engine = "omp"
    patterns = ("**/*.jsonl",)

    def roots(self, environment: Mapping[str, str], home: str) -> list[str]:
        base = f"{home}/{environment.get('PI_CONFIG_DIR') or '.omp'}"
        agents = [f"{base}/agent", *glob.glob(f"{glob.escape(base)}/profiles/*/agent")]
        for data in homes(environment, "XDG_DATA_HOME"):
            profiles = glob.glob(f"{glob.escape(data)}/omp/profiles/*")
            agents += [f"{data}/omp", *profiles, *(f"{profile}/agent" for profile in profiles)]
        agents += filter(is_oh_my_pi, homes(environment, "PI_CODING_AGENT_DIR"))
        return [f"{agent}/sessions" for agent in dict.fromkeys(agents)]

    def read(self, path: str, cursor: bytes, tally: Tally) -> Iterator[Record]:
        session = _Session(self.engine, path, tally)
        if parent := next(filter(None, map(id_in, reversed(os.path.dirname(path).split("/")))), None):
            session.header.kind, session.header.parent = "subagent", parent
        return read_lines(session, cursor)


class _Session(Session):
    def ended(self, call: AgentCall, result: Entry, text: str) -> AgentCall | None:
        if result.detail("async", dict):
            # It goes on in the background.
            return call
        ended, code = super().ended(call, result, text), result.detail("exitCode", int)
        if code is not None:
            ended = (ended or call._replace(stdout=text))._replace(exit_code=code)
        elif result.detail("timedOut", bool):
            ended = (ended or call._replace(stdout=text))._replace(exit_code=None, interrupted=True)
        return ended and ended._replace(stdout=_WALL_TIME.sub("", ended.stdout).removeprefix("(no output)"))
