"""Paths, config, ids, times, errors and record types."""
