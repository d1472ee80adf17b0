"""What is kept of one file: its definitions, and how each name that it calls is bound."""

from enum import IntEnum

import msgspec

# Raise it when reading changes, and every file is read again.
FORMAT = 1
# Rows of a file are numbered from its id, shifted by this.
FILE_SHIFT = 20
MODULE_NAME = "<module>"
# Before a name that other files can reach, in JavaScript and C.
EXPORTED = "="


class Origin(IntEnum):
    # `at` is the number of a definition in this file.
    SYMBOL = 0
    SELF = 1
    SUPER = 2
    # `at` is a module, as the file spells it.
    IMPORT = 3
    # `at` is a name to find at the top of the file, or a C function that is declared there.
    FREE = 4
    DECLARED = 5
    # A value of which nothing is known.
    VARIABLE = 6


class Route(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A start, and the members to follow from it."""

    origin: Origin
    at: int | str = 0
    names: tuple[str, ...] = ()


# A name that is bound more than once has several.
Routes = tuple[Route, ...]


class Outline(msgspec.Struct, array_like=True):
    """It has no mappings, since `mw forget` masks values and not keys."""

    # A Go file's package, or the module path in go.mod.
    package: str = ""
    bindings: list[tuple[str, Routes]] = []
    wildcards: list[Route] = []
    # The owner, the name and what that stands for.
    members: list[tuple[Routes, str, Routes]] = []
    bases: list[tuple[int, Routes]] = []
    # Each distinct callee, with its last name.
    references: list[tuple[str, Routes]] = []


class Parsed(msgspec.Struct, array_like=True):
    outline: Outline
    # The name, the qualified name, the kind, and the first and last line.
    symbols: list[tuple[str, str, str, int, int]] = []
    # The number of the reference, the line, and the number of the calling symbol.
    calls: set[tuple[int, int, int]] = set()
    has_errors: bool = False
