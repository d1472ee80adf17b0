-- `version` tells which of two copies of a row is the later. Unlike `change`, it is the same in every store.
-- `owner` is the teammate that a row came from, and null for the user's own.
ALTER TABLE sessions ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE notes ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE links ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE feedback ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN version INTEGER NOT NULL DEFAULT 0; -- -1 while only its turns have come
ALTER TABLE turns ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE documents ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE usage ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN owner TEXT;
ALTER TABLE runs ADD COLUMN owner TEXT;
ALTER TABLE notes ADD COLUMN owner TEXT;
ALTER TABLE links ADD COLUMN owner TEXT;
ALTER TABLE feedback ADD COLUMN owner TEXT;
ALTER TABLE conversations ADD COLUMN owner TEXT;
ALTER TABLE turns ADD COLUMN owner TEXT;
ALTER TABLE documents ADD COLUMN owner TEXT;
ALTER TABLE usage ADD COLUMN owner TEXT;
-- The version that the output is from: null for the row's own, and -1 if the run came without it.
ALTER TABLE runs ADD COLUMN output_version INTEGER;

CREATE INDEX sessions_by_change ON sessions (change);
CREATE INDEX links_by_change ON links (change);
CREATE INDEX feedback_by_change ON feedback (change);
CREATE INDEX conversations_by_change ON conversations (change);
CREATE INDEX turns_by_change ON turns (change);
CREATE INDEX documents_by_change ON documents (change);
CREATE INDEX usage_by_change ON usage (change);
CREATE INDEX tombstones_by_change ON tombstones (change);

-- Each holds only for that teammate's row.
CREATE TABLE teammates_tombstones (
    uid TEXT NOT NULL,
    owner TEXT NOT NULL,
    change INTEGER NOT NULL,
    PRIMARY KEY (uid, owner)
) STRICT, WITHOUT ROWID;
CREATE INDEX teammates_tombstones_by_change ON teammates_tombstones (change);

-- References whose target has not arrived.
CREATE TABLE awaited_targets (
    holder TEXT NOT NULL, -- a table
    row_id INTEGER NOT NULL,
    field TEXT NOT NULL, -- a column
    target TEXT NOT NULL, -- a uid
    PRIMARY KEY (holder, row_id, field)
) STRICT, WITHOUT ROWID;
CREATE INDEX awaited_by_target ON awaited_targets (target);
CREATE TRIGGER edit_awaits_no_more AFTER DELETE ON edits BEGIN
    DELETE FROM awaited_targets WHERE holder = 'edits' AND row_id = old.id;
END;

-- Links and feedback, which cannot be rows until their ends have arrived.
CREATE TABLE parked (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL,
    change INTEGER NOT NULL,
    version INTEGER NOT NULL DEFAULT 0,
    target BLOB NOT NULL, -- the uid that it waits for
    details TEXT NOT NULL -- the record, as JSON
) STRICT;
CREATE INDEX parked_by_uid ON parked (uid);
CREATE INDEX parked_by_change ON parked (change);
CREATE INDEX parked_by_target ON parked (target);

-- The rest is this store's own account of its exchanges. See sync/changes/cursors.py.
CREATE TABLE store_seed (uid TEXT NOT NULL) STRICT;
INSERT INTO store_seed VALUES (lower(hex(randomblob(12))));
CREATE TABLE change_marks (id INTEGER PRIMARY KEY, uid TEXT NOT NULL UNIQUE, through INTEGER NOT NULL) STRICT;
CREATE TABLE peer_cursors (source TEXT PRIMARY KEY, cursor TEXT NOT NULL) STRICT, WITHOUT ROWID;
-- Change numbers under which this store holds just what the holder of a mark sent.
CREATE TABLE received_changes (
    last INTEGER PRIMARY KEY,
    first INTEGER NOT NULL,
    mark BLOB NOT NULL
) STRICT;
-- Those that rows have come from. They are marked in lists, and their errors are not "the last one" here.
CREATE TABLE other_machines (name TEXT PRIMARY KEY) STRICT;
-- Runs that have left as part of a fix, so that later changes to them follow.
CREATE TABLE shared_runs (run_id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, project TEXT) STRICT;

-- Once another store may have a copy, what goes from here must not come back from there.
CREATE TRIGGER shared_run_removed AFTER DELETE ON runs WHEN EXISTS (SELECT 1 FROM change_marks) BEGIN
    INSERT OR IGNORE INTO dropped (uid) VALUES (old.uid);
    DELETE FROM awaited_targets WHERE holder = 'runs' AND row_id = old.id;
END;
CREATE TRIGGER shared_session_removed AFTER DELETE ON sessions WHEN EXISTS (SELECT 1 FROM change_marks) BEGIN
    INSERT OR IGNORE INTO dropped (uid) VALUES (old.uid);
END;
