"""Builds large stores from a seed, and times every command, tool and route on them."""
