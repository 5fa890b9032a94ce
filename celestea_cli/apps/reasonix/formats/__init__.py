"""How Reasonix reads its files."""
