"""Sessions of every generation, as the `sessions` commands list, read and rescue them."""
