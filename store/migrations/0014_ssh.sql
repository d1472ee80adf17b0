-- Hosts that this store was pushed to or pulled from, as ssh is given them.
CREATE TABLE ssh_hosts (
    host TEXT PRIMARY KEY,
    machine TEXT NOT NULL, -- the name that it gives its own rows
    synced_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- What the user has agreed to push to each. How far a host has got is kept there, by the merge.
CREATE TABLE ssh_consents (
    host TEXT NOT NULL,
    machine TEXT NOT NULL, -- an alias that comes to lead elsewhere needs a new consent
    project TEXT NOT NULL COLLATE NOCASE, -- empty for everything
    PRIMARY KEY (host, machine, project)
) STRICT, WITHOUT ROWID;

-- The selections that were ever pushed or pulled, since one may overlap the next.
CREATE TABLE ssh_selections (selection TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
