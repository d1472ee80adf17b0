-- A few thousand bytes of what was said in one conversation. Derived from turns, and never leaves this store.
CREATE TABLE stretches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    first_turn INTEGER NOT NULL,
    last_turn INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at INTEGER NOT NULL,
    size INTEGER NOT NULL,
    lines BLOB NOT NULL -- MessagePack: the turn and the time of each line
) STRICT;
CREATE INDEX stretches_in_order ON stretches (conversation_id, last_turn);
CREATE INDEX stretches_by_end ON stretches (ended_at, started_at);

-- It keeps its text, so that a trigger can erase a stretch word by word.
CREATE VIRTUAL TABLE stretch_index USING fts5 (
    said, facets, tokenize = 'porter unicode61 remove_diacritics 2', columnsize = 0
);
INSERT INTO stretch_index (stretch_index, rank) VALUES ('secure-delete', 1);
INSERT INTO stretch_index (stretch_index, rank) VALUES ('automerge', 8);

-- Ranges of turns whose stretches are to be made again.
CREATE TABLE stretches_due (
    conversation_id INTEGER NOT NULL,
    first_turn INTEGER NOT NULL,
    last_turn INTEGER NOT NULL
) STRICT;
INSERT INTO stretches_due SELECT conversation_id, min(id), max(id) FROM turns GROUP BY conversation_id;

CREATE TRIGGER stretch_removed AFTER DELETE ON stretches BEGIN
    DELETE FROM stretch_index WHERE rowid = old.id;
    INSERT INTO stretches_due VALUES (old.conversation_id, old.first_turn, old.last_turn);
END;
CREATE TRIGGER stretch_loses_text AFTER DELETE ON passages WHEN old.memory_id / 1000000000 = 2 BEGIN
    DELETE FROM stretches WHERE first_turn <= old.memory_id - 2000000000 AND id = (
        SELECT stretches.id FROM turns JOIN stretches USING (conversation_id)
        WHERE turns.id = old.memory_id - 2000000000 AND last_turn >= old.memory_id - 2000000000
        ORDER BY last_turn LIMIT 1
    );
END;
CREATE TRIGGER stretch_loses_turn AFTER DELETE ON turns WHEN old.role IN ('user', 'assistant') BEGIN
    DELETE FROM stretches WHERE first_turn <= old.id AND id = (
        SELECT id FROM stretches WHERE conversation_id = old.conversation_id AND last_turn >= old.id
        ORDER BY last_turn LIMIT 1
    );
END;
CREATE TRIGGER stretch_loses_speaker AFTER UPDATE OF details ON turns WHEN old.details IS NOT new.details BEGIN
    DELETE FROM stretches WHERE conversation_id = old.conversation_id AND old.id BETWEEN first_turn AND last_turn;
END;
-- The title is a line of the stretch that begins at turn 0.
CREATE TRIGGER stretch_loses_title AFTER UPDATE OF title ON conversations WHEN old.title IS NOT new.title BEGIN
    DELETE FROM stretches WHERE conversation_id = old.id AND first_turn = 0;
END;

-- Meaning search is on while there is a row. The model's files are in the data directory, under its digest.
CREATE TABLE embedding_model (digest BLOB NOT NULL) STRICT;

-- Those of a stretch, or of a passage of a note or a saved memory. They go when it goes.
CREATE TABLE vectors (
    stretch_id INTEGER UNIQUE REFERENCES stretches ON DELETE CASCADE,
    passage_id INTEGER UNIQUE REFERENCES passages ON DELETE CASCADE,
    memory_ids BLOB NOT NULL, -- MessagePack: the memory that each vector stands for
    numbers BLOB NOT NULL -- signed bytes, one vector after another
) STRICT;
