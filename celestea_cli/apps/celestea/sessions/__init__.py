"""Celestea's sessions: finding them, reading their logs, and the app's two views of a history."""
