CREATE INDEX main_failures_by_start ON failures (started_at) WHERE rank = 0;
CREATE INDEX project_runs_by_start ON runs (project COLLATE NOCASE, started_at) WHERE project IS NOT NULL;
