"""Backups of a home: what one holds, which may go, and the settings files that they can give back."""
