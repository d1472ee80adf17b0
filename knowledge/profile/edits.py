"""The two ways in which code changes a profile. Neither can remove or reword a hard constraint."""

import re
from collections import defaultdict
from collections.abc import Iterable

import msgspec

from .document import BULLET, Document, Key, Section, gist_of

# Agents take `@word` for a file to load, and hide what is in a comment.
_ACTIVE = re.compile(r"(`[^`]+`)|(?<![\w`/:])(@[^\s`]*[^\s`.,;:!?)*_]|<!--)")


class Edit(msgspec.Struct, frozen=True, omit_defaults=True):
    """With only `text` it adds an entry, with only `old` it removes one, and with both it replaces."""

    section: str
    text: str = ""
    old: str = ""


def inert(text: str) -> str:
    return _ACTIVE.sub(lambda found: found[1] or f"`{found[2]}`", text)


def apply(document: Document, edits: Iterable[Edit]) -> None:
    """An entry that has been changed since the edit was planned stays, and the new text joins it."""
    sections: dict[str, Section] = {}
    held = document.keys()
    for edit in edits:
        spot = _spot_of(document, edit) if edit.old else None
        entry = as_entry(edit.text) if edit.text else None
        if spot:
            section, position = spot
            held.discard((section.place, gist_of(section.entries.pop(position))))
        elif entry:
            section = sections[edit.section] = sections.get(edit.section) or document.titled(edit.section)
        else:
            continue
        if entry and (key := (section.place, gist_of(entry))) not in held:
            held.add(key)
            if spot:
                section.entries.insert(spot[1], entry)
            else:
                section.append(entry)


def merge(ours: Document, theirs: Document, common: set[Key]) -> None:
    """Take over what `theirs` has added to `common` and removed from it. If both reworded, both stay."""
    their_keys = theirs.keys()
    removed, known = common - their_keys, common | ours.keys()
    for section in ours.sections:
        if not section.is_protected:
            section.entries = [
                entry
                for entry in section.entries
                if not entry.strip() or (section.place, gist_of(entry)) not in removed
            ]
    in_use = {each.place[:n] for each in ours.sections if any(map(str.strip, each.entries)) for n in range(7)}
    ours.sections = [
        each for each in ours.sections if each.place in in_use or (each.place, "") not in removed
    ]
    by_place = {section.place: section for section in theirs.sections}
    for section in theirs.sections:
        if any((section.place, gist_of(entry)) not in known for entry in ("", *section.entries)):
            # The sections that it is in come first, since they may be what protects it.
            for depth in range(1, len(section.place)):
                ours.at(by_place[section.place[:depth]])
            _take_additions(ours.at(section), section, known)


def _take_additions(ours: Section, theirs: Section, known: set[Key]) -> None:
    """Each goes before the entry that it precedes in `theirs`, or else to the end."""
    present, waiting, before = set(map(gist_of, ours.entries)), [], defaultdict(list)
    for entry in filter(str.strip, theirs.entries):
        if (gist := gist_of(entry)) in present:
            before[gist] += waiting
            waiting = []
        elif (theirs.place, gist) not in known:
            waiting.append(entry)
    ours.entries = [each for entry in ours.entries for each in (*before.pop(gist_of(entry), ()), entry)]
    for entry in waiting:
        ours.append(entry)


def _spot_of(document: Document, edit: Edit) -> tuple[Section, int] | None:
    for section in document.sections:
        if section.title == edit.section and not section.is_protected:
            for position, entry in enumerate(section.entries):
                if gist_of(entry) == gist_of(edit.old):
                    return section, position
    return None


def as_entry(text: str) -> str:
    """One bullet, so that no text can open a section or a fenced block that goes on after it."""
    first, *rest = filter(str.strip, text.strip().split("\n"))
    lines = [first if BULLET.match(first) else f"- {first}"]
    lines += [line if line.startswith(("  ", "\t")) else f"  {line}" for line in rest]
    entry = "\n".join(lines)
    if entry.count("```") % 2 or entry.count("~~~") % 2:
        entry = entry.replace("```", r"\`\`\`").replace("~~~", r"\~\~\~")
    return entry if "```" in entry and "@" not in lines[0] and lines[-1].strip() == "```" else inert(entry)
