"""Connections, schema, migrations and the text index."""
