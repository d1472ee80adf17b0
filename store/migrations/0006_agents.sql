-- The client's own id for the conversation in which an agent ran the command.
ALTER TABLE runs ADD COLUMN agent_session TEXT;
-- A hash that the hook's row and the transcript's record of one call have in common.
ALTER TABLE runs ADD COLUMN call_key BLOB;
-- The client said that it failed, which counts where it gave no exit code.
ALTER TABLE runs ADD COLUMN reported_failure INTEGER NOT NULL DEFAULT 0;
CREATE INDEX runs_by_agent_session ON runs (agent_session, started_at) WHERE agent_session IS NOT NULL;
CREATE INDEX runs_by_call ON runs (call_key) WHERE call_key IS NOT NULL;
