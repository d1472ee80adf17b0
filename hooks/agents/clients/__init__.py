"""One reader for each client's payload: `read(payload) -> AgentCall`, or SkippedError."""
