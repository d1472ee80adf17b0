-- Agents' conversations. Uids follow from the engine and its own ids, so they are the same on every machine.
CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL,
    change INTEGER NOT NULL,
    engine TEXT NOT NULL,
    native_id TEXT NOT NULL, -- its id in the tool that it came from
    kind TEXT NOT NULL, -- 'main', 'subagent', 'fork' or 'review'
    parent TEXT, -- a native id
    title TEXT, -- null unless the tool gave it one
    cwd TEXT, -- where it began
    project TEXT,
    path TEXT, -- of the file that it was last read from
    opening INTEGER, -- a hash of the first turn, which a fork shares
    started_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;
CREATE INDEX conversations_by_native_id ON conversations (native_id);
CREATE INDEX conversations_by_update ON conversations (updated_at);
CREATE INDEX conversations_by_opening ON conversations (opening);

-- A turn's text is in `passages`, under its memory id. A shell call has none: it names its run.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL,
    change INTEGER NOT NULL,
    conversation_id INTEGER NOT NULL REFERENCES conversations,
    position INTEGER NOT NULL, -- rising within the conversation, with gaps
    role TEXT NOT NULL, -- 'user', 'assistant', 'tool', 'reasoning' or 'system'
    tool TEXT,
    run_id INTEGER REFERENCES runs ON DELETE CASCADE,
    edited TEXT, -- the file, if the text is a diff of it
    details TEXT, -- a JSON object
    digest INTEGER NOT NULL, -- of the text, which tells a record written again from one read again
    engine TEXT NOT NULL,
    cwd TEXT,
    project TEXT,
    created_at INTEGER NOT NULL,
    status TEXT NOT NULL AS ('finished')
) STRICT;
CREATE INDEX turns_in_order ON turns (conversation_id, position);
CREATE INDEX turns_by_creation ON turns (created_at);
CREATE INDEX turns_by_run ON turns (run_id) WHERE run_id IS NOT NULL;

-- Agents' saved memories. Their text is in `passages` too.
CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL,
    change INTEGER NOT NULL,
    engine TEXT NOT NULL,
    path TEXT NOT NULL,
    digest INTEGER NOT NULL,
    cwd TEXT,
    project TEXT,
    created_at INTEGER NOT NULL, -- when it was last written
    status TEXT NOT NULL AS ('finished')
) STRICT;

-- One request to a model, once however many files repeat it. The counts are those of sources/records.py.
CREATE TABLE usage (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL,
    change INTEGER NOT NULL,
    conversation_id INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    created_at INTEGER NOT NULL,
    model TEXT NOT NULL,
    provider TEXT NOT NULL,
    tier TEXT NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write_5m INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    reasoning INTEGER NOT NULL,
    cost REAL
) STRICT;
CREATE INDEX usage_by_conversation ON usage (conversation_id);

CREATE VIRTUAL TABLE chat_index USING fts5 (words, content = '', tokenize = 'unicode61 remove_diacritics 0');
INSERT INTO chat_index (chat_index, rank) VALUES ('secure-delete', 1);
INSERT INTO chat_index (chat_index, rank) VALUES ('automerge', 8);
CREATE VIRTUAL TABLE chat_index_words USING fts5vocab (chat_index, instance);

CREATE TRIGGER turn_facets_changed AFTER UPDATE OF cwd, project, machine, engine, created_at ON turns BEGIN
    UPDATE passages SET indexing = 2 WHERE memory_id = new.id + 2000000000 AND indexing = 1;
END;
CREATE TRIGGER document_facets_changed AFTER UPDATE OF cwd, project, machine, engine, created_at ON documents BEGIN
    UPDATE passages SET indexing = 2 WHERE memory_id = new.id + 5000000000 AND indexing = 1;
END;

-- How far each file has been read. It holds no text, not even the file's name.
CREATE TABLE index_files (
    key INTEGER PRIMARY KEY, -- a hash of the engine and the path
    version TEXT NOT NULL, -- empty until it has been read to its end
    cursor BLOB NOT NULL
) STRICT;

-- What this machine let go, so that reading a file again does not bring it back. Unlike tombstones, these stay here.
CREATE TABLE dropped (
    uid TEXT PRIMARY KEY,
    through INTEGER -- of a conversation: the time of the last turn that went
) STRICT, WITHOUT ROWID;

-- The uid that a transcript gives the call. Null while only a hook has reported it.
ALTER TABLE runs ADD COLUMN call_uid TEXT;
CREATE TRIGGER agent_run_removed AFTER DELETE ON runs WHEN old.call_key IS NOT NULL BEGIN
    INSERT OR IGNORE INTO dropped (uid) VALUES (coalesce(old.call_uid, lower(substr(hex(old.call_key), 1, 24))));
END;

-- The agent's own call that made the edit.
ALTER TABLE edits ADD COLUMN turn_id INTEGER REFERENCES turns ON DELETE CASCADE;
CREATE INDEX edits_by_turn ON edits (turn_id) WHERE turn_id IS NOT NULL;
