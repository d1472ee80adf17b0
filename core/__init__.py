"""Paths, config, ids, errors, wording and record types."""
