"""Bringing a directory's graph up to date. Only changed files are read, and then all are linked again."""

import os
import re
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import msgspec

from ...core.errors import MwError
from ...core.locks import locked
from ...core.odd_paths import require_utf8
from ...core.records import now_ms
from ...ingest.policy import configured
from ...ingest.repository import find_repository
from ...store import deletion
from ...store.database import Store
from ..assets.governing import register_candidate
from ..remembering import Origin
from ..writing import Writer
from . import files, graph
from .linking import Linker
from .outline import FILE_SHIFT, Outline, Parsed

_LARGEST_FILE, _MOST_FILES = 2 << 20, 100_000
# Captures wait while a transaction lasts.
_ROWS_AT_ONCE = 20_000
_PACKAGES = [
    "tree_sitter",
    *(f"tree_sitter_{x}" for x in ("python", "javascript", "typescript", "go", "rust", "c")),
]
_GO_MODULE = re.compile(rb'(?m)^[ \t]*module\s+"?([\w./~-]+)')
_OUTLINE = msgspec.json.Decoder(Outline)


class Indexed(msgspec.Struct, kw_only=True):
    root: str
    commit: str | None
    files: int = 0
    parsed: int = 0
    removed: int = 0
    symbols: int = 0
    # Of the files parsed this time. What the parser could make out of them is indexed.
    with_syntax_errors: list[str] = []
    # Each with the reason.
    skipped: dict[str, str] = {}


def root_for(cwd: str, directory: str | None) -> str:
    """With no directory, the repository that `cwd` is in, or else `cwd`."""
    named = require_utf8(os.path.join(cwd, os.path.expanduser(directory or "")))
    if directory is None:
        return found.worktree_root if (found := find_repository(cwd)) else os.path.realpath(cwd)
    return os.path.realpath(named)


def is_installed() -> bool:
    return all(map(find_spec, _PACKAGES))


def index(store: Store, root: str) -> Indexed:
    if not is_installed():
        raise MwError("the code graph needs an extra: run `pip install '.[code]'` in a clone of mw")
    if root == "/" or not os.path.isdir(root):
        raise MwError(f"{root} is not a project's directory; name one")
    writer, redactor = Writer(store), configured(store.data)[1]
    writer.require_capture(root)

    def clean(text: str) -> str:
        return redactor.field(text.encode()).decode()

    if not root.isprintable() or clean(root) != root:
        raise MwError(f"{clean(root.encode(errors='replace').decode())} has a name that cannot be stored")
    with locked(store.data.run):
        found, commit = files.source_files(
            root, lambda directory: writer.policy.judge(directory).mode != "off"
        )
        if len(found) > _MOST_FILES:
            raise MwError(f"{root} has over {_MOST_FILES:,} source files; index a part of it")
        done = Indexed(root=root, commit=commit)
        for path in [path for path in found if clean(path) != path]:
            done.skipped[clean(path)] = "its name holds a secret"
            del found[path]
        with store.writing():
            store.execute("INSERT OR IGNORE INTO code_roots (path) VALUES (?)", root)
        root_id, indexed_at = store.row("SELECT id, indexed_at FROM code_roots WHERE path = ?", root)
        _read_changes(store, root_id, found, clean, done)
        if not store.value("SELECT is_linked FROM code_roots WHERE id = ?", root_id):
            _link(store, root_id, os.path.basename(root))
        with store.writing():
            store.execute(
                "UPDATE code_roots SET is_linked = 1, head = ?, indexed_at = ? WHERE id = ?",
                commit,
                now_ms(),
                root_id,
            )
    done.files, done.symbols = store.row(
        "SELECT count(*), coalesce(sum(symbols), 0) FROM code_files WHERE root_id = ?", root_id
    )
    # Only once, so that an asset that was rejected does not come back.
    if indexed_at is None:
        register_candidate(
            store,
            Origin(cwd=root),
            asset_type="code_graph",
            name=f"Code graph of {os.path.basename(root)[:60]}",
            description="Definitions and calls, for `mw code`.",
            content_ref=f"code:{root}",
        )
    return done


def remove(store: Store, root: str) -> None:
    with locked(store.data.run), store.writing():
        if not store.row("DELETE FROM code_roots WHERE path = ? RETURNING 1", root):
            raise MwError(f"{root} has no code graph")
    deletion.finish(deletion.shrink(store))
    store.wipe_log()


def _read_changes(
    store: Store, root_id: int, found: dict[str, int], clean: Callable[[str], str], done: Indexed
) -> None:
    rows = store.rows("SELECT path, version, digest FROM code_files WHERE root_id = ?", root_id)
    known, batch = {path: rest for path, *rest in rows}, _Batch(store)

    def drop(path: str) -> None:
        batch.add("UPDATE code_roots SET is_linked = 0 WHERE id = ?", [(root_id,)])
        batch.add("DELETE FROM code_files WHERE root_id = ? AND path = ?", [(root_id, path)])

    # Never used twice, so that no old link can lead into a file that has changed.
    file_id = store.value("SELECT seq FROM sqlite_sequence WHERE name = 'code_files'") or 0
    for path, version in found.items():
        old_version, old_digest = known.get(path, (None, None))
        if version == old_version:
            continue
        try:
            source = _source(f"{done.root}/{path}")
            if (digest := files.fingerprint(source)) == old_digest:
                batch.add(
                    "UPDATE code_files SET version = ? WHERE root_id = ? AND path = ?",
                    [(version, root_id, path)],
                )
                continue
            parsed = _redacted(_parse(path, source), clean)
        except (OSError, MwError, RecursionError) as error:
            done.skipped[path] = getattr(error, "strerror", None) or str(error)
            continue
        drop(path)
        file_id, done.parsed = file_id + 1, done.parsed + 1
        done.with_syntax_errors += [path] * parsed.has_errors
        first, outline = file_id << FILE_SHIFT, msgspec.json.encode(parsed.outline).decode()
        row = (
            file_id,
            root_id,
            path,
            files.family_of(path),
            version,
            digest,
            max(len(parsed.symbols) - 1, 0),
            outline,
        )
        batch.add("INSERT INTO code_files VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?)", [row])
        batch.add(
            "INSERT INTO code_symbols VALUES (?, ?, ?, ?, ?, ?)",
            [(first + n, *x) for n, x in enumerate(parsed.symbols)],
        )
        calls = [(first + number, line, first + caller) for number, line, caller in sorted(parsed.calls)]
        batch.add("INSERT INTO code_calls VALUES (?, ?, ?)", calls)
        batch.save_if_full()
    for path in known:
        if path not in found or path in done.skipped:
            drop(path)
            done.removed += 1
    batch.save()


def _link(store: Store, root_id: int, root_name: str) -> None:
    rows = store.rows(
        "SELECT path, id, linked, details FROM code_files WHERE root_id = ? ORDER BY path", root_id
    )
    outlines = {path: _OUTLINE.decode(details) for path, _, _, details in rows}
    firsts = {path: file_id << FILE_SHIFT for path, file_id, *_ in rows}
    linker, batch = Linker(outlines, root_name), _Batch(store)
    for path, file_id, old_digest, _ in rows:
        references, links = [], []
        for reference_id, (name, routes) in enumerate(outlines[path].references, firsts[path]):
            kind, targets = linker.resolve(path, routes)
            references.append((reference_id, name, kind))
            links += [(reference_id, firsts[each.path] + each.number) for each in targets]
        if (digest := files.fingerprint(msgspec.msgpack.encode((references, links)))) != old_digest:
            batch.add(f"DELETE FROM code_links WHERE {graph.in_file('reference_id', '?1')}", [(file_id,)])
            batch.add("REPLACE INTO code_references VALUES (?, ?, ?)", references)
            batch.add("INSERT INTO code_links VALUES (?, ?)", links)
            batch.add("UPDATE code_files SET linked = ? WHERE id = ?", [(digest, file_id)])
            batch.save_if_full()
    batch.save()


def _source(path: str) -> bytes:
    with open(path, "rb") as file:
        source = file.read(_LARGEST_FILE + 1)
    if len(source) > _LARGEST_FILE:
        raise MwError("it is larger than 2 MiB")
    if b"\0" in source:
        raise MwError("it is not UTF-8 text")
    return source.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _parse(path: str, source: bytes) -> Parsed:
    from .parsing import parse

    if path.endswith(".mod"):
        return Parsed(Outline(found[1].decode() if (found := _GO_MODULE.search(source)) else ""))
    return parse(files.grammar_of(path), source)


def _redacted(parsed: Parsed, clean: Callable[[str], str]) -> Parsed:
    """A name or a module's address can be a secret too."""
    packed = msgspec.json.encode(parsed).decode()
    strings = re.compile(r'"(?:[^"\\]|\\.)*"')
    names = " ;\n".join(name[1:-1] for name in set(strings.findall(packed)))
    if clean(names) == names:
        return parsed
    masked = strings.sub(
        lambda found: msgspec.json.encode(clean(msgspec.json.decode(found[0]))).decode(), packed
    )
    return msgspec.json.decode(masked, type=Parsed)


class _Batch:
    """Statements that are made ready outside a transaction, and then run in one."""

    def __init__(self, store: Store) -> None:
        self._store, self._size = store, 0
        self._statements: list[tuple[str, list[Any]]] = []

    def add(self, sql: str, rows: list[Any]) -> None:
        self._statements += [(sql, rows)] * bool(rows)
        self._size += len(rows)

    def save_if_full(self) -> None:
        if self._size >= _ROWS_AT_ONCE:
            self.save()

    def save(self) -> None:
        with self._store.writing():
            for sql, rows in self._statements:
                self._store.execute_many(sql, rows)
        self._statements, self._size = [], 0
