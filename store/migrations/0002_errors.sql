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
    task INTEGER NOT NULL, -- a hash of the place and the program, by which a retry finds it
    retry_id INTEGER REFERENCES runs ON DELETE SET NULL, -- the next attempt at the same thing
    outcome TEXT, -- of the retry: 'passed', 'moved on' to another error, or 'same'
    UNIQUE (run_id, fingerprint)
) STRICT;
CREATE INDEX failures_by_error ON failures (fingerprint, started_at, rank);
