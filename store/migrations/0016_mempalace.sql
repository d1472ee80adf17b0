-- The drawer that each memory became in MemPalace. A row outlives its memory until the drawer is deleted too.
-- It holds none of the memory's text, and stays on this machine.
CREATE TABLE mempalace_drawers (
    memory_id INTEGER NOT NULL,
    wing TEXT NOT NULL,
    drawer_id TEXT, -- null from just before the drawer is sent until the server has named it
    digest INTEGER NOT NULL, -- of the content
    opening INTEGER NOT NULL, -- a hash of its start, by which a drawer without an id is found
    PRIMARY KEY (memory_id, wing)
) STRICT, WITHOUT ROWID;
