"""A year of made-up work, written into a store by the code that saves real work."""
