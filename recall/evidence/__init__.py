"""Timelines, comparisons and digests of recorded runs."""
