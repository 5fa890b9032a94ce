"""Celestea's checks and their rules. Every module here is found by itself."""
