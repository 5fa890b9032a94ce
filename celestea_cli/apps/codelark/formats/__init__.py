"""How CodeLark reads its files."""
