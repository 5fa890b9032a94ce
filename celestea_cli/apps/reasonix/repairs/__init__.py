"""Reasonix's repairs, each made under the app's own locks."""
