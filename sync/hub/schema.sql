CREATE SCHEMA IF NOT EXISTS memorywhale;

CREATE TABLE IF NOT EXISTS memorywhale.format (version integer PRIMARY KEY);
INSERT INTO memorywhale.format VALUES (1) ON CONFLICT DO NOTHING;
ALTER TABLE memorywhale.format ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS read_all ON memorywhale.format;
CREATE POLICY read_all ON memorywhale.format FOR SELECT USING (true);

-- Each store writes a feed of its own, one transaction at a time, and readers keep a place in each feed.
-- No counter is shared, so a transaction that commits late hides nothing and holds up no one.
CREATE TABLE IF NOT EXISTS memorywhale.feeds (
    id text CHECK (id ~ '^[0-9a-f]{24}$'),
    author text NOT NULL DEFAULT current_user,
    machine text NOT NULL CHECK (length(machine) <= 255),
    position bigint NOT NULL,
    sent_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (id, author)
);

-- A uid belongs to the role that sent it first. No other can send a version of it, or its tombstone.
CREATE TABLE IF NOT EXISTS memorywhale.claims (
    uid text PRIMARY KEY CHECK (length(uid) <= 255),
    author text NOT NULL DEFAULT current_user,
    UNIQUE (uid, author)
);

-- A feed's latest version of each record.
CREATE TABLE IF NOT EXISTS memorywhale.records (
    feed text NOT NULL,
    position bigint NOT NULL,
    uid text NOT NULL,
    author text NOT NULL DEFAULT current_user,
    project text, -- null for a tombstone
    with_output boolean NOT NULL DEFAULT false, -- how the project was shared when this was sent
    needs text[], -- the uids whose deletion takes some or all of it along
    -- Null once it has been deleted, or another of the author's stores has sent a later version.
    body bytea CHECK (octet_length(body) <= 67108864),
    PRIMARY KEY (feed, author, position),
    UNIQUE (uid, feed),
    FOREIGN KEY (feed, author) REFERENCES memorywhale.feeds (id, author) ON DELETE CASCADE,
    FOREIGN KEY (uid, author) REFERENCES memorywhale.claims (uid, author) ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS records_by_need ON memorywhale.records USING gin (needs) WHERE needs IS NOT NULL;

DO $$
DECLARE name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['feeds', 'claims', 'records'] LOOP
        EXECUTE format(
            'ALTER TABLE memorywhale.%1$I ENABLE ROW LEVEL SECURITY;'
            'DROP POLICY IF EXISTS read_all ON memorywhale.%1$I;'
            'DROP POLICY IF EXISTS write_own ON memorywhale.%1$I;'
            'CREATE POLICY read_all ON memorywhale.%1$I FOR SELECT USING (true);'
            'CREATE POLICY write_own ON memorywhale.%1$I USING (author = current_user)',
            name
        );
    END LOOP;
END $$;
