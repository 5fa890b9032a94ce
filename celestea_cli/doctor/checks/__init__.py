"""The generic checks, which every app's files get."""
