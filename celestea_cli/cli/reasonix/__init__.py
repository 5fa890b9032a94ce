"""The commands that only Reasonix has."""
