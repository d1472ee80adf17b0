-- What active decisions are looked up by. Triggers derive it from their details, so a note is all that
-- travels, and `mw forget` reaches this table through the note.
CREATE VIEW active_decision_notes AS
    SELECT * FROM notes WHERE kind = 'decision' AND review = 'approved' AND status = 'active';
CREATE VIEW decision_keys_wanted (kind, value, created_at, note_id) AS
    SELECT field.key, field.value, created_at, note.id
    FROM active_decision_notes AS note, json_each(details) AS field
    WHERE field.key IN ('repo_id', 'commit') AND field.type = 'text'
    UNION ALL
    SELECT field.key, field.value, created_at, note.id
    FROM active_decision_notes AS note, json_each(details, '$.marks') AS field
    WHERE field.key IN ('authorship', 'subject')
    UNION ALL
    SELECT 'files', value, created_at, note.id FROM active_decision_notes AS note, json_each(details, '$.files')
    UNION ALL
    SELECT 'tags', value, created_at, note.id FROM active_decision_notes AS note, json_each(details, '$.tags')
    UNION ALL
    -- Search can narrow by project, and not by repository.
    SELECT 'project', format('%s %s', details ->> 'repo_id', project), created_at, id FROM active_decision_notes;

CREATE TABLE decision_keys (
    kind TEXT NOT NULL,
    value TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    note_id INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE,
    PRIMARY KEY (kind, value, created_at, note_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX decision_keys_by_note ON decision_keys (note_id);

CREATE TRIGGER decision_added AFTER INSERT ON notes WHEN new.kind = 'decision' BEGIN
    INSERT OR IGNORE INTO decision_keys SELECT * FROM decision_keys_wanted WHERE note_id = new.id;
END;
CREATE TRIGGER decision_changed AFTER UPDATE OF details, project, review, status, created_at ON notes
WHEN new.kind = 'decision' BEGIN
    DELETE FROM decision_keys WHERE note_id = new.id;
    INSERT OR IGNORE INTO decision_keys SELECT * FROM decision_keys_wanted WHERE note_id = new.id;
END;

-- How many decisions have each repository, file and tag.
CREATE TABLE decision_counts (
    kind TEXT NOT NULL,
    value TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (kind, value)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER decision_key_added AFTER INSERT ON decision_keys
WHEN new.kind IN ('repo_id', 'project', 'files', 'tags') BEGIN
    INSERT INTO decision_counts VALUES (new.kind, new.value, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER decision_key_removed AFTER DELETE ON decision_keys BEGIN
    UPDATE decision_counts SET count = count - 1 WHERE kind = old.kind AND value = old.value;
    DELETE FROM decision_counts WHERE kind = old.kind AND value = old.value AND count = 0;
END;

-- Every version of a decision has the same key.
CREATE INDEX decisions_by_key ON notes (details ->> 'key') WHERE kind = 'decision';
CREATE INDEX active_decisions ON notes (created_at)
WHERE kind = 'decision' AND review = 'approved' AND status = 'active';

-- From a file to the work on it.
CREATE INDEX turns_by_file ON turns (edited, created_at) WHERE edited IS NOT NULL;
CREATE INDEX edits_by_file ON edits (path, changed_at);
