"""Exceptions that led to one another are one error.

Each link alone is shared with different errors: many causes end in `RuntimeError: cannot start`, and every
unreachable host begins with `Connection refused`.
"""

from .gist import SEPARATOR
from .judge import Sighting

_LINK = b" above exception"
_REACH = 300


def fold_chains(seen: list[Sighting]) -> list[Sighting]:
    chains: list[list[Sighting]] = []
    for each in seen:
        if chains and each.line.text.startswith("Caused by: "):
            # Java prints the root last, and what it is wrapped in depends on the caller.
            chains[-1] = [each]
        elif chains and _leads_on(chains[-1][-1]):
            chains[-1].append(each)
        else:
            chains.append([each])
    return [each for chain in chains for each in _fold(chain)]


def _leads_on(sighting: Sighting) -> bool:
    line = sighting.line
    between, link, _ = line.output[line.end : line.end + _REACH].partition(_LINK)
    return bool(link) and b"Traceback (" not in between


def _fold(chain: list[Sighting]) -> list[Sighting]:
    last = chain[-1]
    if _leads_on(last) and b"KeyboardInterrupt" in last.line.output[-_REACH:]:
        return []
    if len(chain) == 1 or last.error.subjects:
        return [last]
    cause = next((each for each in reversed(chain) if each.error.subjects), chain[0])
    gist = last.error.gist.partition(SEPARATOR)[0] + SEPARATOR + cause.error.gist.replace(SEPARATOR, " ")
    folded = last._replace(error=last.error._replace(gist=gist))
    return [cause, folded] if cause.error.subjects else [folded]
