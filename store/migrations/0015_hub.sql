-- How far this store has got with its hub. The address and the shared projects are in hub.json.
-- No table has a rowid, which keeps `mw forget` from masking names that the hub knows us by.
CREATE TABLE hub_state (
    feed TEXT PRIMARY KEY,
    hub TEXT NOT NULL, -- a hash of its address and the role
    mark TEXT NOT NULL, -- what came under it is in the hub, and is not sent back
    -- The feed as we last left it. A hub that has less has lost something.
    position INTEGER NOT NULL DEFAULT 0,
    size INTEGER NOT NULL DEFAULT 0,
    -- Records that were passed over, as broken or as of a newer format, and the mw that did so.
    skipped INTEGER NOT NULL DEFAULT 0,
    newer INTEGER NOT NULL DEFAULT 0,
    reader TEXT NOT NULL DEFAULT '',
    masked TEXT NOT NULL DEFAULT '' -- names the forgotten texts that the hub has been searched for
) STRICT, WITHOUT ROWID;

CREATE TABLE hub_places (
    feed TEXT PRIMARY KEY,
    position INTEGER NOT NULL,
    unread_after INTEGER -- a position before the first record that was passed over
) STRICT, WITHOUT ROWID;

CREATE TABLE hub_shares (
    project TEXT PRIMARY KEY,
    with_output INTEGER, -- null once it has been withdrawn
    cursor TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The user's own rows that have been in the hub. Only their deletions are sent.
CREATE TABLE hub_rows (
    uid TEXT PRIMARY KEY,
    deletion TEXT -- 'owed', then 'sent'
) STRICT, WITHOUT ROWID;
CREATE INDEX owed_deletions ON hub_rows (uid) WHERE deletion = 'owed';
CREATE TRIGGER deletion_is_owed AFTER INSERT ON tombstones BEGIN
    UPDATE hub_rows SET deletion = 'owed' WHERE uid = new.uid AND deletion IS NULL;
END;
