-- The distinct commands of each 2048 run ids, packed for the picker. See recall/picking/shelves.py.
-- A missing shelf is read from the runs instead, and is made again when the store is quiet.
CREATE TABLE shelves (
    number INTEGER PRIMARY KEY,
    stamp INTEGER NOT NULL, -- random, so that a copy in memory can be told from a later shelf
    newest INTEGER NOT NULL, -- seconds since 1970
    body BLOB NOT NULL
) STRICT;
CREATE INDEX shelves_by_age ON shelves (newest, stamp);

CREATE TRIGGER shelved_run_removed AFTER DELETE ON runs BEGIN
    DELETE FROM shelves WHERE number = old.id / 2048;
END;
CREATE TRIGGER shelved_run_changed
AFTER UPDATE OF command, cwd, machine, host, agent, owner, repository_id, started_at ON runs BEGIN
    DELETE FROM shelves WHERE number = old.id / 2048;
END;
