"""Reasonix's migrations."""
