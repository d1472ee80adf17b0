"""Readers of other memory tools: the Rust MemoryWhale, Whyline and LongMemory."""
