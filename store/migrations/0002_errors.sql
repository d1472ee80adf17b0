-- The errors in each run's output. A run with a row here has failed, whatever its exit code.
CREATE TABLE failures (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    rank INTEGER NOT NULL, -- 0 for the run's main error
    fingerprint INTEGER NOT NULL, -- the same for every occurrence of one error
    gist TEXT NOT NULL, -- the line without what varies between occurrences
    line TEXT NOT NULL, -- as it was printed
    specific INTEGER NOT NULL, -- whether it means the same in any project
    started_at INTEGER NOT NULL, -- the run's
    place INTEGER NOT NULL DEFAULT 0, -- a hash of the repository, or else of the directory
    task INTEGER NOT NULL, -- a hash of the checkout and the program, by which a retry finds it
    retry_id INTEGER REFERENCES runs ON DELETE SET NULL, -- the next attempt at the same thing
    outcome TEXT, -- of the retry: 'passed', 'moved on' to another error, or 'same'
    UNIQUE (run_id, fingerprint)
) STRICT;
CREATE INDEX failures_by_error ON failures (fingerprint, started_at, rank);
CREATE INDEX failures_by_task ON failures (task, started_at);
CREATE INDEX failures_by_retry ON failures (retry_id) WHERE retry_id IS NOT NULL;
CREATE INDEX failures_gone ON failures (fingerprint, started_at) WHERE outcome != 'same';
CREATE INDEX failures_gone_by_place ON failures (fingerprint, place, started_at) WHERE outcome != 'same';

-- Runs whose output has yet to be read for errors. A migration that changes the rules fills it again.
CREATE TABLE unexamined (run_id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE) STRICT;
INSERT INTO unexamined SELECT id FROM runs WHERE status != 'running';

-- Failures and retries that have just ended, and whose directory is still to be looked at.
CREATE TABLE awaited_looks (
    run_id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    named_files TEXT NOT NULL -- by the command and its errors, one a line
) STRICT;

-- The changed files at a failure. They are kept until its retry has turned them into `edits`.
CREATE TABLE snapshots (
    run_id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    head TEXT, -- the commit that the other files were at
    named_files TEXT NOT NULL
) STRICT;
CREATE TABLE snapshot_files (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES snapshots ON DELETE CASCADE ON UPDATE CASCADE,
    path TEXT NOT NULL,
    state INTEGER NOT NULL, -- see ingest/attempts/edits.py
    content TEXT NOT NULL
) STRICT;
CREATE INDEX snapshot_files_by_run ON snapshot_files (run_id);

CREATE TABLE edits (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    retry_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    path TEXT NOT NULL,
    is_named INTEGER NOT NULL, -- by the command or its errors
    changed_at INTEGER NOT NULL,
    diff TEXT NOT NULL
) STRICT;
CREATE INDEX edits_by_run ON edits (run_id);
CREATE INDEX edits_by_retry ON edits (retry_id);

-- What was offered after a run failed. It names its evidence, so that it holds no copy of it.
CREATE TABLE hints (
    run_id INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    fingerprint INTEGER NOT NULL,
    evidence_id INTEGER REFERENCES runs ON DELETE SET NULL, -- the earlier failure whose fix it was
    note_id INTEGER
) STRICT;
CREATE INDEX hints_by_evidence ON hints (evidence_id) WHERE evidence_id IS NOT NULL;

CREATE TABLE muted_errors (fingerprint INTEGER PRIMARY KEY) STRICT;
