"""Everything that is printed. Masking and escaping happen here, once."""
