-- Times are milliseconds since 1970, UTC. Rows that can travel to another machine have a global
-- uid, their machine of origin and the change number that this store gave them last.

CREATE TABLE change_counter (value INTEGER NOT NULL) STRICT;
INSERT INTO change_counter VALUES (0);

-- The release that gave the store its format. Older ones read this, so no migration may change its shape.
CREATE TABLE migrated_by (version TEXT NOT NULL) STRICT;
INSERT INTO migrated_by VALUES ('');

CREATE TABLE repositories (
    id INTEGER PRIMARY KEY,
    identity TEXT NOT NULL,
    name TEXT NOT NULL,
    worktree_root TEXT NOT NULL,
    UNIQUE (identity, worktree_root)
) STRICT;

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL,
    change INTEGER NOT NULL,
    status TEXT NOT NULL,
    shell TEXT NOT NULL,
    cwd TEXT,
    notes TEXT NOT NULL,
    project TEXT,
    started_at INTEGER NOT NULL,
    ended_at INTEGER
) STRICT;
CREATE INDEX sessions_by_start ON sessions (started_at);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL,
    change INTEGER NOT NULL,
    session_id INTEGER REFERENCES sessions,
    parent_id INTEGER, -- the run, such as `ssh` or `bash`, that this one was typed inside
    host TEXT, -- null for this machine
    agent TEXT NOT NULL DEFAULT 'terminal',
    capture_kind TEXT NOT NULL,
    command TEXT NOT NULL,
    argv TEXT, -- JSON; null when the command is a shell line
    cwd TEXT,
    notes TEXT NOT NULL,
    project TEXT,
    repository_id INTEGER REFERENCES repositories,
    status TEXT NOT NULL,
    exit_code INTEGER,
    stage_exit_codes TEXT, -- JSON; null unless it was a pipeline
    started_at INTEGER NOT NULL,
    duration_ms INTEGER,
    full_screen INTEGER NOT NULL DEFAULT 0,
    binary INTEGER NOT NULL DEFAULT 0,
    reads_memory INTEGER NOT NULL DEFAULT 0 -- one of our own queries, which search leaves out
) STRICT;
CREATE INDEX runs_by_start ON runs (started_at);
CREATE INDEX runs_by_change ON runs (change);
CREATE INDEX runs_by_session ON runs (session_id) WHERE session_id IS NOT NULL;
CREATE INDEX runs_by_parent ON runs (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX runs_by_repository ON runs (repository_id) WHERE repository_id IS NOT NULL;
CREATE INDEX failed_runs_by_start ON runs (started_at) WHERE exit_code != 0;

-- Styled text, compressed with zstd. Identical texts are stored once.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    body BLOB NOT NULL
) STRICT;

-- A memory's text in pieces, each one document of the index. Where `position` jumps, text was cut.
-- A stream that retention has dropped is one empty passage, placed where the text ended.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    memory_id INTEGER NOT NULL,
    stream INTEGER NOT NULL, -- 0 the terminal or stdout, 1 stderr
    position INTEGER NOT NULL, -- plain bytes before this passage
    size INTEGER NOT NULL, -- plain bytes in it, before any `mw forget`
    first_line INTEGER NOT NULL,
    title TEXT NOT NULL, -- the command and notes, on a memory's first passage only
    text_id INTEGER NOT NULL REFERENCES texts,
    times BLOB NOT NULL, -- MessagePack pairs: lines shown so far, milliseconds since the start
    indexing INTEGER NOT NULL -- see store/passages.py
) STRICT;
CREATE INDEX passages_in_order ON passages (memory_id, stream, position);
CREATE INDEX passages_by_text ON passages (text_id);
CREATE INDEX passages_to_scan ON passages (indexing) WHERE indexing > 1;

CREATE VIRTUAL TABLE passage_index USING fts5 (
    title, body, content = '', tokenize = 'unicode61 remove_diacritics 0'
);
INSERT INTO passage_index (passage_index, rank) VALUES ('secure-delete', 1);
-- Merging less often than the default writes a third less to the disk.
INSERT INTO passage_index (passage_index, rank) VALUES ('automerge', 8);

-- What the user removed, so that no replay or merge brings it back.
CREATE TABLE tombstones (
    uid TEXT PRIMARY KEY,
    change INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- How far each journal has been saved. These two tables hold rows only while something is recorded.
CREATE TABLE recordings (
    uid TEXT PRIMARY KEY,
    state BLOB NOT NULL
) STRICT;

CREATE TABLE live_streams (
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    stream INTEGER NOT NULL,
    state BLOB NOT NULL,
    PRIMARY KEY (run_id, stream)
) STRICT;
