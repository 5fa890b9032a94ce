"""Fuzz the parsers that are our own. `make fuzz` runs this package."""
