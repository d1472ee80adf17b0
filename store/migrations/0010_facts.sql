-- Facts, skills and assets are notes, and all that is known of one is in its row. The rest is derived from
-- `details` by indexes and triggers, so that it follows a merge, `mw rm` and `mw forget` by itself.

-- So that a store full of the other kinds does not slow the lists of these.
CREATE INDEX lessons_and_marks ON notes (created_at) WHERE kind = 'lesson' OR kind = 'mark';

CREATE INDEX facts_by_start ON notes (valid_from, created_at) WHERE kind = 'fact';
CREATE INDEX facts_by_topic ON notes (details ->> 'topic') WHERE kind = 'fact';
CREATE INDEX facts_by_user ON notes ((details ->> 'user') COLLATE NOCASE) WHERE kind = 'fact';
CREATE INDEX facts_by_world ON notes ((details ->> 'world') COLLATE NOCASE, details ->> 'external')
WHERE kind = 'fact' AND review = 'approved';
CREATE INDEX grounding_links ON links (to_id, from_id) WHERE relation = 'grounds';

-- The names in approved facts, as hashes. An entity is the mentions of one name and of its aliases.
CREATE TABLE mentions (
    key INTEGER NOT NULL,
    valid_from INTEGER NOT NULL,
    note_id INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE,
    type INTEGER NOT NULL, -- a place in TYPES of knowledge/facts/names.py
    alias_of INTEGER, -- the key that this fact makes it an alias of
    PRIMARY KEY (key, valid_from, note_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX mentions_by_note ON mentions (note_id);
CREATE INDEX typed_mentions ON mentions (key, type) WHERE type != 0;
CREATE INDEX aliases_by_name ON mentions (key, alias_of) WHERE alias_of IS NOT NULL;
CREATE INDEX aliases_by_entity ON mentions (alias_of) WHERE alias_of IS NOT NULL;

CREATE VIEW derived_mentions AS
SELECT value ->> 'key', valid_from, notes.id AS note_id, value ->> 'type', value ->> 'alias_of'
FROM notes, json_each(details, '$.entities') WHERE kind = 'fact' AND review = 'approved';

CREATE TRIGGER fact_added AFTER INSERT ON notes WHEN new.kind = 'fact' BEGIN
    INSERT OR IGNORE INTO mentions SELECT * FROM derived_mentions WHERE note_id = new.id;
END;
-- Only `mw forget` changes a text. It masks a whole secret, but a claim or a name may hold a part of one.
CREATE TRIGGER fact_changed AFTER UPDATE OF text, details, review, valid_from ON notes WHEN new.kind = 'fact' BEGIN
    UPDATE notes SET details = json_set(
        iif(new.text = old.text, details, json_remove(details, '$.claim', '$.topic')),
        '$.entities',
        json((
            SELECT json_group_array(json(value)) FROM json_each(details, '$.entities')
            WHERE NOT instr(value ->> 'name', '[REDACTED]')
            AND (instr(new.text, value ->> 'name') OR NOT instr(old.text, value ->> 'name'))
        ))
    ) WHERE id = new.id;
    DELETE FROM mentions WHERE note_id = new.id;
    INSERT OR IGNORE INTO mentions SELECT * FROM derived_mentions WHERE note_id = new.id;
END;

-- A skill is an asset too. The versions of one share its `asset_id`.
CREATE INDEX asset_versions ON notes ((details ->> 'asset_id') COLLATE NOCASE) WHERE kind IN ('skill', 'asset');
CREATE INDEX current_assets ON notes (
    created_at, kind, project, review, status, details ->> 'type', details ->> 'status'
) WHERE kind IN ('skill', 'asset') AND status != 'superseded';
CREATE INDEX usable_skills ON notes (project) WHERE kind = 'skill' AND status = 'active';

-- The enabled bindings of each asset's current version.
CREATE TABLE bindings (
    id INTEGER PRIMARY KEY,
    note_id INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE,
    target TEXT NOT NULL COLLATE NOCASE, -- such as 'agent:reviewer'
    project TEXT,
    required INTEGER NOT NULL,
    priority REAL NOT NULL
) STRICT;
CREATE INDEX bindings_by_note ON bindings (note_id);
CREATE INDEX bindings_by_target ON bindings (target, project, required, priority, note_id);

CREATE VIEW derived_bindings AS
SELECT NULL, notes.id AS note_id, (value ->> 'target_type') || ':' || (value ->> 'target_id'), project,
       value ->> 'required', value ->> 'priority'
FROM notes, json_each(details, '$.bindings')
WHERE kind IN ('skill', 'asset') AND status != 'superseded' AND details ->> 'status' != 'archived'
AND value ->> 'enabled';

CREATE TRIGGER asset_added AFTER INSERT ON notes WHEN new.kind IN ('skill', 'asset') BEGIN
    INSERT INTO bindings SELECT * FROM derived_bindings WHERE note_id = new.id;
END;
CREATE TRIGGER asset_changed AFTER UPDATE OF details, status, project ON notes
WHEN new.kind IN ('skill', 'asset') BEGIN
    DELETE FROM bindings WHERE note_id = new.id;
    INSERT INTO bindings SELECT * FROM derived_bindings WHERE note_id = new.id;
END;
