"""Where agents keep their files. Indexing is on for the roots that are recorded."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import msgspec

from ..core.errors import MwError, UsageError, did_you_mean
from ..core.files import replace_file
from ..core.locks import locked
from ..core.paths import DataDir, remove_if_present
from ..sources.registry import READERS

# Engines, each with a directory.
Roots = list[tuple[str, str]]


def engines_named(names: Iterable[str]) -> list[str]:
    given = [name.strip().lower() for listed in names for name in listed.split(",") if name.strip()]
    engines = [name if name in READERS else name.removesuffix("-code").removesuffix("-cli") for name in given]
    for name in engines:
        if name not in READERS:
            raise UsageError(
                f"{name!r} is not an agent whose history can be read: {', '.join(READERS)}"
                + did_you_mean(name, READERS)
            )
    return engines


def roots_here(engines: Collection[str], environment: Mapping[str, str], home: str) -> Roots:
    return [(name, root) for name in engines or READERS for root in READERS[name].roots(environment, home)]


def recorded_roots(data: DataDir) -> Roots:
    try:
        roots = msgspec.msgpack.decode(Path(data.index_roots).read_bytes(), type=list[tuple[str, bytes]])
    except FileNotFoundError:
        return []
    except ValueError as error:
        raise MwError(f"{data.index_roots} is damaged; delete it and run `mw index`") from error
    return [(engine, os.fsdecode(path)) for engine, path in roots if engine in READERS]


def turn_on(data: DataDir, roots: Roots) -> None:
    """The daemon has none of the user's environment, so it is told where to look."""
    if set(roots) - set(known := recorded_roots(data)):
        _record(data, list(dict.fromkeys(known + roots)))


def turn_off(data: DataDir, engines: Collection[str]) -> None:
    """With no engine named, for all of them."""
    _record(data, [root for root in recorded_roots(data) if root[0] not in engines] if engines else [])


def files_in(roots: Roots) -> list[tuple[str, str]]:
    """Engines and paths. A file that two engines look for is the first one's."""
    found: dict[str, str] = {}
    for engine, root in sorted(roots, key=lambda each: list(READERS).index(each[0])):
        for path in READERS[engine].files(root):
            found.setdefault(path, engine)
    return [(engine, path) for path, engine in found.items()]


def lock(directory: str, *, shared: bool = False, wait: bool = True) -> AbstractContextManager[bool]:
    """`DataDir.indexing` keeps two indexers from doing each other's work. The daemon's holds `watching`."""
    with suppress(FileExistsError):
        os.mkdir(directory, 0o700)
    return locked(directory, shared=shared, wait=wait)


def _record(data: DataDir, roots: Roots) -> None:
    if roots:
        packed = msgspec.msgpack.encode([(engine, os.fsencode(path)) for engine, path in roots])
        replace_file(data.index_roots, packed)
    else:
        remove_if_present(data.index_roots)
