"""The commands that serve every app."""
