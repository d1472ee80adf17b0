-- Lessons, decisions, facts and skills are kinds of one versioned note. A new version is a new row that
-- supersedes the old one. `review` and `status` only move forward, so stores can merge in any order.
-- A note's text is searched through `passages`, under its memory id.
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL,
    change INTEGER NOT NULL,
    kind TEXT NOT NULL, -- 'lesson' or 'mark'
    text TEXT NOT NULL,
    details TEXT NOT NULL DEFAULT '{}', -- a JSON object, with the fields of its kind
    cwd TEXT,
    project TEXT,
    repository TEXT, -- as `repositories.identity`, whose row may go before the note does
    run_id INTEGER REFERENCES runs ON DELETE SET NULL,
    session_id INTEGER REFERENCES sessions ON DELETE SET NULL,
    author_kind TEXT NOT NULL, -- 'human' or 'agent'
    author_name TEXT,
    review TEXT NOT NULL, -- 'pending', then 'approved'
    status TEXT NOT NULL, -- 'active', then 'stale', then 'superseded'
    -- When it was true. Null leaves that end open.
    valid_from INTEGER,
    valid_to INTEGER,
    -- When we believed it.
    created_at INTEGER NOT NULL,
    superseded_at INTEGER,
    superseded_by INTEGER REFERENCES notes ON DELETE SET NULL,
    expires_at INTEGER
) STRICT;
CREATE INDEX notes_by_change ON notes (change);
CREATE INDEX notes_by_creation ON notes (created_at);
CREATE INDEX notes_by_run ON notes (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX notes_by_session ON notes (session_id) WHERE session_id IS NOT NULL;
CREATE INDEX notes_by_successor ON notes (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX pending_notes ON notes (created_at) WHERE review = 'pending';

-- In the next three tables, the ends are memory ids. A row goes when one of its memories does.
CREATE TABLE links (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE, -- follows from the ends, so it is the same on every machine
    machine TEXT NOT NULL,
    change INTEGER NOT NULL,
    from_id INTEGER NOT NULL,
    to_id INTEGER NOT NULL,
    relation TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    UNIQUE (from_id, to_id, relation)
) STRICT;
CREATE INDEX links_by_target ON links (to_id);

CREATE TABLE feedback (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL,
    change INTEGER NOT NULL,
    memory_id INTEGER NOT NULL,
    kind TEXT NOT NULL, -- 'helpful', 'irrelevant', 'outdated' or 'contradicted'
    actor TEXT,
    created_at INTEGER NOT NULL,
    undone_at INTEGER
) STRICT;
CREATE INDEX feedback_by_memory ON feedback (memory_id);

CREATE TABLE contradictions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    left_id INTEGER NOT NULL, -- the lower id
    right_id INTEGER NOT NULL,
    score REAL NOT NULL,
    shared_words INTEGER NOT NULL,
    status TEXT NOT NULL, -- 'pending', 'confirmed' or 'rejected'
    created_at INTEGER NOT NULL,
    reviewed_at INTEGER,
    UNIQUE (left_id, right_id)
) STRICT;
CREATE INDEX contradictions_by_right ON contradictions (right_id);

-- A recipe has its own copy of the command, so it outlives the runs that it was made from.
CREATE TABLE recipes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    description TEXT NOT NULL,
    criteria TEXT NOT NULL,
    command TEXT NOT NULL,
    argv TEXT, -- JSON; null when the command is a shell line
    cwd TEXT,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE recipe_runs (
    recipe_id INTEGER NOT NULL REFERENCES recipes ON DELETE CASCADE,
    position INTEGER NOT NULL,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    PRIMARY KEY (recipe_id, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX recipe_runs_by_run ON recipe_runs (run_id);

CREATE TABLE cases (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL,
    observations TEXT NOT NULL,
    conclusion TEXT NOT NULL,
    unresolved TEXT NOT NULL,
    status TEXT NOT NULL, -- 'open', 'resolved' or 'closed'
    created_at INTEGER NOT NULL
) STRICT;

-- Only `mw discard` gets as far as the cascade from a run: all else that deletes spares these.
CREATE TABLE case_runs (
    case_id INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    position INTEGER NOT NULL,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    PRIMARY KEY (case_id, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX case_runs_by_run ON case_runs (run_id);
