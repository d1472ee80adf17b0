"""The only way into the store: bytes to text, redaction, size caps."""
