-- Hosts that this store was pushed to or pulled from, as ssh is given them.
CREATE TABLE ssh_hosts (
    host TEXT PRIMARY KEY,
    machine TEXT NOT NULL, -- the name that it gives its own rows
    synced_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
