"""The commands that only Celestea has."""
