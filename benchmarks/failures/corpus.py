"""Reads the scenarios, and spells out each occasion on which one of their errors is met."""

import itertools
import json
import random
import tomllib
from pathlib import Path

import msgspec
from msgspec import Struct

HERE = Path(__file__).parent
PARTS = ("tuning", "kept-aside")
SOURCES = (".c", ".cpp", ".py", ".rs", ".go", ".js", ".mjs", ".ts", ".java")
VERBS = {
    "tuning": "load flush merge render encode rotate verify resolve submit expire attach reduce",
    "kept-aside": "fetch split purge decode publish restore inspect compact",
}
NOUNS = "ticket banner cursor parcel socket window badge layer shard voucher tenant gauge".split()  # noqa: SIM905


class Variant(Struct, forbid_unknown_fields=True):
    at: str = "same"
    name: str = ""
    run: str = ""
    shows: str = ""
    setup: str | None = None
    swap: dict[str, str] = {}
    files: dict[str, str] = {}


class Occasion(Struct):
    files: dict[str, str]
    setup: str
    enter: str
    run: str
    shows: str
    at: str


class Scenario(Struct, forbid_unknown_fields=True):
    """README.md explains the fields."""

    tools: list[str]
    run: str
    shows: str
    id: str = ""
    part: str = ""
    name: str = ""
    files: dict[str, str] = {}
    setup: str = ""
    enter: str = ""
    tries: list[str] = []
    fix: list[str] = []
    edit: list[tuple[str, str, str]] = []
    passes: str = ""
    then: str = ""
    named: str = ""
    again: Variant = msgspec.field(default_factory=Variant)
    others: list[str] = []
    near: list[Variant] = []
    queries: dict[str, str] = {}

    def first(self):
        return self._occasion(Variant())

    def repeat(self):
        occasion = self._occasion(self.again)
        lines = "\n" * random.Random(self.id).randint(2, 40)
        for path in occasion.files:
            if path.endswith(SOURCES):
                occasion.files[path] = lines + occasion.files[path]
        return occasion

    def near_misses(self):
        places = itertools.cycle(("same", "elsewhere"))
        renamed = [Variant(at=next(places), name=name) for name in self.others]
        return [self._occasion(variant) for variant in (*renamed, *self.near)]

    def _occasion(self, variant):
        def spell(text):
            for old, new in variant.swap.items():
                text = text.replace(old, new)
            return text.replace("NAME", variant.name or self.name)

        files = {spell(path): spell(text) for path, text in (self.files | variant.files).items()}
        setup = self.setup if variant.setup is None else variant.setup
        shows = (variant.shows or self.shows).replace("NAME", variant.name or self.name)
        run = spell(variant.run or self.run)
        return Occasion(files, spell(setup), spell(self.enter), run, shows, variant.at)


def read(paths, part, ports):
    scenarios = []
    for path in paths:
        text = path.read_text()
        for placeholder, port in ports.items():
            text = text.replace(placeholder, str(port))
        for name, fields in tomllib.loads(text).items():
            document = json.dumps(fields | {"id": name, "part": part})
            scenarios.append(msgspec.json.decode(document, type=Scenario))
    return scenarios


def scenarios(ports):
    tuning = read(sorted(HERE.glob("scenarios/*.toml")), "tuning", ports)
    return tuning + read(sorted(HERE.glob("scenarios/kept-aside/*.toml")), "kept-aside", ports)


def families(part):
    """Errors that are never fixed. Each family draws its own names, and the parts share none."""
    names = [f"{verb}_{noun}" for verb in VERBS[part].split() for noun in NOUNS]
    found = read([HERE / "unseen.toml"], part, {})
    for family in found:
        family.others = random.Random(family.id).sample(names, len(names))
    return found
