-- The old index holds words that a later `mw rm` could not reach.
PRAGMA secure_delete = ON;
DROP TABLE passage_index;

-- The first passage of the index document that holds this one. Null while it is not in the index.
ALTER TABLE passages ADD COLUMN document_id INTEGER;
-- On that first passage: the facets that the document was indexed with. See store/facets.py.
ALTER TABLE passages ADD COLUMN facets BLOB;
UPDATE passages SET indexing = 2 WHERE indexing = 1;

-- Runs are in one index, and what people write is in another, where a million runs cannot slow it.
CREATE VIRTUAL TABLE passage_index USING fts5 (
    words, content = '', columnsize = 0, tokenize = 'unicode61 remove_diacritics 0'
);
CREATE VIRTUAL TABLE note_index USING fts5 (
    words, content = '', columnsize = 0, tokenize = 'unicode61 remove_diacritics 0'
);
INSERT INTO passage_index (passage_index, rank) VALUES ('secure-delete', 1);
INSERT INTO note_index (note_index, rank) VALUES ('secure-delete', 1);
-- Merging less often than the default writes a third less to the disk.
INSERT INTO passage_index (passage_index, rank) VALUES ('automerge', 8);

-- Views of the indexes, which store nothing.
CREATE VIRTUAL TABLE passage_index_words USING fts5vocab (passage_index, instance);
CREATE VIRTUAL TABLE note_index_words USING fts5vocab (note_index, instance);

-- A document whose facets no longer fit waits to be indexed again.
CREATE TRIGGER run_facets_changed AFTER UPDATE OF cwd, project, machine, agent, notes, started_at ON runs BEGIN
    UPDATE passages SET indexing = 2 WHERE memory_id = new.id + 1000000000 AND indexing = 1;
END;
CREATE TRIGGER note_facets_changed AFTER UPDATE OF cwd, project, machine, author_name, created_at ON notes BEGIN
    UPDATE passages SET indexing = 2 WHERE memory_id = new.id + 3000000000 AND indexing = 1;
END;
CREATE TRIGGER session_facets_changed AFTER UPDATE OF cwd, project, machine, started_at ON sessions BEGIN
    UPDATE passages SET indexing = 2 WHERE memory_id = new.id + 4000000000 AND indexing = 1;
END;
CREATE TRIGGER run_exit_changed AFTER UPDATE OF exit_code ON runs WHEN new.exit_code != 0 BEGIN
    UPDATE passages SET indexing = 2
    WHERE memory_id = new.id + 1000000000 AND indexing = 1 AND NOT instr(facets, CAST('fails' AS BLOB));
END;

-- Each distinct error once, so that its repeats cannot crowd out the others. It goes with its last failure.
CREATE TABLE error_gists (
    id INTEGER PRIMARY KEY,
    fingerprint INTEGER NOT NULL,
    gist TEXT NOT NULL
) STRICT;
CREATE INDEX error_gists_by_fingerprint ON error_gists (fingerprint);
CREATE VIRTUAL TABLE error_index USING fts5 (gist, content = '', columnsize = 0, tokenize = 'trigram');
INSERT INTO error_index (error_index, rank) VALUES ('secure-delete', 1);

CREATE TRIGGER gist_added AFTER INSERT ON error_gists BEGIN
    INSERT INTO error_index (rowid, gist) VALUES (new.id, new.gist);
END;
CREATE TRIGGER gist_removed AFTER DELETE ON error_gists BEGIN
    INSERT INTO error_index (error_index, rowid, gist) VALUES ('delete', old.id, old.gist);
END;
CREATE TRIGGER gist_changed AFTER UPDATE ON error_gists BEGIN
    INSERT INTO error_index (error_index, rowid, gist) VALUES ('delete', old.id, old.gist);
    INSERT INTO error_index (rowid, gist) VALUES (new.id, new.gist);
END;
INSERT INTO error_gists (fingerprint, gist) SELECT DISTINCT fingerprint, gist FROM failures;

CREATE TRIGGER failure_added AFTER INSERT ON failures BEGIN
    INSERT INTO error_gists (fingerprint, gist) SELECT new.fingerprint, new.gist
    WHERE NOT EXISTS (SELECT 1 FROM error_gists WHERE fingerprint = new.fingerprint AND gist = new.gist);
    UPDATE passages SET indexing = 2
    WHERE memory_id = new.run_id + 1000000000 AND indexing = 1 AND NOT instr(facets, CAST('error' AS BLOB));
END;
CREATE TRIGGER failure_removed AFTER DELETE ON failures BEGIN
    DELETE FROM error_gists WHERE fingerprint = old.fingerprint AND gist = old.gist
    AND NOT EXISTS (SELECT 1 FROM failures WHERE fingerprint = old.fingerprint AND gist = old.gist);
END;
CREATE TRIGGER failure_changed AFTER UPDATE OF fingerprint, gist ON failures BEGIN
    DELETE FROM error_gists WHERE fingerprint = old.fingerprint AND gist = old.gist
    AND NOT EXISTS (SELECT 1 FROM failures WHERE fingerprint = old.fingerprint AND gist = old.gist);
    INSERT INTO error_gists (fingerprint, gist) SELECT new.fingerprint, new.gist
    WHERE NOT EXISTS (SELECT 1 FROM error_gists WHERE fingerprint = new.fingerprint AND gist = new.gist);
END;
-- `mw forget` masks the line, but cannot see its text in a gist, which is in lower case.
CREATE TRIGGER failure_masked AFTER UPDATE OF line ON failures WHEN new.line != old.line BEGIN
    UPDATE failures SET gist = lower(new.line) WHERE id = new.id;
END;
