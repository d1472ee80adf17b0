-- What this machine has done for the profile. The profile itself is a file. None of these rows travel.

-- The name under which this store counts its writes.
CREATE TABLE profile_writer (uid TEXT NOT NULL) STRICT;
INSERT INTO profile_writer VALUES (lower(hex(randomblob(3))));

CREATE TABLE profile_harvests (
    conversation_id INTEGER PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    through INTEGER NOT NULL -- the id of the last turn that was read
) STRICT;

-- A short hash of all that has been proposed. It outlives a rejected note, so that is not proposed again.
CREATE TABLE profile_proposed (digest INTEGER PRIMARY KEY) STRICT;

-- Proposals that have not reached the file.
CREATE TABLE profile_unfiled (note_id INTEGER PRIMARY KEY REFERENCES notes ON DELETE CASCADE) STRICT;
