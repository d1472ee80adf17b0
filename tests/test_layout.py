"""Imports point to a lower floor, or sideways without a circle."""

import ast
import graphlib
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
FLOORS = {
    "cli": 4,
    "bench": 3,
    "daemon": 3,
    "recorder": 3,
    "serve": 3,
    "tui": 3,
    "chats": 2,
    "hooks": 2,
    "knowledge": 2,
    "recall": 2,
    "sources": 2,
    "sync": 2,
    "ingest": 1,
    "store": 0,
    "ipc": 0,
    "core": 0,
}
# Shipped in the wheel, but they hold no Python.
DEFINITIONS = ["launchd", "systemd"]


def rooms_imported_by(room):
    found = set()
    for path in (ROOT / room).rglob("*.py"):
        depth = len(path.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert not (node.module or "").startswith("memorywhale"), path
                if node.level == depth:
                    found.add(node.module.partition(".")[0])
    return found - {room}


def test_imports_follow_the_floors():
    imports = {room: rooms_imported_by(room) for room in FLOORS}
    assert [(room, other) for room in FLOORS for other in imports[room] if FLOORS[other] > FLOORS[room]] == []
    assert next(graphlib.TopologicalSorter(imports).static_order()) == "core"


def test_every_package_is_on_a_floor_and_in_the_wheel():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(FLOORS)
    packages = [
        path.parent.relative_to(ROOT) for room in FLOORS for path in (ROOT / room).rglob("__init__.py")
    ]
    packages += map(Path, DEFINITIONS)
    assert sorted(".".join(("memorywhale", *path.parts)) for path in packages) == sorted(declared)
