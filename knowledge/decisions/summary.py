"""The summary file: read forgivingly, so that no line of it is lost, and written so that it reads back."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from ...core.errors import UsageError
from .records import Reasoning, reasoning_of

HEADINGS = {
    "task": "Task",
    "intent": "Intent",
    "summary": "Summary",
    "decision": "Decision",
    "why": "Why",
    "alternatives_rejected": "Alternatives rejected",
    "risks": "Risks",
    "follow_ups": "Follow-ups",
    "tags": "Tags",
}
_LISTS = ("alternatives_rejected", "risks", "follow_ups", "tags")
# By their letters alone, without a plural's s.
_FIELDS = {re.sub("[^a-z]|s$", "", heading.lower()): field for field, heading in HEADINGS.items()}
_FIELDS |= dict.fromkeys(
    ("alternative", "alternativerejected", "rejectedalternative", "alternativesconsidered"),
    "alternatives_rejected",
)
_FIELDS["rationale"] = "why"
_HEADING = re.compile(
    r"(?P<marks>#*+\s*+[*_]*+)(?P<name>[^\W\d_][\w\s\u2010-\u2015-]{1,30}?)[*_]*+\s*+"
    r"(?:(?P<colon>[:\uff1a])(?:[*_]{1,2}(?=\s|$))?(?P<rest>.*)|#*)"
)
_TITLE = re.compile(r"(?i)\A#*\s*memory\s*(?:\n|\Z)")
_BULLET = re.compile(r"(?:[-*+\u2013\u2014]|\d{1,3}[.)])(?:\s+|$)|[\u2022\u25e6]\s*")
_RULE = re.compile(r"-{3,}|={3,}|\*{3,}")
_FENCED = re.compile(r"(?ms)^[ \t]*(```|~~~).*?^[ \t]*\1")
_WRAPPED = re.compile(r"(?is)(`{3,}+|~{3,}+)(?:markdown|md|text)?[ \t\r]*\n(.*)\n\1")
_UNSET = Reasoning()


def parse(text: str) -> Reasoning:
    """A heading that comes twice goes on with its section. One that we do not know is text."""
    text = _unwrapped(text.strip())
    sections: dict[str, list[str]] = {"": []}
    lines = sections[""]
    for line, is_code in _lines(text):
        if not is_code and (found := _heading(line)):
            lines = sections.setdefault(found[0], [])
            lines += filter(None, [found[1]])
        else:
            lines.append(line.replace("\\", "", 1) if not is_code and _is_escaped(line) else line)
    opening = _TITLE.sub("", _prose(sections.pop(""))).strip()
    fields = {name: _items(each) if name in _LISTS else _prose(each) for name, each in sections.items()}
    if not (opening or any(fields.values())):
        raise UsageError("the summary is empty; write at least a Decision: and a Why:")
    reasoning = msgspec.convert({name: value for name, value in fields.items() if value}, Reasoning)
    reasoning.summary = f"{opening}\n\n{reasoning.summary}".strip() if reasoning.summary else text
    reasoning.tags = tags_in(reasoning.tags)
    return reasoning


def tags_in(items: Iterable[str]) -> list[str]:
    """In lower case, each once. Commas divide them, as do hash signs."""
    tags = (tag for item in items for tag in re.split(r"[,;\n]|(?<!\S)#", item.lower()))
    return list(dict.fromkeys(filter(None, (tag.strip().strip("`") for tag in tags))))


def sections(record: Reasoning) -> dict[str, str | list[str]]:
    """The fields that say something. A summary that only repeats the others does not."""
    found = {
        name: getattr(record, name) for name in HEADINGS if getattr(record, name) != getattr(_UNSET, name)
    }
    if len(found) > 1 and _is_whole_file(record):
        opening = "\n".join(_opening(record.summary))
        found["summary"] = _TITLE.sub("", opening).strip()
    return {name: value for name, value in found.items() if value}


def headline(record: Reasoning) -> str:
    found = sections(record)
    text = next((found[name] for name in ("decision", "intent", "summary", "why") if name in found), "")
    return " ".join(str(text).split())


def render(record: Reasoning, *, for_editing: bool = False, without: str = "") -> str:
    """For editing, the empty sections have their headings too."""
    found, parts = sections(record), []
    for name, heading in HEADINGS.items():
        value = found.get(name, "")
        if isinstance(value, list):
            value = "\n".join("- " + item.replace("\n", "\n  ") for item in value)
        if (value or for_editing) and name != without:
            lines = (
                re.sub(r"^\s*", r"\g<0>\\", line) if not is_code and _is_like_heading(line) else line
                for line, is_code in _lines(value)
            )
            parts.append("\n".join((f"{heading}:", *lines)).rstrip())
    return "\n\n".join(parts)


def _unwrapped(text: str) -> str:
    """A summary that is copied from a chat comes inside one fence."""
    found = _WRAPPED.fullmatch(text)
    if not found or re.search(rf"(?m)^{found[1]}", found[2]):
        return text
    return found[2].strip() if any(map(_heading, found[2].split("\n"))) else text


def _is_whole_file(record: Reasoning) -> bool:
    with suppress(UsageError):
        return parse(record.summary) == reasoning_of(record)
    return False


def _opening(text: str) -> Iterator[str]:
    for line, is_code in _lines(text):
        if not is_code and _heading(line):
            return
        yield line


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is inside a fence that closes."""
    spans, start = [found.span() for found in _FENCED.finditer(text)][::-1], 0
    for line in text.split("\n"):
        while spans and spans[-1][1] < start:
            spans.pop()
        yield line.rstrip(), bool(spans) and spans[-1][0] <= start
        start += len(line) + 1


def _heading(line: str) -> tuple[str, str] | None:
    """The field, and the text that follows on the same line."""
    found = _HEADING.fullmatch(line.strip())
    field = found and _FIELDS.get(re.sub("[^a-z]|s$", "", found["name"].lower().strip()))
    if not (found and field):
        return None
    rest = (found["rest"] or "").strip()
    # One word alone may be the end of a sentence, and an indented `tags: […]` is part of an example.
    is_marked = found["colon"] or found["marks"] or found["name"][0].isupper()
    return (field, rest) if is_marked and not (rest and line.startswith(("  ", "\t"))) else None


def _is_like_heading(line: str) -> bool:
    return bool(_heading(line)) or _is_escaped(line)


def _is_escaped(line: str) -> bool:
    return line.lstrip().startswith("\\") and bool(_heading(line.lstrip().lstrip("\\")))


def _prose(lines: list[str]) -> str:
    underlined = bool(lines and _RULE.fullmatch(lines[0].strip()))
    return textwrap.dedent("\n".join(lines[underlined:])).strip()


def _items(lines: list[str]) -> list[str]:
    """Every line is an item, unless it is indented under a bullet and has none itself."""
    items, bullet_depth = [], None
    for line in lines:
        text = line.strip()
        depth, bullet = len(line) - len(line.lstrip()), _BULLET.match(text)
        if not text or _RULE.fullmatch(text):
            continue
        if not bullet and bullet_depth is not None and depth > bullet_depth:
            items[-1] = f"{items[-1]}\n{text}".strip()
        else:
            items.append(text[bullet.end() :] if bullet else text)
            bullet_depth = depth if bullet else None
    return list(dict.fromkeys(filter(None, items)))
