"""The `sessions` commands."""
