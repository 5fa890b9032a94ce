"""Planned changes of format or place. Each is a function from a home to what the store should do."""
