-- Set once a failure's run has had a link, so that a hint need not go through every link or every failure.
ALTER TABLE failures ADD COLUMN was_linked INTEGER;
UPDATE failures SET was_linked = 1
WHERE run_id IN (SELECT from_id - 1000000000 FROM links UNION ALL SELECT to_id - 1000000000 FROM links);
CREATE INDEX linked_failures ON failures (fingerprint, rank, run_id) WHERE was_linked = 1;

CREATE TRIGGER link_marks_failures AFTER INSERT ON links BEGIN
    UPDATE failures SET was_linked = 1 WHERE run_id IN (new.from_id - 1000000000, new.to_id - 1000000000);
END;
CREATE TRIGGER moved_link_marks_failures AFTER UPDATE OF from_id, to_id ON links BEGIN
    UPDATE failures SET was_linked = 1 WHERE run_id IN (new.from_id - 1000000000, new.to_id - 1000000000);
END;
CREATE TRIGGER failure_of_linked_run AFTER INSERT ON failures
WHEN EXISTS (SELECT 1 FROM links WHERE from_id = new.run_id + 1000000000 OR to_id = new.run_id + 1000000000)
BEGIN
    UPDATE failures SET was_linked = 1 WHERE id = new.id;
END;
