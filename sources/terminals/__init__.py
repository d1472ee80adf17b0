"""Readers of what shells, atuin and terminal recorders leave behind."""
