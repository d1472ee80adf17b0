"""A line of output, without the prefixes that logs and interfaces add, and the lines around it."""

from collections.abc import Iterator

from .tables import compiled

LONGEST_LINE = 700
_PREFIXES = (
    r"\s*[\u23bf\u2502\u2503\u23fa\u25cf\u2022\u276f\u2716\u2717\u2718\u274c\u00d7](?:\s+(?=#\d|\d{4}-|\[|[\w.-]+ +\| )|\s|$)",  # an interface's bullets and borders
    r"\s*[\u2800-\u28ff]",  # what is left of a spinner
    r"\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d[\d.,]*(?:Z| ?[+-]\d\d:?\d\d| UTC)?\]?:?(?: -)?(?: |$)",
    r"\[?\d\d:\d\d:\d\d[\d.,]*(?: [AP]M)?\]?(?: |$)",
    r"[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d \S+ [^\s:]+: ",  # syslog
    r"[A-Za-z][\w.-]* +\|(?: |$)",  # docker compose
    r"#\d+ (?:\d+\.\d+(?: |$))?|\d+\.\d{2,3} ",  # BuildKit
    r"\[(?: *\d+(?:\.\d+)?|[a-z][\w:-]*)\](?: |$)",  # a job's name or number
    r"remote: |\^C",
)
_PREFIX = f"^(?:{'|'.join(_PREFIXES)})+"


def without_prefixes(text: str) -> str:
    return compiled(_PREFIX).sub("", text)


class Line:
    __slots__ = ("end", "indent", "output", "printed", "start", "text")

    def __init__(self, output: bytes, at: int) -> None:
        """The line that holds the offset `at`. Of a very long one, only the part around that."""
        self.output = output
        reach = max(at - LONGEST_LINE // 2, 0)
        self.start = output.rfind(b"\n", reach, at) + 1 or reach
        end = output.find(b"\n", at, self.start + LONGEST_LINE)
        self.end = end if end >= 0 else min(self.start + LONGEST_LINE, len(output))
        self.printed = output[self.start : self.end].decode(errors="replace").rstrip().lstrip("\ufeff")
        body = without_prefixes(self.printed.rpartition("\r")[2]).rstrip(" \u2502")
        self.text = body.lstrip()
        self.indent = len(body) - len(self.text)

    def below(self, most: int) -> Iterator["Line"]:
        line = self
        while most and line.end + 1 < len(self.output):
            yield (line := Line(self.output, line.end + 1))
            most -= 1

    def above(self, most: int) -> Iterator["Line"]:
        line = self
        while most and line.start:
            yield (line := Line(self.output, line.start - 1))
            most -= 1

    def next_filled(self) -> "Line | None":
        return next((line for line in self.below(3) if line.text), None)

    def last_with(self, cue: bytes, reach: int) -> "Line | None":
        """The nearest earlier line that holds `cue`, within `reach` bytes."""
        at = self.output.rfind(cue, max(self.start - reach, 0), self.start)
        return Line(self.output, at) if at >= 0 else None
