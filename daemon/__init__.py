"""Lifetime, sockets, watchers and scheduling. No product logic."""
