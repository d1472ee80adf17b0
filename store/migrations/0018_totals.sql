-- Small derived totals, so that counting does not read every row. Triggers keep them exact.

CREATE TABLE session_sizes (session_id INTEGER PRIMARY KEY, runs INTEGER NOT NULL) STRICT;
INSERT INTO session_sizes SELECT session_id, count(*) FROM runs WHERE session_id IS NOT NULL GROUP BY 1;

CREATE TRIGGER run_joins_session AFTER INSERT ON runs WHEN new.session_id IS NOT NULL BEGIN
    INSERT INTO session_sizes VALUES (new.session_id, 1) ON CONFLICT DO UPDATE SET runs = runs + 1;
END;
CREATE TRIGGER run_leaves_session AFTER DELETE ON runs WHEN old.session_id IS NOT NULL BEGIN
    UPDATE session_sizes SET runs = runs - 1 WHERE session_id = old.session_id;
END;
CREATE TRIGGER run_changes_session AFTER UPDATE OF session_id ON runs
WHEN new.session_id IS NOT old.session_id BEGIN
    UPDATE session_sizes SET runs = runs - 1 WHERE session_id = old.session_id;
    INSERT INTO session_sizes SELECT new.session_id, 1 WHERE new.session_id IS NOT NULL
    ON CONFLICT DO UPDATE SET runs = runs + 1;
END;
CREATE TRIGGER sized_session_removed AFTER DELETE ON sessions BEGIN
    DELETE FROM session_sizes WHERE session_id = old.id;
END;

-- All that the rule of store/visibility.py reads.
CREATE INDEX notes_in_force ON notes (project COLLATE NOCASE, created_at, kind, expires_at, valid_from, valid_to)
WHERE review = 'approved' AND status = 'active';

-- A conversation's requests of one hour. No price or time zone goes into them. See chats/usage.py.
CREATE TABLE usage_sums (
    conversation_id INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    model TEXT NOT NULL,
    provider TEXT NOT NULL,
    tier TEXT NOT NULL,
    is_recorded INTEGER NOT NULL, -- tools record a cost of 0 for a model that they have no price for
    prompt_class INTEGER NOT NULL, -- only so that few sums lie across a size at which prices change
    -- No request lies outside these four. A removal does not narrow them.
    first_at INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    least_prompt REAL NOT NULL,
    most_prompt REAL NOT NULL,
    requests INTEGER NOT NULL,
    input REAL NOT NULL,
    output REAL NOT NULL,
    cache_read REAL NOT NULL,
    cache_write_5m REAL NOT NULL,
    cache_write_1h REAL NOT NULL,
    reasoning REAL NOT NULL,
    cost REAL NOT NULL,
    PRIMARY KEY (conversation_id, hour, model, provider, tier, is_recorded, prompt_class)
) STRICT, WITHOUT ROWID;

-- Each request as a sum of its own.
CREATE VIEW usage_singly AS
SELECT id AS request_id, conversation_id, created_at / 3600000 AS hour, model, provider, tier,
       cost > 0 IS TRUE AS is_recorded,
       (prompt > 128000) + (prompt > 200000) + (prompt > 272000) AS prompt_class,
       created_at AS first_at, prompt AS most_prompt, 1 AS requests,
       input, output, cache_read, cache_write_5m, cache_write_1h, reasoning, iif(cost > 0, cost, 0) AS cost
FROM (SELECT *, input + cache_read + cache_write_5m + cache_write_1h AS prompt FROM usage)
WHERE prompt + output > 0 OR cost > 0;

INSERT INTO usage_sums
SELECT conversation_id, hour, model, provider, tier, is_recorded, prompt_class,
       min(first_at), max(first_at), min(most_prompt), max(most_prompt), count(*), total(input), total(output),
       total(cache_read), total(cache_write_5m), total(cache_write_1h), total(reasoning), total(cost)
FROM usage_singly GROUP BY 1, 2, 3, 4, 5, 6, 7;

-- Inserting here adds a stored request to its sum or, with a sign of -1, takes it out.
CREATE VIEW usage_tally (id, sign) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER usage_tallied INSTEAD OF INSERT ON usage_tally BEGIN
    INSERT INTO usage_sums
    SELECT conversation_id, hour, model, provider, tier, is_recorded, prompt_class,
           first_at, first_at, most_prompt, most_prompt, new.sign, new.sign * input, new.sign * output,
           new.sign * cache_read, new.sign * cache_write_5m, new.sign * cache_write_1h, new.sign * reasoning,
           new.sign * cost
    FROM usage_singly WHERE request_id = new.id
    ON CONFLICT DO UPDATE SET
        first_at = min(first_at, excluded.first_at), last_at = max(last_at, excluded.last_at),
        least_prompt = min(least_prompt, excluded.least_prompt),
        most_prompt = max(most_prompt, excluded.most_prompt),
        requests = requests + excluded.requests, input = input + excluded.input,
        output = output + excluded.output, cache_read = cache_read + excluded.cache_read,
        cache_write_5m = cache_write_5m + excluded.cache_write_5m,
        cache_write_1h = cache_write_1h + excluded.cache_write_1h,
        reasoning = reasoning + excluded.reasoning, cost = cost + excluded.cost;
    DELETE FROM usage_sums WHERE new.sign < 0 AND requests = 0
    AND (conversation_id, hour) = (SELECT conversation_id, hour FROM usage_singly WHERE request_id = new.id);
END;
CREATE TRIGGER usage_added AFTER INSERT ON usage BEGIN INSERT INTO usage_tally VALUES (new.id, 1); END;
CREATE TRIGGER usage_leaving BEFORE DELETE ON usage BEGIN INSERT INTO usage_tally VALUES (old.id, -1); END;
CREATE TRIGGER usage_changing BEFORE UPDATE ON usage BEGIN INSERT INTO usage_tally VALUES (old.id, -1); END;
CREATE TRIGGER usage_changed AFTER UPDATE ON usage BEGIN INSERT INTO usage_tally VALUES (new.id, 1); END;
