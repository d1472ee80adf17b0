"""Addresses, wire messages, the thin client and the journal format."""
