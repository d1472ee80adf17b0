"""Wiring coding agents to mw: their hooks, their MCP servers and their skills."""
