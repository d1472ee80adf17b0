"""The profile as sections of entries. Whatever is not edited is written back as it was."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from unicodedata import normalize

CONSTRAINTS, PREFERENCES, IDENTITY = "Hard constraints", "Standing preferences", "Identity & context"
SECTIONS = (IDENTITY, "Current priorities", PREFERENCES, CONSTRAINTS)
STARTER = "# Global Memory\n" + "".join(f"\n## {title}\n" for title in SECTIONS)

BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+")
_HEADING = re.compile(r"\s{0,3}(?:(#{1,6})\s+|(#{2,6})(?=\w))(\S.*)")
_UNDERLINE = re.compile(r"(?:={3,}|-{3,})\s*")
_FENCE = re.compile(r"\s*(?:[-*+]\s+)?(`{3,}(?=[^`]*$)|~{3,})")
_SHORT_NAMES = {title.split()[-1]: title for title in SECTIONS} | {"identity": IDENTITY}

# The names of a section and of those that it is in.
Place = tuple[str, ...]
Key = tuple[Place, str]


def name_of(title: str) -> str:
    """The same for a heading in any letter case, with or without a colon, emphasis, number or emoji."""
    words = re.findall(r"[^\W_]+", re.sub(r"^\W*\d+[.)]\s", "", title.casefold()))
    return " ".join(word for word in words if word != "and") or title.strip()


def gist_of(entry: str) -> str:
    """The same for an entry with another bullet or spacing, or with its accents apart."""
    entry = normalize("NFC", entry)
    return " ".join(entry[bullet.end() if (bullet := BULLET.match(entry)) else 0 :].split())


def full_title(title: str) -> str:
    return _SHORT_NAMES.get(name_of(title), title)


_USUAL_NAMES = set(map(name_of, SECTIONS))


@dataclass(eq=False)
class Section:
    place: Place
    level: int
    title: str = ""
    # As it is written. What precedes the first heading has none.
    heading: str | None = None
    # Each is a line with those indented under it, a fenced block, or a blank line.
    entries: list[str] = field(default_factory=list)

    @property
    def is_protected(self) -> bool:
        return any(re.search(r"(?<!soft )\bconstraints?\b", name) for name in self.place)

    def append(self, entry: str) -> None:
        end = len(self.entries)
        while end and not self.entries[end - 1].strip("-*_ \t"):
            end -= 1
        self.entries.insert(end, entry)


class Document:
    def __init__(self, text: str) -> None:
        self.sections = [Section((), 0)]
        lines, open_sections, at = text.removesuffix("\n").split("\n") if text else [], [], 0
        closings = {line.strip(): number for number, line in enumerate(lines)}
        while at < len(lines):
            line, entries = lines[at], self.sections[-1].entries
            is_indented = bool(line.strip() and line.startswith(("  ", "\t")))
            continues = is_indented and bool(entries and BULLET.match(entries[-1]))
            if not continues and (found := _heading_at(lines, at)):
                level, title, length = found
                while open_sections and open_sections[-1].level >= level:
                    open_sections.pop()
                # The file's title is no part of a section's identity.
                outer = open_sections[-1] if open_sections else self.sections[0]
                within = outer.place if outer.level > 1 or outer.is_protected else ()
                heading = "\n".join(lines[at : at + length])
                open_sections.append(Section((*within, name_of(title)), level, title, heading))
                self.sections.append(open_sections[-1])
            else:
                length = 1
                # A fence that is never closed must not hide the headings after it.
                if (fence := _FENCE.match(line)) and closings.get(fence[1], 0) > at:
                    length = (
                        next(n for n in range(at + 1, len(lines)) if lines[n].strip() == fence[1]) - at + 1
                    )
                entry = "\n".join(lines[at : at + length])
                entries.append(f"{entries.pop()}\n{entry}" if continues else entry)
            at += length

    @property
    def text(self) -> str:
        parts = (part for each in self.sections for part in (each.heading, *each.entries))
        return "".join(f"{part}\n" for part in parts if part is not None)

    def walk(self) -> Iterator[tuple[Section, str]]:
        return ((section, entry) for section in self.sections for entry in section.entries if entry.strip())

    def keys(self) -> set[Key]:
        """A heading counts as an entry with no text."""
        headings = {(section.place, "") for section in self.sections}
        return headings | {(section.place, gist_of(entry)) for section, entry in self.walk()}

    def constraints(self) -> set[str]:
        protected = (entry for section, entry in self.walk() if section.is_protected)
        return {line for entry in protected for line in entry.split("\n")}

    def titled(self, title: str) -> Section:
        """The section of this title, which is made if there is none."""
        name = name_of(title := full_title(title))
        matching = [section for section in self.sections if section.place[-1:] == (name,)]
        if not matching and name == name_of(CONSTRAINTS):
            matching = [section for section in self.sections if section.is_protected]
        return matching[0] if matching else self.at(Section((name,), 2, title, f"## {title}"))

    def at(self, model: Section) -> Section:
        """The section in the same place as one of another document, which is made if there is none."""
        for section in self.sections:
            if section.place == model.place:
                return section
        outer = model.place[:-1]
        family = [n for n, each in enumerate(self.sections) if each.place[: len(outer)] == outer]
        position = family[-1] + 1 if family else len(self.sections)
        made, before = (
            Section(model.place, model.level, model.title, model.heading),
            self.sections[position - 1],
        )
        if (before.entries[-1] if before.entries else before.heading or "").strip():
            before.entries.append("")
        made.entries = [""] * (position < len(self.sections))
        self.sections.insert(position, made)
        return made


def _heading_at(lines: list[str], at: int) -> tuple[int, str, int] | None:
    """The level, the title and the number of lines."""
    line, following = lines[at], "".join(lines[at + 1 : at + 2])
    if found := _HEADING.fullmatch(line):
        return len(found[1] or found[2]), found[3].strip(), 1
    if not line.strip("-=*_ \t") or BULLET.match(line) or _FENCE.match(line):
        return None
    is_usual = name_of(line) in _USUAL_NAMES
    # A sentence above a rule is more likely than a heading that ends in a full stop.
    if _UNDERLINE.fullmatch(following) and (is_usual or not line.rstrip().endswith(".")):
        return 1 if following[0] == "=" else 2, line.strip(), 2
    return (2, line.strip(), 1) if is_usual else None
