"""Copying a conversation into a new session of another tool."""

from .placing import Surroundings, Transfer, transfer

__all__ = ["Surroundings", "Transfer", "transfer"]
