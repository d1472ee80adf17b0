-- Code graphs. They hold names and places, can be made again from the files, and do not travel.
CREATE TABLE code_roots (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    head TEXT, -- the commit
    indexed_at INTEGER,
    is_linked INTEGER NOT NULL DEFAULT 0 -- 0 from the first changed file until every reference is followed again
) STRICT;

-- The ids of a file's symbols and references count up from its own id, shifted left by 20 bits.
CREATE TABLE code_files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    root_id INTEGER NOT NULL REFERENCES code_roots ON DELETE CASCADE,
    path TEXT NOT NULL,
    kind TEXT NOT NULL, -- the family of languages
    version INTEGER NOT NULL, -- a hash of its size and times
    digest INTEGER NOT NULL, -- of its content
    symbols INTEGER NOT NULL,
    linked INTEGER NOT NULL, -- a hash of its references and links
    details TEXT NOT NULL, -- an Outline, as JSON
    UNIQUE (root_id, path)
) STRICT;

-- A file's first symbol stands for the code outside any definition.
CREATE TABLE code_symbols (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    qualified TEXT NOT NULL,
    kind TEXT NOT NULL,
    line INTEGER NOT NULL,
    end_line INTEGER NOT NULL
) STRICT;
CREATE INDEX code_symbols_by_name ON code_symbols (name);

-- Each distinct thing that a file calls.
CREATE TABLE code_references (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    -- With one link: 'scope' or 'import'. With candidates as links: 'definitions'.
    -- With none: 'receiver', 'undeclared', 'variable' or 'outside'.
    kind TEXT NOT NULL
) STRICT;
CREATE INDEX code_references_by_name ON code_references (name, kind);

CREATE TABLE code_links (
    reference_id INTEGER NOT NULL,
    symbol_id INTEGER NOT NULL,
    PRIMARY KEY (reference_id, symbol_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX code_links_by_symbol ON code_links (symbol_id);

CREATE TABLE code_calls (
    reference_id INTEGER NOT NULL,
    line INTEGER NOT NULL,
    caller_id INTEGER NOT NULL,
    PRIMARY KEY (reference_id, line, caller_id)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER code_file_removed AFTER DELETE ON code_files BEGIN
    DELETE FROM code_symbols WHERE id >= old.id << 20 AND id < (old.id + 1) << 20;
    DELETE FROM code_references WHERE id >= old.id << 20 AND id < (old.id + 1) << 20;
    DELETE FROM code_links WHERE reference_id >= old.id << 20 AND reference_id < (old.id + 1) << 20;
    DELETE FROM code_calls WHERE reference_id >= old.id << 20 AND reference_id < (old.id + 1) << 20;
END;
