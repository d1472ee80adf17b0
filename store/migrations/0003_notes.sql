-- Lessons, decisions, facts and skills are kinds of one versioned note.
-- A note's text is searched through `passages`, under its memory id.
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL,
    change INTEGER NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    cwd TEXT,
    project TEXT,
    author_kind TEXT NOT NULL, -- 'human' or 'agent'
    author_name TEXT,
    review TEXT NOT NULL, -- 'pending' or 'approved'
    status TEXT NOT NULL, -- 'active', 'stale' or 'superseded'
    created_at INTEGER NOT NULL,
    expires_at INTEGER
) STRICT;

-- Both ends are memory ids.
CREATE TABLE links (
    id INTEGER PRIMARY KEY,
    from_id INTEGER NOT NULL,
    to_id INTEGER NOT NULL,
    relation TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    UNIQUE (from_id, to_id, relation)
) STRICT;
CREATE INDEX links_by_target ON links (to_id);

CREATE TABLE feedback (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    memory_id INTEGER NOT NULL,
    kind TEXT NOT NULL, -- 'helpful', 'irrelevant', 'outdated' or 'contradicted'
    actor TEXT,
    created_at INTEGER NOT NULL,
    undone_at INTEGER
) STRICT;
CREATE INDEX feedback_by_memory ON feedback (memory_id);
