"""The PTY relay and mw-run. They write the journal and nothing else."""
