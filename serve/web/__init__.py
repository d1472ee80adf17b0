"""`mw-serve`: the dashboard, MCP over HTTP and the JSON API."""
