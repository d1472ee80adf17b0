"""Agents' conversations: indexing their files, and reading what was indexed."""
