"""How Celestea reads its files."""
